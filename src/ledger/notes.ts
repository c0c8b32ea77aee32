import { clip } from "../text/clip.js";
import { literal, word } from "../text/quote.js";
import { type Block, joinBlocks } from "./blocks.js";
import { hunks, rearranged } from "./line-edits.js";
import { describeTools } from "./tools.js";
import type { Change, ToolChange } from "./types.js";

export const tagged = (tag: "context_update" | "turn_context", text: string): string => `<${tag}>\n${text}\n</${tag}>`;

/** The id of a block that holds all of a prompt whose parts are unknown. */
export const WHOLE_TEXT = "system";

function nameOf({ id, kind, text }: Block): string {
  if (id === WHOLE_TEXT) return "the system text";
  if (kind === "file") return word(id.slice("file:".length));
  if (kind === "skill") return `the skill ${word(id.slice("skill:".length))}`;
  const title = /^## (.*)/.exec(text)?.[1];
  return title ? `the section ${literal(title)}` : `the text ${literal(clip(text, 50))}`;
}

/** No other form can save much on a note of this size. */
const SHORT_NOTE = 200;

function replacement(before: Block, after: Block): string {
  const name = nameOf(before);
  const whole = `This replaces ${name}:\n${after.text}`;
  if (after.kind === "skill") return whole;
  const lines = hunks(before.text, after.text);
  const partial = `In ${name} (+ added${lines?.includes("\n-") ? ", - removed" : ""}):\n${lines}`;
  const plain = lines && partial.length < whole.length ? partial : whole;
  if (plain.length < SHORT_NOTE) return plain;
  const moved = `The new order of ${name} (= earlier lines, + added, - removed):\n${rearranged(before.text, after.text)}`;
  // It is the hardest to read, so it has to save a lot.
  return moved.length < plain.length / 2 ? moved : plain;
}

/** The note that tells the model what changed, at about the size of the change. */
export function describeChanges(
  told: ReadonlyMap<string, Block>,
  changes: readonly Change[],
  tools?: ToolChange,
): string {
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
  if (tools) parts.push(describeTools(tools));
  return tagged("context_update", ["This supersedes earlier system text.", ...parts].join("\n"));
}
