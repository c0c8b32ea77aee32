import { WORD } from "../text/passages.js";
import type { Deleted } from "./types.js";

const MARK = "[deleted]";
/** A shorter word, such as "none", is known as a passage only where it is a line of its own. */
const DISTINCT_CHARS = 12;
const LABEL = /^[^:]{1,40}:\W+(?=\S+ \S+ \S)/;

/** The deleted texts as a tree of words, so that thousands are found in one pass, whatever their markup. */
interface WordTree {
  next?: Map<string, WordTree>;
  /** Set where a deleted text ends. It has the signs that stood before and after its words. */
  ends?: { lead: string; trail: string; ownLine: boolean };
}

type Word = { key: string; start: number; end: number };

const wordsIn = (text: string): Word[] =>
  [...text.matchAll(WORD)].map(({ 0: word, index }) => ({
    key: word.toLowerCase(),
    start: index,
    end: index + word.length,
  }));

function plant(root: WordTree, text: string, isPassage: boolean): void {
  const words = wordsIn(text);
  let node = root;
  for (const { key } of words) {
    node.next ??= new Map();
    node = node.next.get(key) ?? (node.next.set(key, {}).get(key) as WordTree);
  }
  const ownLine = isPassage && words.length === 1 && text.length < DISTINCT_CHARS;
  node.ends = { lead: text.slice(0, words[0]?.start), trail: text.slice(words.at(-1)?.end), ownLine };
}

function treeOf({ passages, credentials }: Deleted): WordTree {
  const root: WordTree = {};
  // A reply repeats "Health: Ann is ill" without its label.
  for (const passage of passages) for (const text of [passage, passage.replace(LABEL, "")]) plant(root, text, true);
  for (const value of credentials) plant(root, value, false);
  return root;
}

const isOwnLine = (text: string, start: number, end: number): boolean =>
  /(^|\n)[\s#>*-]*$/.test(text.slice(Math.max(0, start - 9), start)) && /^[.*]*(\n|$)/.test(text.slice(end, end + 4));

/** The longest deleted text that begins at word number `first`. */
function matchAt(
  root: WordTree,
  text: string,
  words: Word[],
  first: number,
): { start: number; end: number } | undefined {
  const start = words[first]?.start ?? 0;
  let found: ReturnType<typeof matchAt>;
  let node: WordTree | undefined = root;
  for (let at = first; node && at < words.length; at++) {
    const { key, end } = words[at] as Word;
    node = node.next?.get(key);
    if (!node?.ends || (node.ends.ownLine && !isOwnLine(text, start, end))) continue;
    const { lead, trail } = node.ends;
    found = {
      start: start - (text.endsWith(lead, start) ? lead.length : 0),
      end: end + (text.startsWith(trail, end) ? trail.length : 0),
    };
  }
  return found;
}

export const isNothing = ({ passages, credentials }: Deleted): boolean => !passages.length && !credentials.length;

function withoutDeleted(root: WordTree, text: string): string {
  const words = wordsIn(text);
  let [kept, done] = ["", 0];
  for (const [index, { start }] of words.entries()) {
    const found = start >= done && matchAt(root, text, words, index);
    if (found) [kept, done] = [kept + text.slice(done, found.start) + MARK, found.end];
  }
  return kept + text.slice(done);
}

/** Every request repeats the history, so each text is searched only once. */
const known = new WeakMap<Deleted, { root: WordTree; results: Map<string, string> }>();

/** A text with a mark in place of all that was deleted. */
export function redact(text: string, deleted: Deleted): string {
  if (isNothing(deleted)) return text;
  const memo = known.get(deleted) ?? { root: treeOf(deleted), results: new Map<string, string>() };
  const result = memo.results.get(text) ?? withoutDeleted(memo.root, text);
  known.set(deleted, memo);
  memo.results.set(text, result);
  return result;
}
