import { diffArrays } from "diff";
import { type Block, joinBlocks } from "../prompt/blocks.js";
import { clip } from "../text/clip.js";
import { outline } from "../text/outline.js";
import { literal, word } from "../text/quote.js";
import type { Change } from "./record.js";

/** Past this many changed lines, finding the smallest diff costs more than it can save. */
const MAX_EDITS = 1000;
/** A longer run of removed lines is shown by its two ends, since the model has seen the rest. */
const MAX_REMOVED_SHOWN = 3;
const MAX_REMOVED_CHARS = 160;

export const tagged = (tag: "context_update" | "turn_context", text: string): string => `<${tag}>\n${text}\n</${tag}>`;

function nameOf({ id, kind, text }: Block): string {
  if (kind === "file") return word(id.slice("file:".length));
  if (kind === "skill") return `the skill ${word(id.slice("skill:".length))}`;
  const title = /^## (.*)/.exec(text)?.[1];
  return title ? `the section ${literal(title)}` : `the text ${literal(clip(text, 50))}`;
}

function removedLines(lines: string[]): string[] {
  const shown = lines.map((line) => `-${clip(line, MAX_REMOVED_CHARS)}`);
  if (shown.length <= MAX_REMOVED_SHOWN) return shown;
  return [shown[0] ?? "", `(${shown.length - 2} more lines removed)`, shown.at(-1) ?? ""];
}

/** The changed lines. A file's tag or a section's heading is line 0, so the numbers are the file's own. */
function hunks(before: string, after: string): string | undefined {
  const parts = diffArrays(before.split("\n"), after.split("\n"), { maxEditLength: MAX_EDITS });
  if (!parts) return undefined;
  const { headings } = outline(after);
  const out: string[] = [];
  let [line, offset, inHunk] = [0, 0, false];
  for (const { value, added, removed } of parts) {
    if ((added || removed) && !inHunk) {
      const heading = headings.findLast(({ at }) => at > 0 && at < offset);
      out.push(`@ line ${line}${heading ? `, under ${literal(clip(heading.title, 60))}` : ""}`);
    }
    inHunk = added || removed;
    if (removed) {
      out.push(...removedLines(value));
      continue;
    }
    if (added) out.push(value.map((text) => `+${text}`).join("\n"));
    line += value.length;
    offset += value.reduce((sum, text) => sum + text.length + 1, 0);
  }
  return out.join("\n");
}

function replacement(before: Block, after: Block): string {
  const whole = `This replaces ${nameOf(before)}:\n${after.text}`;
  const lines = after.kind === "skill" ? undefined : hunks(before.text, after.text);
  const partial = `In ${nameOf(before)} (+ added${lines?.includes("\n-") ? ", - removed" : ""}):\n${lines}`;
  return lines && partial.length < whole.length ? partial : whole;
}

/** The note that tells the model what changed, at about the size of the change. */
export function describeChanges(told: ReadonlyMap<string, Block>, changes: readonly Change[]): string {
  const added: Block[] = [];
  const parts = changes.flatMap(({ id, block }) => {
    const before = told.get(id);
    if (before && block) return replacement(before, block);
    if (block) added.push(block);
    // The tags around a list go with it, and need no word of their own.
    if (!before || /^<\/?\w+>$/.test(before.text)) return [];
    return `${before.kind === "skill" ? "No longer listed" : "No longer applies"}: ${nameOf(before)}.`;
  });
  if (added.length) parts.push(`Added:\n${joinBlocks(added)}`);
  return tagged("context_update", ["This supersedes earlier system text.", ...parts].join("\n"));
}
