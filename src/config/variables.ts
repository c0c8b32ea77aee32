import type { Env } from "../disk/paths.js";
import { readText } from "../disk/read.js";
import { isRecord } from "../text/values.js";

/** A folder that the user merely stands in must not redirect requests, and their keys, or choose what code runs. */
const UNSAFE_FROM_FOLDER = [
  /^(PROEM_|OPENCLAW_|CODEX_|CLAUDE_|GEMINI_CLI_|XDG_|GIT_|SSH_|SSL_|CURL_|NPM_CONFIG_|PIP_|UV_)/i,
  /^(NODE_|LD_|DYLD_|BASH|PYTHON|PERL|RUBY|LESS|JAVA_|_JAVA_|ZDOTDIR$|ENV$|IFS$|PS4$|HOME$)/i,
  /(PATH|SHELL|SHELLOPTS|PAGER|EDITOR|VISUAL|BROWSER|PROXY|URL|_URI|_BASE|_HOST|_ENDPOINT)$/i,
];

export async function readDotEnv(file: string, trusted: boolean): Promise<Env> {
  const { default: dotenv } = await import("dotenv");
  // The default parser takes quadratic time over a run of blank lines.
  const values = dotenv.parse(readText(file, 1024 * 1024).text, { fast: true });
  return Object.fromEntries(
    Object.entries(values).filter(([name]) => trusted || !UNSAFE_FROM_FOLDER.some((unsafe) => unsafe.test(name))),
  );
}

export function configVariables(config: unknown): Env {
  const env = isRecord(config) && isRecord(config.env) ? config.env : {};
  const entries = Object.entries({ ...env, ...(isRecord(env.vars) && env.vars) });
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => typeof entry[1] === "string"));
}

export const COMMENT_KEY = /^(_comment|_note|\$comment|\/\/)/i;

/** Fills in `${NAME}`, and drops nulls and the comment keys that people use in plain JSON. */
export function substitute(
  value: unknown,
  env: Env,
  unset: (name: string, path: PropertyKey[]) => void,
  path: PropertyKey[] = [],
): unknown {
  if (Array.isArray(value)) return value.map((item, index) => substitute(item, env, unset, [...path, index]));
  if (isRecord(value)) {
    const kept = Object.entries(value).filter(([key, item]) => item != null && !COMMENT_KEY.test(key));
    return Object.fromEntries(kept.map(([key, item]) => [key, substitute(item, env, unset, [...path, key])]));
  }
  if (typeof value !== "string") return value;
  return value.replace(/\$(\$?)\{([A-Z_][A-Z0-9_]*)\}/g, (whole, escaped: string, name: string) => {
    if (escaped) return whole.slice(1);
    if (!env[name]) unset(name, path);
    return env[name] || whole;
  });
}
