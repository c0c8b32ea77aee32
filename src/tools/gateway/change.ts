import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { JsonObjectNode, JsonParser } from "@croct/json5-parser";
import JSON5 from "json5";
import { loadConfig } from "../../config/load.js";
import { openclawConfigFiles } from "../../config/places.js";
import type { Setup } from "../../config/setup.js";
import { encodeLike } from "../../disk/encode.js";
import { decodeText, realPathOf } from "../../disk/read.js";
import { statOf } from "../../disk/stamps.js";
import { writeAtomically } from "../../disk/write.js";
import { messageOf } from "../../text/notice.js";
import { isRecord, valueAt } from "../../text/values.js";
import { guardEffect, guardText } from "./guard.js";
import { configHash, HIDDEN } from "./show.js";

function writableFile(setup: Setup): string {
  const named = setup.options.config ?? setup.env.PROEM_CONFIG;
  if (typeof named === "object")
    throw new Error("The host gave this config as a value, so there is no file to change.");
  const file = (named && setup.configFiles[0]) || join(setup.stateDir, "proem.json");
  const isOpenClaws = openclawConfigFiles(setup, setup.env).map(realPathOf).includes(realPathOf(file));
  if (!isOpenClaws && dirname(file) !== setup.openclawDir) return file;
  throw new Error(`${file} is OpenClaw's, and Proem never changes it. Without --config, changes go to proem.json.`);
}

const hasIds = (value: unknown): value is { id: unknown }[] =>
  Array.isArray(value) && value.every((item) => valueAt(item, ["id"]));

/** A JSON merge patch, in which lists of things with ids also merge, by id. */
function patched(base: unknown, patch: unknown): unknown {
  if (hasIds(base) && hasIds(patch) && patch.length) {
    const ids = new Set([...base, ...patch].map(({ id }) => id));
    return [...ids].map((id) =>
      patched(
        base.find((one) => one.id === id),
        patch.find((one) => one.id === id) ?? {},
      ),
    );
  }
  if (!isRecord(patch)) return patch;
  const merged = new Map(Object.entries(isRecord(base) ? base : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, patched(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

/** The model only ever saw secrets hidden, so one that it hands back keeps the value that it had. */
function withSecrets(value: unknown, before: unknown): unknown {
  if (value === HIDDEN) return before;
  if (Array.isArray(value)) return value.map((item, index) => withSecrets(item, valueAt(before, [index])) ?? null);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, withSecrets(item, valueAt(before, [key]))]);
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

function parseObject(raw: string): Record<string, unknown> {
  try {
    const value: unknown = JSON5.parse(raw);
    if (isRecord(value)) return value;
    throw new Error("it is not an object");
  } catch (error) {
    throw new Error(`raw must be a JSON5 object: ${messageOf(error)}`);
  }
}

export async function changeConfig(setup: Setup, action: string, raw: string, baseHash?: string): Promise<string> {
  if (baseHash && baseHash !== configHash(setup))
    throw new Error("The config has changed since that hash. Get it again.");
  const file = writableFile(setup);
  const bytes = statOf(file) ? readFileSync(file) : Buffer.alloc(0);
  const saved = decodeText(bytes);
  const text = /^\s*\{/m.test(saved) ? saved : `${saved}\n{\n}\n`.trimStart();
  const before: unknown = JSON5.parse(text);
  const after = withSecrets(action === "config.patch" ? patched(before, parseObject(raw)) : parseObject(raw), before);
  guardText(before, after);

  const tree = JsonParser.parse(text, JsonObjectNode);
  tree.update(after as Parameters<typeof tree.update>[0]);
  const draft = tree.toString();
  // Loading the very text to be saved checks the editor's work as well as the values.
  const loaded = await loadConfig(setup.options.config, setup.options.env ?? process.env, { [file]: draft });
  guardEffect(setup.config, loaded.config);
  if (JSON.stringify(loaded.config) === JSON.stringify(setup.config)) {
    throw new Error(
      `That changes nothing in force, so ${file} was left as it is. A key from another file cannot be deleted here.`,
    );
  }
  await writeAtomically(file, encodeLike(bytes, draft));
  return `Saved ${file}. It takes effect with the next turn.`;
}
