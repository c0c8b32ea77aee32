import { parseArguments } from "../models/history.js";
import { isRecord } from "../text/values.js";
import type { AnyTool, CallContext } from "./tool.js";

interface Schema {
  type?: unknown;
  properties?: Record<string, Schema>;
  items?: Schema;
}

function unquoted(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Mends two habits of models: null for a parameter that they mean to leave out, and a number or object in quotes. */
function tidy(given: unknown, schema: Schema = {}): unknown {
  const { type, properties, items } = schema;
  const value = typeof given === "string" && typeof type === "string" && type !== "string" ? unquoted(given) : given;
  if (Array.isArray(value)) return value.map((item) => tidy(item, items));
  if (!isRecord(value) || !properties) return value;
  const isLeftOut = (key: string, item: unknown): boolean =>
    item === undefined || (item === null && (!properties[key] || typeof properties[key].type === "string"));
  const kept = Object.entries(value).filter(([key, item]) => !isLeftOut(key, item));
  return Object.fromEntries(kept.map(([key, item]) => [key, tidy(item, properties[key])]));
}

/** A call's arguments in the shape of the tool's schema. It throws, naming the error, where they cannot have it. */
export async function checkedArguments(tool: AnyTool, raw: unknown, context: CallContext): Promise<never> {
  const parsed = parseArguments(raw);
  if (!parsed) throw new Error("The arguments were not a JSON object. Send them again.");
  const given = tidy(parsed, tool.parameters) as Record<string, unknown>;
  const input = tool.adapt ? tidy(tool.adapt(given, context), tool.parameters) : given;
  const { Validator } = await import("@cfworker/json-schema");
  const issue = new Validator(structuredClone(tool.parameters), "2020-12").validate(input).errors.at(-1);
  if (!issue) return input as never;
  const place = issue.instanceLocation.slice(2).replaceAll("/", ".");
  const cause = issue.error.replace("Instance does not match any of", "Use one of").replace(/^Instance/, "It");
  throw new Error(`${place ? `Bad value for ${place}` : "Bad arguments"}: ${cause}`);
}
