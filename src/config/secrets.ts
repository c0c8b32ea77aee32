import { type Env, expandPath } from "../disk/paths.js";
import { readText } from "../disk/read.js";
import { parseJson } from "../text/json.js";
import { ProemError } from "../text/notice.js";
import { valueAt } from "../text/values.js";
import type { LoadedConfig } from "./load.js";
import type { Secret } from "./schema/index.js";

export type SecretSources = Pick<LoadedConfig, "config" | "env" | "home" | "configDir">;

/** The variable that a secret needs and lacks. Loading leaves the `${NAME}` of an unset one in place. */
export function unsetVariable(secret: Secret | undefined, env: Env): string | undefined {
  if (typeof secret !== "object") return secret?.match(/\$\{([A-Z_][A-Z0-9_]*)\}/)?.[1];
  return secret.source === "env" && !env[secret.id ?? ""] ? (secret.id ?? "that its id names") : undefined;
}

/** The value of a secret. `key` names it in an error, which never holds the value. */
export function resolveSecret(secret: Secret | undefined, key: string, loaded: SecretSources): string | undefined {
  const fail = (problem: string): ProemError => new ProemError("bad-secret", `${key} ${problem}`);
  const unset = unsetVariable(secret, loaded.env);
  if (unset) throw fail(`needs the variable ${unset}. Set it.`);
  if (typeof secret !== "object") return secret || undefined;
  const { source, provider = "default", id = "" } = secret;
  if (source === "env") return loaded.env[id];
  if (source !== "file") throw fail(`has the source "${source}", which Proem does not run. Use "env" or "file".`);
  const { path, mode } = loaded.config.secrets?.providers?.[provider] ?? {};
  if (!path) throw fail(`needs a file. Set secrets.providers.${provider}.path.`);
  const { text } = readText(expandPath(path, loaded.home, loaded.configDir), 1024 * 1024);
  if (mode === "singleValue") return text.trim();
  const pointer = id
    .split("/")
    .slice(1)
    .map((part) => part.replaceAll("~1", "/").replaceAll("~0", "~"));
  const all = parseJson(text);
  if (all === undefined) throw fail(`is in ${path}, which is not valid JSON.`);
  const value = valueAt(all, pointer);
  if (typeof value !== "string") throw fail(`is not at ${id} in ${path}. Check its id.`);
  return value;
}
