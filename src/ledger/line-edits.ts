import { diffWordsWithSpace } from "diff";
import { characterEdge, clip } from "../text/clip.js";
import { outline } from "../text/outline.js";
import { literal } from "../text/quote.js";
import { diffLines } from "./line-diff.js";

/** Past this many changed words, finding the smallest diff costs more than it can save. */
const MAX_EDITS = 100;
/** A longer run of removed lines is shown by its two ends, since the model has seen the rest. */
const MAX_REMOVED_SHOWN = 3;
const MAX_REMOVED_CHARS = 160;
/** A shorter line is easier to read whole. */
const LONG_LINE = 240;
const CONTEXT_CHARS = 20;
/** How many lines with one text are tried as the start of a moved run. */
const MAX_CANDIDATES = 8;

const removedLine = (line: string): string => `-${clip(line, MAX_REMOVED_CHARS)}`;
const addedLine = (line: string): string => `+${line}`;

function removedLines(lines: string[]): string[] {
  const shown = lines.map(removedLine);
  if (shown.length <= MAX_REMOVED_SHOWN) return shown;
  return [shown[0] ?? "", `(${shown.length - 2} more lines removed)`, shown.at(-1) ?? ""];
}

/** The changed parts of a line, each with the `margin` characters around it, as they were and as they are. */
function excerpts(parts: ReturnType<typeof diffWordsWithSpace>, margin: number): [string, string][] {
  const pairs: [string, string][] = [["", ""]];
  for (const [index, { value, added, removed }] of parts.entries()) {
    const pair = pairs.at(-1) as [string, string];
    const splits = !added && !removed && value.length > 3 * margin;
    const kept = splits ? value.slice(0, characterEdge(value, margin, "ahead")) : value;
    if (!added) pair[0] += kept;
    if (!removed) pair[1] += kept;
    if (!splits || index === parts.length - 1) continue;
    const lead = value.slice(characterEdge(value, value.length - margin, "back"));
    pairs.push([lead, lead]);
  }
  return pairs.filter(([old, now]) => old !== now);
}

/** A small edit to a long line, such as a paragraph or the marker of a cut. Each old excerpt has one place in it. */
function withinLine(before: string, after: string): string[] | undefined {
  const parts = after.length > LONG_LINE && diffWordsWithSpace(before, after, { maxEditLength: MAX_EDITS });
  for (let margin = CONTEXT_CHARS; parts && margin < after.length; margin *= 2) {
    const pairs = excerpts(parts, margin);
    if (pairs.some(([old]) => before.indexOf(old) !== before.lastIndexOf(old))) continue;
    const shown = pairs.flatMap(([old, now]) => [`-…${old}…`, `+…${now}…`]);
    return shown.length && shown.join("").length < after.length ? shown : undefined;
  }
  return undefined;
}

const longest = (lines: string[]): number =>
  lines.reduce((best, line, index) => (line.length > (lines[best] ?? "").length ? index : best), 0);

/** The changed lines. A file's tag or a section's heading is line 0, so the numbers are the file's own. */
export function hunks(before: string, after: string): string | undefined {
  const lines = after.split("\n");
  const found = diffLines(before.split("\n"), lines);
  if (!found) return undefined;
  const { headings } = outline(after);

  function place(line: number): string {
    const offset = lines.slice(0, line).reduce((sum, text) => sum + text.length + 1, 0);
    const heading = headings.findLast(({ at }) => at > 0 && at < offset);
    return `line ${line}${heading ? `, under ${literal(clip(heading.title, 60))}` : ""}`;
  }

  function hunk(line: number, removed: string[], added: string[]): string[] {
    if (!removed.length && !added.length) return [];
    const [old, now] = [longest(removed), longest(added)];
    const within = withinLine(removed[old] ?? "", added[now] ?? "");
    if (!within) return [`@ ${place(line)}`, ...removedLines(removed), ...added.map(addedLine)];
    return [
      ...hunk(line, removed.slice(0, old), added.slice(0, now)),
      `@ within ${place(line + now)}`,
      ...within,
      ...hunk(line + now + 1, removed.slice(old + 1), added.slice(now + 1)),
    ];
  }

  return found.flatMap(({ line, removed, added }) => hunk(line, removed, added)).join("\n");
}

/** The new text as runs of the earlier lines, which a diff would send again wherever they have moved. */
export function rearranged(before: string, after: string): string {
  const [old, now] = [before.split("\n"), after.split("\n")];
  const places = new Map<string, number[]>();
  for (const [index, line] of old.entries()) {
    const known = places.get(line) ?? [];
    if (line && known.length < MAX_CANDIDATES) places.set(line, [...known, index]);
  }
  const out: string[] = [];
  for (let at = 0; at < now.length; ) {
    let [from, length] = [0, 1];
    for (const start of places.get(now[at] as string) ?? []) {
      let same = 1;
      while (at + same < now.length && old[start + same] === now[at + same]) same++;
      if (same > length) [from, length] = [start, same];
    }
    const run = now.slice(at, at + length);
    const named = `=lines ${from}-${from + length - 1}, from ${literal(clip(run[0] as string, 40))}`;
    const whole = run.map(addedLine).join("\n");
    out.push(length > 1 && named.length < whole.length ? named : whole);
    at += length;
  }
  const stays = new Set(now);
  return [...out, ...old.filter((line) => line && !stays.has(line)).map(removedLine)].join("\n");
}
