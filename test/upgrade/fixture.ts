// The form of test/fixtures/release-0.1.0/. It holds the exact bytes, apart from what differs between machines.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { FILLER } from "./scenarios.js";

export const FIXTURES = fileURLToPath(new URL("../fixtures/release-0.1.0/", import.meta.url));

export const sha256 = (text) => createHash("sha256").update(text).digest("hex");

/** The `prompt_cache_key` that 0.1.0 sent with this stable half of a prompt. */
export const cacheKey = (stable) => `proem-${sha256(stable).slice(0, 24)}`;

/** By name, the texts that `{{name}}` stands for. */
export const placeholders = (workspace, installed) => ({
  workspace,
  installed,
  system: `os=${process.platform}-${process.arch} node=${process.version}`,
  filler: FILLER,
});

const linesOf = (name) =>
  readFileSync(FIXTURES + name, "utf8")
    .trimEnd()
    .split("\n");

/**
 * One scenario as 0.1.0 would have left it with these placeholders. `{{N}}` is line N of parts.jsonl, since most of
 * each request and head is in many others. Hashes cover the placeholders, so they are made again: `{{key:N}}` of
 * `prompts[N]`, and `{{sha256:N}}` of `hashed[N]`.
 */
export function readFixture(name, values) {
  const parts = linesOf("parts.jsonl");
  const whole = (text) => text.replace(/"\{\{(\d+)\}\}"/g, (_, line) => whole(parts[line - 1]));
  const line = linesOf("scenarios.jsonl").find((one) => one.startsWith(`{"name":${JSON.stringify(name)},`));
  const text = whole(line).replace(/\{\{([a-z]+)\}\}/g, (_, key) => JSON.stringify(values[key]).slice(1, -1));
  const { prompts } = JSON.parse(text);
  const keyed = text.replace(/\{\{key:(\d+)\}\}/g, (_, index) => cacheKey(prompts[index]));
  const { hashed } = JSON.parse(keyed);
  return JSON.parse(keyed.replace(/\{\{sha256:(\d+)\}\}/g, (_, index) => sha256(JSON.stringify(hashed[index]))));
}

/** The bytes of one of the file store's files. */
export const bytesOf = (name, content) =>
  name.endsWith(".jsonl")
    ? content.map((record) => `${JSON.stringify(record)}\n`).join("")
    : name.endsWith(".json")
      ? JSON.stringify(content)
      : content;
