import { delimiter, dirname, join, resolve } from "node:path";
import { errorNotice } from "../disk/errors.js";
import { type Env, expandPath } from "../disk/paths.js";
import { type Stamp, stamp, statOf } from "../disk/stamps.js";
import { type Notice, ProemError } from "../text/notice.js";
import { isRecord, merge, valueAt } from "../text/values.js";
import type { ParsedFile } from "./include.js";
import { findPlaces, openclawConfigFiles, type Places } from "./places.js";
import type { Config } from "./schema/index.js";
import { configVariables, readDotEnv, substitute } from "./variables.js";

export interface LoadedConfig extends Places {
  config: Config;
  /** The process's variables, over those of `.env` files and the config. */
  env: Env;
  /** The top-level config files in force, lowest first. */
  configFiles: string[];
  /** The folder that relative paths in the config start from. */
  configDir: string;
  /** Every file that was looked for, includes and `.env` files among them. */
  stamps: Stamp[];
  notices: Notice[];
}

/** Under these keys an unset variable spoils the prompt. Elsewhere, the code that needs the value reports it. */
const SHAPES_PROMPT = new Set<unknown>(["agents", "commands", "host"]);

/** Lays one config file over another. The entries of `agents.list` merge by id. */
function overlay(base: unknown, over: unknown): unknown {
  const list = (config: unknown): unknown[] => [valueAt(config, ["agents", "list"]) ?? []].flat();
  const merged = merge(base, over);
  if (!list(base).length || !list(over).length) return merged;
  const byId = new Map<unknown, unknown>();
  for (const entry of [...list(base), ...list(over)]) {
    const id = isRecord(entry) ? String(entry.id).toLowerCase() : entry;
    byId.set(id, merge(byId.get(id), entry));
  }
  return merge(merged, { agents: { list: [...byId.values()] } });
}

/**
 * Loads one named file or a given object, or else `proem.json` over OpenClaw's config.
 * `drafts` holds text to use in place of files, so that a change can be tried before it is saved.
 */
export async function loadConfig(
  source: string | Config | undefined,
  processEnv: Env,
  drafts: Record<string, string> = {},
): Promise<LoadedConfig> {
  const places = findPlaces(processEnv);
  const stamps: Stamp[] = [];
  const exists = (file: string): boolean => {
    const stats = statOf(file);
    stamps.push(stamp(file, stats));
    return file in drafts || Boolean(stats && !stats.isDirectory());
  };

  const named = source ?? (processEnv.PROEM_CONFIG || undefined);
  const configFiles =
    typeof named === "string"
      ? [expandPath(named, places.home)]
      : named
        ? []
        : [openclawConfigFiles(places, processEnv), [join(places.stateDir, "proem.json")]].flatMap(
            (candidates) => candidates.find(exists) ?? [],
          );
  if (typeof named === "string" && !configFiles.every(exists)) {
    throw new ProemError("bad-config", `There is no config file at ${configFiles[0]}. Check --config or PROEM_CONFIG.`);
  }

  const parsed: ParsedFile[] = [];
  const notices: Notice[] = [];
  let raw: unknown = typeof named === "object" ? named : undefined;
  for (const file of configFiles) {
    const { readConfigFile } = await import("./include.js");
    const roots = (processEnv.OPENCLAW_INCLUDE_ROOTS ?? "").split(delimiter).filter(Boolean);
    const visit = (path: string): string | undefined => (exists(path) ? drafts[path] : undefined);
    const options = {
      home: places.home,
      roots: roots.map((root) => expandPath(root, places.home)),
      parsed,
      notices,
      visit,
    };
    raw = overlay(raw, readConfigFile(file, options));
  }

  const dotEnv = async (folder: string, trusted: boolean): Promise<Env> => {
    const file = join(folder, ".env");
    try {
      return exists(file) ? await readDotEnv(file, trusted) : {};
    } catch (error) {
      // The current folder's may be another program's, such as an encrypted file or a password manager's pipe.
      notices.push({ ...errorNotice(file, error), level: trusted ? "warning" : "info" });
      return {};
    }
  };
  const env = {
    ...configVariables(raw),
    ...(await dotEnv(places.openclawDir, true)),
    ...(await dotEnv(places.stateDir, true)),
    ...(await dotEnv(resolve(), false)),
    ...processEnv,
  };
  const configDir = resolve(dirname(configFiles.at(-1) ?? "config"));
  const loaded = { ...places, env, configFiles, configDir, stamps, notices };
  if (raw === undefined) return { ...loaded, config: {} };

  const fileOf = (path: readonly PropertyKey[]): string =>
    parsed.findLast(
      ({ at, value }) =>
        at.every((key, index) => key === path[index]) && valueAt(value, path.slice(at.length)) !== undefined,
    )?.file ??
    configFiles.at(-1) ??
    "config";
  const unset: [string, PropertyKey[]][] = [];
  const filled = substitute(raw, env, (name, path) => unset.push([name, path]));
  const { validateConfig } = await import("./validate.js");
  const checked = validateConfig(filled, fileOf);
  for (const [name, path] of unset) {
    const level = SHAPES_PROMPT.has(path[0]) && valueAt(checked.used, path) ? "warning" : "info";
    const message = `${fileOf(path)}: ${path.join(".")} uses \${${name}}, which is not set.`;
    notices.push({ level, code: "config-variable", message, path: fileOf(path), fix: `Set ${name}.` });
  }
  return { ...loaded, config: checked.config, notices: [...notices, ...checked.notices] };
}
