import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { JsonObjectNode, JsonParser } from "@croct/json5-parser";
import JSON5 from "json5";
import { isBlank } from "../../config/include.js";
import { loadConfig } from "../../config/load.js";
import { openclawConfigFiles } from "../../config/places.js";
import type { Setup } from "../../config/setup.js";
import { withFileLock } from "../../disk/change.js";
import { encodeLike } from "../../disk/encode.js";
import { decodeText, realPathOf } from "../../disk/read.js";
import { statOf } from "../../disk/stamps.js";
import { writeAtomically } from "../../disk/write.js";
import { messageOf } from "../../text/notice.js";
import { isRecord } from "../../text/values.js";
import type { CallContext } from "../tool.js";
import { guardEffect, guardKeys } from "./guard.js";
import { patched, patchTowards } from "./patch.js";
import { configHash, redactedConfig } from "./show.js";

interface ConfigChange {
  action: string;
  raw: string;
  baseHash?: string;
}

function writableFile(setup: Setup): string {
  const named = setup.options.config ?? setup.env.PROEM_CONFIG;
  if (typeof named === "object")
    throw new Error("The host gave this config as a value, so there is no file to change.");
  const file = (named && setup.configFiles[0]) || join(setup.stateDir, "proem.json");
  const isOpenClaws = openclawConfigFiles(setup, setup.env).map(realPathOf).includes(realPathOf(file));
  if (!isOpenClaws && dirname(file) !== setup.openclawDir) return file;
  throw new Error(`${file} is OpenClaw's, and Proem never changes it. Without --config, changes go to proem.json.`);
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

/** The file's new content. It throws if the change is refused. */
async function changedContent(setup: Setup, file: string, { action, raw, baseHash }: ConfigChange): Promise<Buffer> {
  if (baseHash && baseHash !== configHash(setup))
    throw new Error("The config has changed since that hash. Get it again.");
  const bytes = statOf(file) ? readFileSync(file) : Buffer.alloc(0);
  const saved = decodeText(bytes);
  const text = isBlank(saved) ? `${saved}\n{\n}\n`.trimStart() : saved;
  const before: unknown = JSON5.parse(text);
  const given = parseObject(raw);
  const after = patched(
    before,
    action === "config.patch" ? given : (patchTowards(given, redactedConfig(setup), before) ?? {}),
  );
  guardKeys(before, after);

  const tree = JsonParser.parse(text, JsonObjectNode);
  tree.update(after as Parameters<typeof tree.update>[0]);
  const draft = tree.toString();
  // Loading the very text to be saved checks the editor's work as well as the values.
  const loaded = await loadConfig(setup.options.config, setup.options.env ?? process.env, { [file]: draft });
  guardEffect(setup, { ...setup, ...loaded });
  if (JSON.stringify(loaded.config) === JSON.stringify(setup.config)) {
    throw new Error(
      `That changes nothing in force, so ${file} was left as it is. A key from another file cannot be deleted here.`,
    );
  }
  return encodeLike(bytes, draft);
}

export async function changeConfig({ setup, reload, signal }: CallContext, change: ConfigChange): Promise<string> {
  const file = writableFile(setup);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  // The config is loaded under the lock, so that the change is judged against what another process has just saved.
  const save = async (assertUnchanged: () => void): Promise<void> =>
    writeAtomically(file, await changedContent(await reload(), file, change), 0o600, assertUnchanged);
  await withFileLock(file, save, signal);
  return `Saved ${file}. It takes effect with the next turn.`;
}
