import { providersWithProfiles } from "../config/openclaw.js";
import { resolveSecret } from "../config/secrets.js";
import type { Setup } from "../config/setup.js";
import { ProemError } from "../text/notice.js";
import type { ModelSettings } from "../wire/model.js";
import type { Connection } from "./api.js";
import { PROVIDERS, type Provider } from "./providers.js";
import { NO_PROVIDER, resolveModel } from "./resolve.js";

/** The address and key for a model, or an error that says how to supply them. */
export function connectionFor(setup: Setup, { provider, id }: ModelSettings): Connection {
  const [known, own] = [PROVIDERS[provider], setup.config.models?.providers?.[provider]];
  if (!id || provider === NO_PROVIDER)
    throw new ProemError(
      "unknown-provider",
      `"${id || `${provider}/`}" names no model. Write provider/id, such as anthropic/claude-sonnet-5-6.`,
    );
  const key = `models.providers.${provider}`;
  const baseURL =
    resolveSecret(own?.baseUrl, `${key}.baseUrl`, setup) ?? (setup.env[known?.urlVariable ?? ""] || known?.baseUrl);
  if (!baseURL) {
    const choices = Object.keys(PROVIDERS).join(", ");
    throw new ProemError(
      "unknown-provider",
      `No provider is set up for ${provider}/${id}. Set ${key}.baseUrl, or use one of: ${choices}.`,
    );
  }
  const url = URL.parse(baseURL);
  if (!url?.protocol.startsWith("http") || url.username || url.password) {
    throw new ProemError(
      "bad-config",
      `${own?.baseUrl ? `${key}.baseUrl` : known?.urlVariable} must be an http:// or https:// address with no password in it. Correct it.`,
    );
  }
  const apiKey =
    resolveSecret(own?.apiKey, `${key}.apiKey`, setup) ??
    known?.keyVariables?.map((name) => setup.env[name]).find(Boolean);
  const isStored = providersWithProfiles(setup.config).includes(provider);
  const isHosted = ({ keyless, baseUrl }: Provider): boolean => !keyless && baseUrl.includes(`//${url.host}`);
  const needsKey = known ? !known.keyless : isStored || Object.values(PROVIDERS).some(isHosted);
  // A header of the config's own may carry the key.
  if (!apiKey?.trim() && needsKey && !Object.keys(own?.headers ?? {}).some((name) => /auth|key|token/i.test(name))) {
    const stored = isStored ? " Proem does not read the one that OpenClaw has stored." : "";
    const places = [known?.keyVariables?.[0], `${key}.apiKey in the config`].filter(Boolean).join(", or ");
    throw new ProemError("no-key", `${provider}/${id} needs a key.${stored} Set ${places}.`);
  }
  const headers = Object.entries(own?.headers ?? {}).map(([name, value]) => [
    name,
    resolveSecret(value, `${key}.headers.${name}`, setup) ?? "",
  ]);
  if (/[^ -~]/.test(apiKey?.trim() ?? ""))
    throw new ProemError(
      "no-key",
      `The key for ${provider} holds a line break or another stray character. Copy it again.`,
    );
  return {
    baseURL,
    apiKey: apiKey?.trim() ?? "",
    bearer: own?.authHeader,
    headers: Object.fromEntries(headers),
    fetch: setup.options.fetch,
  };
}

/** A session's choice of model, or null for "default". It refuses one that could not be called, which would strand the session. */
export function chosenModel(
  setup: Setup,
  name: string,
  harness: string | undefined = setup.settings.harness,
): string | null {
  if (name.toLowerCase() === "default") return null;
  // A harness has its own sign-in, and its own names for models.
  if (harness && harness !== "embedded") return name;
  const { ref, settings } = resolveModel(setup, name);
  if (!settings.sdk) connectionFor(setup, settings);
  return ref;
}
