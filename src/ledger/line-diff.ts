import { diffArrays } from "diff";

/** Past this many changed lines, finding the smallest diff costs more than it can save. */
const MAX_EDITS = 1000;

/** Lines that gave way to others. `line` is where the new ones begin, from 0. */
export interface Hunk {
  line: number;
  removed: string[];
  added: string[];
}

/** One hunk from the first line that differs to the last. Most changes are small, so this leaves little to look at. */
export function changedSpan(old: readonly string[], now: readonly string[]): Hunk {
  const shortest = Math.min(old.length, now.length);
  let [line, end] = [0, 0];
  while (line < shortest && old[line] === now[line]) line++;
  while (line + end < shortest && old[old.length - 1 - end] === now[now.length - 1 - end]) end++;
  return { line, removed: old.slice(line, old.length - end), added: now.slice(line, now.length - end) };
}

/** It gives nothing where too many lines differ. */
export function diffLines(old: readonly string[], now: readonly string[]): Hunk[] | undefined {
  const span = changedSpan(old, now);
  const parts = diffArrays(span.removed, span.added, { maxEditLength: MAX_EDITS });
  let { line } = span;
  return parts?.flatMap(({ value, added, removed }, index) => {
    const start = line;
    if (!removed) line += value.length;
    // A replacement comes as a removal and then an addition.
    if (added)
      return { line: start, removed: parts[index - 1]?.removed ? (parts[index - 1]?.value ?? []) : [], added: value };
    return removed && !parts[index + 1]?.added ? { line: start, removed: value, added: [] } : [];
  });
}
