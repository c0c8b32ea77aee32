import type { AgentSettings } from "../config/schema/index.js";
import { resolveSecret } from "../config/secrets.js";
import type { Setup } from "../config/setup.js";
import { ProemError } from "../text/notice.js";
import type { ModelSettings } from "../wire/cache.js";
import { cacheTtlMs, takesSystemNotes } from "../wire/cache.js";
import type { ModelConnection } from "./api.js";
import { APIS, apiForFormat } from "./apis.js";

interface Provider {
  api: string;
  baseUrl: string;
  /** The first that is set holds the key. A provider with none needs no key. */
  keyVariables?: string[];
  urlVariable?: string;
  /** The ids that are its own even without its name. */
  ids?: RegExp;
  /** The tokens that a model takes in, by the first pattern that matches its id. */
  windows?: [RegExp, number][];
}

/** Providers that work with no config. `models.providers` overrides any of this. */
const PROVIDERS: Record<string, Provider> = {
  anthropic: {
    api: "anthropic-messages",
    baseUrl: "https://api.anthropic.com",
    keyVariables: ["ANTHROPIC_API_KEY"],
    urlVariable: "ANTHROPIC_BASE_URL",
    ids: /^claude/,
    windows: [[/^/, 200_000]],
  },
  openai: {
    api: "openai-responses",
    baseUrl: "https://api.openai.com/v1",
    keyVariables: ["OPENAI_API_KEY"],
    urlVariable: "OPENAI_BASE_URL",
    ids: /^(gpt|o\d)/,
    windows: [
      [/^gpt-4\.1/, 1_000_000],
      [/^gpt-(4o|4-turbo|oss|.*-(chat|spark))/, 128_000],
      [/^gpt-[5-9]/, 272_000],
      [/^o\d/, 200_000],
    ],
  },
  google: {
    api: "google-generative-ai",
    baseUrl: "https://generativelanguage.googleapis.com",
    keyVariables: ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
    urlVariable: "GOOGLE_GEMINI_BASE_URL",
    ids: /^gemini/,
    windows: [[/^gemini/, 1_000_000]],
  },
  openrouter: { api: "openrouter", baseUrl: "https://openrouter.ai/api/v1", keyVariables: ["OPENROUTER_API_KEY"] },
  // Ollama drops old messages unannounced past its window, so its smallest default is the only safe guess.
  ollama: { api: "ollama", baseUrl: "http://127.0.0.1:11434", windows: [[/^/, 4096]] },
  llamacpp: { api: "openai-completions", baseUrl: "http://127.0.0.1:8080/v1" },
  vllm: { api: "openai-completions", baseUrl: "http://127.0.0.1:8000/v1" },
};

export const KEY_VARIABLES = Object.values(PROVIDERS).flatMap(({ keyVariables = [] }) => keyVariables);

export interface Model {
  /** `provider/id`. */
  ref: string;
  settings: ModelSettings;
  window?: number;
  /** Whether updates go in system messages, not in the user's turn. */
  systemNotes: boolean;
  cacheTtlMs?: number;
}

/** The primary model first, then its fallbacks. */
export const modelRefs = (model: AgentSettings["model"]): string[] =>
  typeof model === "object" ? [model.primary ?? [], model.fallbacks ?? []].flat() : model ? [model] : [];

/** Stands for the provider of a bare id that nothing claims. A harness may still know it. */
const NO_PROVIDER = "unknown";

/** A provider by its name in any case, or without a name, the one that has this id. */
function providerOf({ models }: Setup["config"], name: string | undefined, id: string): string {
  const own = Object.entries(models?.providers ?? {});
  const all = [...own, ...Object.entries(PROVIDERS)];
  if (name !== undefined) return all.find(([key]) => key.toLowerCase() === name.toLowerCase())?.[0] ?? name;
  const found =
    Object.entries(PROVIDERS).find(([, { ids }]) => ids?.test(id)) ??
    own.find(([, provider]) => provider.models?.some((model) => model.id === id));
  return found?.[0] ?? NO_PROVIDER;
}

/** Everything known about a model. It needs no key, so a preview can use it. */
export function resolveModel({ config, settings }: Setup, name: string, format?: string): Model {
  const aliased = Object.entries(settings.models ?? {}).find(
    ([, { alias }]) => alias?.toLowerCase() === name.toLowerCase(),
  );
  const [first = "", ...rest] = (aliased?.[0] ?? name).split("/");
  const id = rest.length ? rest.join("/") : first;
  const provider = providerOf(config, rest.length ? first : undefined, id);
  const ref = `${provider}/${id}`;

  const known = PROVIDERS[provider];
  const own = config.models?.providers?.[provider];
  const entry = own?.models?.find((model) => model.id === id);
  const params = { ...settings.params, ...settings.models?.[ref]?.params };
  let api = entry?.api ?? own?.api ?? known?.api ?? "openai-completions";
  if (format) api = apiForFormat(format, api);
  // Config has one name for Chat Completions, but these two take cache settings that other servers reject.
  if (api === "openai-completions" && provider === "openai") api = "openai-chat";
  if (api === "openai-completions" && (provider === "openrouter" || own?.baseUrl?.includes("//openrouter.ai/")))
    api = "openrouter";

  const window = entry?.contextWindow ?? known?.windows?.find(([pattern]) => pattern.test(id))?.[1];
  const longest = params.maxTokens ?? entry?.maxTokens ?? APIS[api]?.maxTokens?.(id);
  const model: ModelSettings = {
    provider,
    id,
    api,
    cacheRetention: params.cacheRetention ?? "short",
    // Some servers refuse a request whose longest reply would not fit beside its prompt.
    maxTokens: longest && window ? Math.min(longest, Math.ceil(window / 4)) : longest,
    temperature: params.temperature,
    reasoning: entry?.reasoning,
  };
  return {
    ref,
    settings: model,
    window,
    systemNotes:
      api !== "google-generative-ai" && (entry?.compat?.supportsMidConvoSystemMessages ?? takesSystemNotes(model)),
    cacheTtlMs: entry?.cacheTtlSeconds ? entry.cacheTtlSeconds * 1000 : cacheTtlMs(model),
  };
}

/** The address and key for a model, or an error that says how to supply them. */
export function connectionFor(setup: Setup, { provider, id }: ModelSettings): ModelConnection {
  const known = PROVIDERS[provider];
  const own = setup.config.models?.providers?.[provider];
  if (!id || provider === NO_PROVIDER)
    throw new ProemError(
      "unknown-provider",
      `"${id || `${provider}/`}" names no model. Write provider/id, such as anthropic/claude-sonnet-5.`,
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
  if (!apiKey && known?.keyVariables && !own?.baseUrl) {
    throw new ProemError(
      "no-key",
      `${provider}/${id} needs a key. Set ${known.keyVariables[0]}, or ${key}.apiKey in the config.`,
    );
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
  connectionFor(setup, settings);
  return ref;
}
