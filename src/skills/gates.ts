import JSON5 from "json5";
import type { Config, Secret } from "../config/schema/index.js";
import { unsetVariable } from "../config/secrets.js";
import type { Env } from "../disk/paths.js";
import { parseJson } from "../text/json.js";
import { isRecord, stringsIn, valueAt } from "../text/values.js";
import type { Frontmatter } from "./frontmatter.js";

const NAMESPACES = ["openclaw", "clawdbot", "clawdis", "moltbot"];
const PLATFORMS: Record<string, string> = {
  macos: "darwin",
  mac: "darwin",
  osx: "darwin",
  windows: "win32",
  win: "win32",
};
const ON_BY_DEFAULT = new Set(["browser.enabled", "browser.evaluateEnabled"]);

export type Metadata = Record<string, unknown>;

/** Why a skill or hook is not used. With a `fix`, it is a fault; without one, it is off on purpose. */
export interface Refusal {
  reason: string;
  fix?: string;
}

const asData = (value: unknown): unknown => (typeof value === "string" ? parseJson(value, JSON5) : value);

/** The OpenClaw part of the metadata, or undefined where there is some that cannot be parsed. */
export function metadataOf(frontmatter: Frontmatter): Metadata | undefined {
  const dotted = asData(frontmatter.value("metadata.openclaw"));
  if (isRecord(dotted)) return dotted;
  if (!frontmatter.has("metadata")) return {};
  const all = asData(frontmatter.value("metadata"));
  if (!isRecord(all)) return undefined;
  return NAMESPACES.map((name) => asData(all[name])).find(isRecord) ?? {};
}

export const isTrue = (value: unknown): boolean =>
  value === true || (typeof value === "string" && /^(true|yes|on)$/i.test(value));

export interface Machine {
  config: Config;
  env: Env;
  hasProgram(name: string): boolean;
}

export function checkGates(
  metadata: Metadata,
  entry: { env?: Record<string, string>; apiKey?: Secret } | undefined,
  machine: Machine,
): Refusal | undefined {
  const systems = stringsIn(metadata.os).map((name) => PLATFORMS[name.toLowerCase()] ?? name.toLowerCase());
  if (systems.length && !systems.includes(process.platform)) return { reason: `it is for ${systems.join(" or ")}` };
  if (!metadata.requires || isTrue(metadata.always)) return undefined;

  const required = (kind: string): string[] => stringsIn(valueAt(metadata.requires, [kind]));
  const programs = required("bins").filter((name) => !machine.hasProgram(name));
  const choices = required("anyBins");
  const lacking = programs.join(", ") || (choices.some(machine.hasProgram) ? "" : choices.join(" or "));
  if (lacking) return { reason: `it needs ${lacking} on PATH`, fix: `Install ${lacking}` };

  const isSet = (name: string): boolean =>
    [machine.env[name], entry?.env?.[name], name === metadata.primaryEnv && entry?.apiKey].some(
      (value) => value && !unsetVariable(value, machine.env),
    );
  const variables = required("env")
    .filter((name) => !isSet(name))
    .join(", ");
  if (variables) return { reason: `it needs ${variables} in the environment`, fix: `Set ${variables}` };

  const off = required("config").filter(
    (path) => !(valueAt(machine.config, path.split(".")) ?? ON_BY_DEFAULT.has(path)),
  );
  return off.length ? { reason: `it needs ${off.join(" and ")} in the config` } : undefined;
}
