import { childrenOf, configJsonSchema, type KeySchema, typeOf } from "../../config/reference.js";
import type { Setup } from "../../config/setup.js";
import { sha256 } from "../../disk/hash.js";
import { isRecord, valueAt } from "../../text/values.js";

export const HIDDEN = "[hidden]";

const SECRET_KEY =
  /key$|token$|secret|password|credential|^(env|headers|auth|authorization|cookie)$|postgresUrl|webhook(Url)?$/i;
const ADDRESS_WITH_SECRET = /^\w+:\/\/[^/]*@|^\w+:\/\/.*\?/;

const keysOf = (path: string): string[] => path.split(/[.[\]]+/).filter(Boolean);

/** Hides strings by the keys above them, and any that a variable supplied, since those are mostly secrets too. */
function redact(value: unknown, variables: string[], secret = false): unknown {
  if (Array.isArray(value)) return value.map((item) => redact(item, variables, secret));
  if (isRecord(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, redact(item, variables, secret || SECRET_KEY.test(key))]),
    );
  }
  if (typeof value !== "string") return value;
  return secret || ADDRESS_WITH_SECRET.test(value) || variables.some((one) => value.includes(one)) ? HIDDEN : value;
}

export const configHash = ({ config }: Setup): string => sha256(JSON.stringify(config)).slice(0, 12);

export function showConfig(setup: Setup, path: string): string {
  const variables = Object.entries(setup.env).flatMap(([name, value = ""]) =>
    SECRET_KEY.test(name) && value.length >= 8 ? value : [],
  );
  const config = valueAt(redact(setup.config, variables), keysOf(path)) ?? null;
  return JSON.stringify({ hash: configHash(setup), files: setup.configFiles, config });
}

export function lookUp(path: string): string {
  let schema = configJsonSchema();
  for (const key of keysOf(path)) {
    const children = childrenOf(schema);
    const next: KeySchema | undefined = children[key] ?? children["*"];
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
