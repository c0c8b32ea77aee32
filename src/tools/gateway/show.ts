import { childrenOf, configJsonSchema, type KeySchema, typeOf } from "../../config/reference.js";
import type { Setup } from "../../config/setup.js";
import { sha256 } from "../../disk/hash.js";
import { isRecord, valueAt } from "../../text/values.js";
import { HIDDEN, hideSecrets, looksSecret } from "../secrets.js";

/** Beside the keys that look secret by name, these hold free-form values that may be anything. */
const CLOSED_KEY = /^(env|headers|auth|args|config|channels|webhook|postgresUrl)$/;
const ADDRESS_WITH_QUERY = /^\w+:\/\/.*\?/;

const keysOf = (path: string): string[] => path.split(/[.[\]]+/).filter(Boolean);

/** The config in force, with each value hidden that is or may be a secret. */
export function redactedConfig(setup: Setup): unknown {
  const hashesOwners = setup.config.commands?.ownerDisplay === "hash";
  const redact = (value: unknown, name: string, above: boolean): unknown => {
    const closed = above || CLOSED_KEY.test(name) || looksSecret(name) || (hashesOwners && name === "ownerAllowFrom");
    if (Array.isArray(value)) return value.map((item) => redact(item, "", closed));
    if (isRecord(value))
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, redact(item, key, closed)]));
    if (typeof value === "number") return above ? HIDDEN : value;
    if (typeof value !== "string") return value;
    return closed || looksSecret("", value) || ADDRESS_WITH_QUERY.test(value) ? HIDDEN : hideSecrets(value, setup);
  };
  return redact(setup.config, "", false);
}

export const configHash = ({ config }: Setup): string => sha256(JSON.stringify(config)).slice(0, 12);

export function showConfig(setup: Setup, path: string): string {
  const config = valueAt(redactedConfig(setup), keysOf(path)) ?? null;
  return JSON.stringify({ hash: configHash(setup), files: setup.configFiles, config });
}

export function lookUp(path: string): string {
  let schema = configJsonSchema();
  for (const key of keysOf(path)) {
    const children = childrenOf(schema);
    const next: KeySchema | undefined = children[Object.hasOwn(children, key) ? key : "*"];
    if (!next)
      throw new Error(
        `There is no key "${key}" in ${path}. The keys there are: ${Object.keys(children).join(", ") || "none"}.`,
      );
    schema = next;
  }
  const line = (name: string, key: KeySchema): string => `${name} (${typeOf(key)}) ${key.description ?? ""}`.trim();
  return [
    line(path || "config", schema),
    ...Object.entries(childrenOf(schema)).map(([name, key]) => `- ${line(name, key)}`),
  ].join("\n");
}
