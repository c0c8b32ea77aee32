import { wholeWords } from "../text/passages.js";
import type { Deleted } from "./types.js";

const MARK = "[deleted]";
/** A shorter passage, such as "none", is known only where it is a line of its own. */
const DISTINCT_CHARS = 12;

export const isNothing = ({ passages, credentials }: Deleted): boolean => !passages.length && !credentials.length;

/** Gives a function that puts a mark in place of the deleted text. */
export function redactor(deleted: Deleted): (text: string) => string {
  if (isNothing(deleted)) return (text) => text;
  const asLine = (text: string): string => `(?<=^[\\s#>*-]{0,8})${wholeWords(text)}(?=\\.?$)`;
  const passages = deleted.passages
    .toSorted((a, b) => b.length - a.length)
    .map((text) => (text.length < DISTINCT_CHARS ? asLine(text) : wholeWords(text)));
  const pattern = new RegExp([...passages, ...deleted.credentials.map(wholeWords)].join("|"), "gim");
  return (text) => text.replace(pattern, MARK);
}
