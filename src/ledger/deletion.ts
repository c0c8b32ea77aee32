import { diffArrays } from "diff";
import { credentialsIn } from "../text/credentials.js";
import { passageFinder, passagesOf, wordsOf } from "../text/passages.js";
import type { Block } from "./blocks.js";
import { changedSpan } from "./line-diff.js";
import type { Deleted, Ledger, Quotes } from "./types.js";

/** The file behind a block. A block may show only part of it. */
export interface Origin {
  path: string;
  /** All that the file holds now. */
  text: string;
  /** What must leave the request once it is taken out of the file. Credentials always must. */
  sensitive: "nothing" | "deletions" | "everything";
  /** The part of a block's text that is the file's own, without tags or markers. */
  content(blockText: string): string;
}

/** What the ledger needs to know of the files behind a prompt. */
export interface Origins {
  originOf(block: Block): Origin | undefined;
  /** A quoted file's text: empty if the file is gone, and undefined if it cannot be read just now. */
  textOf(path: string): string | undefined;
  /** Whether a block's file could not be opened just now, so that the block keeps its last text. */
  isUnreadable(block: Block): boolean;
  /** Whether the block with this id may no longer be sent at all. */
  isWithdrawn(id: string): boolean;
}

const MAX_SWAPPED_WORDS = 2;
/** A long number may be a code. These words are what people type over text that they want gone. */
const NO_CORRECTION = { from: /\d{4}/, to: /\b(removed|deleted|redacted|hidden|private|secret|something|x+)\b/ };
/** Past this many changed lines, none is taken for a correction. */
const MAX_EDITS = 1000;
/** A longer passage may have been clipped in mid-word to fit a budget. */
const LONG_PASSAGE = 100;

function onlyGainedWords(before: string[], after: string[]): boolean {
  let kept = 0;
  for (const word of after) if (word === before[kept]) kept++;
  return kept === before.length;
}

/** Whether a word or two gave way to as many others, as Porto to Lisbon. */
function isCorrection(before: string[], after: string[]): boolean {
  const { removed: from, added: to } = changedSpan(before, after);
  if (from.length !== to.length || from.length > Math.min(MAX_SWAPPED_WORDS, before.length - from.length)) return false;
  return !NO_CORRECTION.from.test(from.join("")) && !NO_CORRECTION.to.test(to.join(" "));
}

/** The passages of `before` that have no successor at their place in `after`. */
export function removedPassages(before: string, after: string, corrections: boolean): string[] {
  const old = passagesOf(before);
  const parts = diffArrays(old, passagesOf(after), { maxEditLength: MAX_EDITS });
  if (!parts) return old;
  return parts.flatMap(({ value, removed }, index) => {
    if (!removed) return [];
    const added = parts[index + 1]?.added ? (parts[index + 1]?.value.map(wordsOf) ?? []) : [];
    return value.filter((passage) => {
      const words = wordsOf(passage);
      const at = added.findIndex((one) => onlyGainedWords(words, one) || (corrections && isCorrection(words, one)));
      // One new passage succeeds only one old one.
      return at < 0 || !added.splice(at, 1);
    });
  });
}

/** The part of a text from its first line that differs to its last, with the line before, which may be a label. */
function changedLines(before: string, after: string): string {
  const old = before.split("\n");
  const { line, removed } = changedSpan(old, after.split("\n"));
  return [old.slice(0, line).findLast((one) => one.trim()), ...removed].join("\n");
}

/** Tests of whether a text still holds a passage or a credential. */
function holder(text: string): { passage(passage: string): boolean; credential(value: string): boolean } {
  const finds = passageFinder(text);
  return {
    passage: (passage) => (passage.length > LONG_PASSAGE && text.includes(passage)) || finds(passage),
    credential: (value) => text.includes(value) && finds(value),
  };
}

export interface Deletions {
  /** What the model was given, and must not be given again. */
  found: Deleted;
  /** The same together with the earlier deletions, less any that are back in the prompt. */
  all(): Deleted;
  /** The new lists of the files whose quotes have changed. */
  quotes: Quotes;
}

/** Compares what a ledger has told and quoted with the files as they are now. */
export function findDeletions(ledger: Ledger, blocks: readonly Block[], files?: Origins): Deletions {
  const fresh = new Map(blocks.map(({ id, text }) => [id, text]));
  const promptText = [...fresh.values()].join("\n");
  const prompt = holder(promptText);
  const [passages, credentials] = [new Set<string>(), new Set<string>()];
  const quotes: Quotes = {};

  function loseCredentials(text: string, file: ReturnType<typeof holder>): void {
    for (const value of credentialsIn(text))
      if (!prompt.credential(value) && !file.credential(value)) credentials.add(value);
  }

  for (const [path, quoted] of Object.entries(ledger.quotes)) {
    const text = files?.textOf(path);
    if (text === undefined) continue;
    const file = holder(text);
    // Once a passage is in the prompt, its block answers for it.
    const outside = quoted.filter((passage) => !promptText.includes(passage));
    const gone = new Set(outside.filter((passage) => !text.includes(passage) && !file.passage(passage)));
    for (const passage of gone) passages.add(passage);
    loseCredentials([...gone].join("\n"), file);
    if (gone.size || outside.length < quoted.length) quotes[path] = outside.filter((passage) => !gone.has(passage));
  }

  for (const block of ledger.told.values()) {
    const now = fresh.get(block.id) ?? "";
    if (now === block.text) continue;
    const origin = files?.originOf(block);
    const file = holder(origin?.text ?? "");
    loseCredentials(changedLines(block.text, now), file);
    if (!origin) continue;
    const { path, sensitive, content } = origin;
    const removed = removedPassages(content(block.text), content(now), sensitive === "deletions").filter(
      (passage) => (sensitive !== "nothing" || credentialsIn(passage).length) && !prompt.passage(passage),
    );
    // What only fell out of the block, as when a cut moves, was sent all the same and may be deleted later.
    const unseen = new Set(removed.filter(file.passage));
    if (unseen.size) quotes[path] = [...new Set([...(quotes[path] ?? ledger.quotes[path] ?? []), ...unseen])];
    for (const passage of removed) if (sensitive !== "nothing" && !unseen.has(passage)) passages.add(passage);
  }

  return {
    found: { passages: [...passages], credentials: [...credentials] },
    all: () => ({
      passages: [...new Set([...ledger.deleted.passages.filter((one) => !prompt.passage(one)), ...passages])],
      credentials: [
        ...new Set([...ledger.deleted.credentials.filter((one) => !prompt.credential(one)), ...credentials]),
      ],
    }),
    quotes,
  };
}
