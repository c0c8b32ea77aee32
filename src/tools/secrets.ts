import { resolveSecret } from "../config/secrets.js";
import type { Setup } from "../config/setup.js";
import { KEY_VARIABLES } from "../models/providers.js";

export const HIDDEN = "[hidden]";

const SECRET_NAME =
  /secret|passw|passphrase|credential|api_?key|(key|token|_pass|_pwd|_pat|dsn)(_\w+)?$|^(authorization|cookie)$/i;
/** Git refuses to start if one of these is missing. */
const GIT_SETTING = /^GIT_CONFIG_KEY_\d+$/;
const ADDRESS_WITH_LOGIN = /\w:\/\/[^/\s]*@/;
/** A value that is short, a path or several words would match ordinary text. */
const DISTINCTIVE = /^[^\s/~]\S{15,}$/;
/** Shorter values, such as a local server's "dummy", would match ordinary words. */
const MIN_OWN_LENGTH = 8;

/** Whether a variable or config key is likely to hold a secret. */
export const looksSecret = (name: string, value = ""): boolean =>
  (SECRET_NAME.test(name) && !GIT_SETTING.test(name)) || (ADDRESS_WITH_LOGIN.test(value) && !/_proxy$/i.test(name));

function likelySecrets(value: unknown, name = ""): string[] {
  if (typeof value === "string") return DISTINCTIVE.test(value) && looksSecret(name, value) ? [value] : [];
  return Object.entries(value ?? {}).flatMap(([key, item]) => likelySecrets(item, key));
}

/** The keys of model providers, and Proem's own secrets. */
export function ownSecrets(setup: Setup): string[] {
  const { models, storage, serve, commands } = setup.config;
  const apiKeys = Object.values(models?.providers ?? {}).map(({ apiKey }) => apiKey);
  const secrets = [...apiKeys, storage?.postgresUrl, serve?.webhook?.token, commands?.ownerDisplaySecret];
  const configured = secrets.map((secret) => {
    try {
      return resolveSecret(secret, "", setup);
    } catch {
      return undefined;
    }
  });
  const variables = [...KEY_VARIABLES, "PROEM_TOKEN", "PROEM_POSTGRES_URL"].map((name) => setup.env[name]);
  return [...configured, ...variables].flatMap((value = "") => (value.length >= MIN_OWN_LENGTH ? value : []));
}

/** Takes Proem's own secrets, and the likely ones in the environment and the config, out of text for the model. */
export const hideSecrets = (text: string, setup: Setup): string =>
  [...ownSecrets(setup), ...likelySecrets(setup.env), ...likelySecrets(setup.config)]
    .sort((a, b) => b.length - a.length)
    .reduce((all, secret) => all.replaceAll(secret, HIDDEN), text);
