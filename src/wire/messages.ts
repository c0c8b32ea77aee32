import { toBase64 } from "@exodus/bytes/base64.js";
import type { Layout } from "../ledger/layout.js";
import { isNothing, redact } from "../ledger/redact.js";
import type { Update } from "../ledger/types.js";
import { parseJson } from "../text/json.js";
import { escapeReservedTags } from "../text/quote.js";
import { isRecord } from "../text/values.js";
import type { Json, Wire, WireMessage } from "./wire.js";
import { listOf } from "./wire.js";

/** Fields of a message that hold no prose. */
const OPAQUE = /^(role|type|(tool)?name|\w*id|data|image|\w*url|\w*signature|encrypted_content|providerOptions)$/i;
/** Fields that hold a tool's arguments or result, in which any key may hold prose. */
const FREE_FORM = /^(input|arguments|args|value|response)$/;
/** Cache marks move from turn to turn, and do not make a message another one. */
const MARKS = ["providerOptions", "cache_control"];

const isPlain = (value: unknown): value is Json =>
  isRecord(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value));

/** A message of any API with `change` applied to all of its prose. Images, ids and signatures stay as they are. */
function mapText<T>(value: T, change: (text: string) => string, freeForm = false): T {
  if (Array.isArray(value)) return value.map((item) => mapText(item, change, freeForm)) as T;
  if (isPlain(value)) {
    const isFile = (): boolean => Object.keys(value).some((key) => /^(media|mime)_?type$/i.test(key));
    const skips = (key: string): boolean =>
      freeForm ? (key === "type" && typeof value[key] === "string") || (key === "data" && isFile()) : OPAQUE.test(key);
    const changed = (key: string): unknown => mapText(value[key], change, freeForm || FREE_FORM.test(key));
    return Object.fromEntries(Object.keys(value).map((key) => [key, skips(key) ? value[key] : changed(key)])) as T;
  }
  if (typeof value !== "string") return value;
  // Tool arguments and results are often JSON in a string, which escapes the text and has to stay valid.
  const parsed = value.startsWith("{") ? parseJson(value) : undefined;
  if (!parsed) return change(value) as T;
  const changed = JSON.stringify(mapText(parsed, change, true));
  return changed === JSON.stringify(parsed) ? value : (changed as T);
}

/** The characters of prose in some messages. */
export function proseChars(messages: readonly unknown[]): number {
  let chars = 0;
  mapText(messages, (text) => {
    chars += text.length;
    return text;
  });
  return chars;
}

/** A message with no string in it that could pass for one of Proem's notes. */
export function escapeMessage<T>(value: T): T {
  if (typeof value === "string") return escapeReservedTags(value) as T;
  if (Array.isArray(value)) return value.map(escapeMessage) as T;
  if (!isPlain(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, escapeMessage(item)])) as T;
}

export function canonical(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(canonical);
  if (value instanceof Uint8Array) return toBase64(value);
  if (!isPlain(value)) return value;
  return Object.keys(value)
    .filter((key) => value[key] != null && !MARKS.includes(key))
    .sort()
    .map((key) => [key, canonical(value[key])]);
}

/** A message as text to hash, without the differences that a trip through a database or a cache mark makes. */
export function canonicalText({ content, ...rest }: WireMessage): string {
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
  return JSON.stringify(canonical({ ...rest, content: parts }));
}

export const textOf = ({ content }: WireMessage): string =>
  listOf(content)
    .map(({ type = "text", text = "" }) => (String(type).endsWith("text") ? text : ""))
    .join("");

/**
 * A layout's messages in one API's shape, with the notes in place. `messageAt` gives each one, since the caller may
 * keep them. The ledger never has a note between a tool call and its result.
 */
export function writeMessages<M extends WireMessage>(
  wire: Wire,
  { slots, deleted }: Layout,
  messageAt: (index: number) => M,
  notes = ({ role, text }: Update): WireMessage[] => (text ? [wire.say(role, text)] : []),
): M[] {
  return slots.flatMap((slot, index) => {
    let message: WireMessage = messageAt(index);
    if (slot.stale && message.role === "assistant") message = wire.unsigned(message);
    if (slot.redacted && !isNothing(deleted)) message = mapText(message, (text) => redact(text, deleted));
    if (slot.before.length) message = wire.prefix(message, slot.before.join("\n"));
    return [message, ...slot.after.flatMap(notes)] as M[];
  });
}
