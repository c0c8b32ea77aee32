// Claude caches a request only up to its marks. These work on any API's messages, and on the AI SDK's.

import { isRecord } from "../text/values.js";
import type { Json, WireMessage } from "./wire.js";

/** One mark finds an earlier one that ends at most this many blocks before it. */
export const MARK_LOOKBACK = 20;
/** A change in these fields of a body costs the cache of the messages. */
export const MARKED_SETTINGS = ["thinking", "tool_choice"];

export const MAX_MARKS = 4;
/** A caller's marks may end a text that several requests share. The other two close the stable text and the request. */
const MAX_CALLER_MARKS = 2;
const MARK_KEYS = ["cache_control", "cacheControl", "cachePoint"];
/** A tool's result is its `output`. That has parts only where its type is `content`, and else the tool's own data. */
const MARK_HOLDERS = ["content", "output", "providerOptions"];

/** A value with each of its marks changed, or taken out where `change` gives nothing. */
function mapMarks<T>(value: T, change: (mark: Json) => Json | undefined, inOptions = false): T {
  if (Array.isArray(value)) return value.map((item) => mapMarks(item, change)) as T;
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).flatMap(([key, inner]) => {
    if (MARK_KEYS.includes(key) && isRecord(inner)) {
      const mark = change(inner);
      return mark ? [[key, mark]] : [];
    }
    const holdsMarks = inOptions || MARK_HOLDERS.includes(key) || (key === "value" && value.type === "content");
    return [[key, holdsMarks ? mapMarks(inner, change, key === "providerOptions") : inner]];
  });
  return Object.fromEntries(entries);
}

export const unmarked = <T>(value: T): T => mapMarks(value, () => undefined);

/** A value whose marks all ask for the long life. */
export const withLongMarks = <T>(value: T): T => mapMarks(value, (mark) => ({ ...mark, ttl: "1h" }));

export function marksIn(value: unknown): Json[] {
  const marks: Json[] = [];
  mapMarks(value, (mark) => void marks.push(mark));
  return marks;
}

export const asksLong = (value: unknown): boolean => marksIn(value).some(({ ttl }) => ttl === "1h");

/** A message without the mark at its very end. */
function openEnded<M extends WireMessage>({ content, ...rest }: M): M {
  const parts = Array.isArray(content) ? [...content.slice(0, -1), ...unmarked(content.slice(-1))] : content;
  return { ...unmarked(rest), content: parts } as M;
}

/**
 * The system messages and the history with at most four marks, all of one lifetime, so that their order is valid.
 * `mark` puts one at a message's end.
 */
export function withMarks<M extends WireMessage>(
  system: M[],
  history: M[],
  ttl: "1h" | undefined,
  mark: (message: M) => M,
): M[] {
  const all = [...system, ...history];
  // A message that only changes the effort has nothing to put a mark on.
  const upTo = (index: number): number => all.findLastIndex(({ content }, at) => at <= index && content !== "");
  const end = upTo(all.length);
  // A mark looks back only so far, so one stays where the last request ended, however much has come since.
  const previousEnd = upTo(all.findLastIndex(({ role }) => role === "assistant") - 1);
  const wanted = [...new Set([end, 0, previousEnd, system.length - 1])].filter((index) => index >= 0);
  const prompt = all.map((message, index) => (index === end && marksIn(message).length ? openEnded(message) : message));

  const own = marksIn(prompt).length;
  let spare = own - MAX_CALLER_MARKS;
  const kept = !own
    ? prompt
    : mapMarks(prompt, ({ ttl: _, ...one }) => (spare-- > 0 ? undefined : { ...one, ...(ttl && { ttl }) }));
  const room = MAX_MARKS - Math.min(own, MAX_CALLER_MARKS);
  const places = wanted.filter((index) => index === end || !marksIn(kept[index]).length).slice(0, room);
  return kept.map((message, index) => (places.includes(index) ? mark(message) : message));
}
