import { knownSecrets } from "../config/known-secrets.js";
import type { Setup } from "../config/setup.js";
import { KEY_VARIABLES } from "../models/resolve.js";

export const HIDDEN = "[hidden]";

const SECRET_NAME =
  /secret|passw|passphrase|credential|api_?key|(key|token|_pass|_pwd|_pat|dsn)(_\w+)?$|^(authorization|cookie)$/i;
/** Git refuses to start if one of these is missing. */
const GIT_SETTING = /^GIT_CONFIG_KEY_\d+$/;
const ADDRESS_WITH_LOGIN = /\w:\/\/[^/\s]*@/;
/** A value that is short, a path or several words would match ordinary text. */
const DISTINCTIVE = /^[^\s/~]\S{15,}$/;

/** Whether a variable or config key is likely to hold a secret. */
export const looksSecret = (name: string, value = ""): boolean =>
  (SECRET_NAME.test(name) && !GIT_SETTING.test(name)) || (ADDRESS_WITH_LOGIN.test(value) && !/_proxy$/i.test(name));

function likelySecrets(value: unknown, name = ""): string[] {
  if (typeof value === "string") return DISTINCTIVE.test(value) && looksSecret(name, value) ? [value] : [];
  return Object.entries(value ?? {}).flatMap(([key, item]) => likelySecrets(item, key));
}

/** The keys of model providers, and Proem's own secrets. */
export const ownSecrets = (setup: Setup): string[] => knownSecrets(setup, KEY_VARIABLES);

/** Takes Proem's own secrets, and the likely ones in the environment and the config, out of text for the model. */
export const hideSecrets = (text: string, setup: Setup): string =>
  [...ownSecrets(setup), ...likelySecrets(setup.env), ...likelySecrets(setup.config)]
    .sort((a, b) => b.length - a.length)
    .reduce((all, secret) => all.replaceAll(secret, HIDDEN), text);
