import { parseJson } from "../text/json.js";
import { wholeWords } from "../text/passages.js";
import { isRecord } from "../text/values.js";
import type { Deleted } from "./record.js";

const MARK = "[deleted]";
/** A shorter passage, such as "none", is known only where it is a line of its own. */
const DISTINCT_CHARS = 12;
/** Fields of a message that hold no prose. */
const OPAQUE = /^(kind|role|type|(tool)?name|\w*id|data|image|\w*url|\w*signature|encrypted_content|providerOptions)$/i;

export const isPlain = (value: unknown): value is Record<string, unknown> =>
  isRecord(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value));

/** Fields that hold a tool's arguments or result, in which any key may hold prose. */
const FREE_FORM = /^(input|arguments|args|value|response)$/;

function mapText(value: unknown, change: (text: string) => string, freeForm = false): unknown {
  if (Array.isArray(value)) return value.map((item) => mapText(item, change, freeForm));
  if (isPlain(value)) {
    const skips = (key: string): boolean => OPAQUE.test(key) && (!freeForm || /^(type|data)$/.test(key));
    const entries = Object.entries(value).map(([key, item]) => [
      key,
      skips(key) ? item : mapText(item, change, freeForm || FREE_FORM.test(key)),
    ]);
    return Object.fromEntries(entries);
  }
  if (typeof value !== "string") return value;
  // Tool arguments and results are often JSON in a string, which escapes the text and has to stay valid.
  const parsed = value.startsWith("{") ? parseJson(value) : undefined;
  if (!parsed) return change(value);
  const changed = JSON.stringify(mapText(parsed, change, true));
  return changed === JSON.stringify(parsed) ? value : changed;
}

/** Gives a function that puts a mark in place of the deleted text, in a string or in a message of any API. */
export function redactor({ passages, credentials }: Deleted): <T>(value: T) => T {
  const asLine = (text: string): string => `(?<=^[\\s#>*-]{0,8})${wholeWords(text)}(?=\\.?$)`;
  const patterns = [
    ...passages
      .toSorted((a, b) => b.length - a.length)
      .map((text) => (text.length < DISTINCT_CHARS ? asLine(text) : wholeWords(text))),
    ...credentials.map(wholeWords),
  ];
  if (!patterns.length) return (value) => value;
  const pattern = new RegExp(patterns.join("|"), "gim");
  return <T>(value: T) => mapText(value, (text) => text.replace(pattern, MARK)) as T;
}
