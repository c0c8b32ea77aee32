import { distance } from "fastest-levenshtein";
import * as z from "zod/mini";
import { clip } from "../text/clip.js";
import { type Notice, ProemError } from "../text/notice.js";
import { isRecord, valueAt } from "../text/values.js";
import { agentKeys } from "./schema/agents.js";
import { type Config, configSchema } from "./schema/index.js";

type Path = readonly PropertyKey[];
type Schema = z.core.$ZodType;

const dotted = (path: Path): string =>
  path.map((part, index) => (typeof part === "number" ? `[${part}]` : `${index ? "." : ""}${String(part)}`)).join("");

/** OpenClaw's own keys that happen to lie close to one of Proem's. */
const FOREIGN = new Set(["mode", "node", "personas"]);

function nearMiss(key: string, known: string[]): string | undefined {
  if (FOREIGN.has(key)) return undefined;
  const plain = (name: string): string => name.toLowerCase().replace(/[-_ ]/g, "");
  const letters = (name: string): string => [...plain(name)].sort().join("");
  const close = (name: string): boolean => {
    const apart = distance(plain(key), plain(name));
    return apart <= (name.length > 8 ? 2 : name.length > 3 ? 1 : 0) || (apart === 2 && letters(key) === letters(name));
  };
  return known.find(close);
}

/** Calls `found` for each key of `value` that the schema lacks but nearly has. */
function findNearMisses(schema: Schema, value: unknown, path: Path, found: (path: Path, meant: string) => void): void {
  if (typeof value !== "object" || !value) return;
  const def = (schema as z.core.$ZodTypes)._zod.def;
  const into = (inner: Schema, key: string | number): void =>
    findNearMisses(inner, Reflect.get(value, key), [...path, key], found);
  if (def.type === "optional") findNearMisses(def.innerType, value, path, found);
  if (def.type === "union") for (const option of def.options) findNearMisses(option, value, path, found);
  if (def.type === "array" && Array.isArray(value)) for (const index of value.keys()) into(def.element, index);
  if (def.type === "record") for (const key of Object.keys(value)) into(def.valueType, key);
  if (def.type !== "object") return;
  for (const key of Object.keys(value)) {
    const inner = Object.hasOwn(def.shape, key) && def.shape[key];
    const meant = inner ? undefined : nearMiss(key, Object.keys(def.shape));
    if (inner) into(inner, key);
    else if (meant) found([...path, key], meant);
  }
}

const TYPES: Record<string, string> = {
  string: "text in quotes",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "an object",
  record: "an object",
};

function explain(issue: z.core.$ZodIssue): { path: Path; expected: string } {
  const { path } = issue;
  switch (issue.code) {
    case "invalid_union": {
      const branches = issue.errors.flatMap(([first]) => (first ? [explain(first)] : []));
      const deeper = branches.find((branch) => branch.path.length);
      if (deeper) return { path: [...path, ...deeper.path], expected: deeper.expected };
      return { path, expected: [...new Set(branches.map((branch) => branch.expected))].join(" or ") };
    }
    case "invalid_type":
      return { path, expected: TYPES[issue.expected] ?? issue.expected };
    case "invalid_value":
      return { path, expected: `one of ${issue.values.map((value) => JSON.stringify(value)).join(", ")}` };
    case "too_small":
      return { path, expected: `at least ${issue.minimum}` };
    case "too_big":
      return { path, expected: `at most ${issue.maximum}` };
    default:
      return { path, expected: issue.message.replace(/^expected /, "") };
  }
}

function show(value: unknown, path: Path): string {
  if (value === undefined) return "missing";
  if (isRecord(value)) return "an object";
  if (Array.isArray(value)) return "a list";
  return /apiKey|secret|token$|headers|env|Url/i.test(dotted(path))
    ? `a ${typeof value}`
    : clip(typeof value === "string" ? JSON.stringify(value) : String(value), 80);
}

/**
 * Throws for a bad value and warns of a near-miss key. `config` keeps the keys that Proem has no use for, since gates
 * and plugins read them, and `used` does not.
 */
export function validateConfig(
  value: unknown,
  fileOf: (path: Path) => string,
): { config: Config; used: unknown; notices: Notice[] } {
  const { data: used, error } = z.safeParse(configSchema, value);
  const [issue] = error?.issues ?? [];
  if (issue) {
    const { path, expected } = explain(issue);
    const message = `${fileOf(path)}: ${dotted(path) || "the config"} is ${show(valueAt(value, path), path)}. Use ${expected}.`;
    throw new ProemError("bad-config", message);
  }
  const notices: Notice[] = [];
  const found = (path: Path, meant: string): void => {
    const message = `${fileOf(path)}: ${dotted(path)} is not a known key and has no effect.`;
    notices.push({ level: "warning", code: "config-key", message, path: fileOf(path), fix: `Did you mean ${meant}?` });
  };
  findNearMisses(configSchema, value, [], found);
  // The commonest slip after spelling is an agent's key one or two levels too high.
  for (const key of Object.keys(agentKeys)) {
    for (const path of key in configSchema.shape ? [["agents", key]] : [[key], ["agents", key]]) {
      if (valueAt(value, path) !== undefined) found(path, `agents.defaults.${key}`);
    }
  }
  return { config: value as Config, used, notices };
}
