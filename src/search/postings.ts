import { distance } from "fastest-levenshtein";
import { terms } from "./terms.js";

/** BM25's usual constants: how soon a repeated word stops counting, and how much a passage's length counts. */
const [K, B] = [1.2, 0.75];
const MAX_QUERY_TERMS = 64;
/** Terse notes seldom have these, so their rarity alone would make them look telling. */
const FILLERS = new Set(
  "a about an and are as at be did do does for from had has have how i in is it me my of on or our that the this to was we were what when where which who why with you your".split(
    " ",
  ),
);

/** How well a word in the notes stands for a word in the query, from 0 to 1. */
function likeness(asked: string, found: string): number {
  if (asked.charCodeAt(0) !== found.charCodeAt(0)) return 0;
  if (asked === found) return 1;
  // In scripts without spaces, one character is the start of every pair that it begins.
  const mayExtend = asked > "\u0e00" ? asked.length === 1 : asked.length > 2;
  if (mayExtend && found.startsWith(asked)) return 0.3 + (0.4 * asked.length) / found.length;
  const slips = asked.length < 5 ? 0 : Math.min(2, Math.round(asked.length / 5));
  if (!slips || Math.abs(asked.length - found.length) > slips) return 0;
  return distance(asked, found) <= slips && !/\d/.test(asked) ? 0.4 : 0;
}

/** All lists end to end. Each word's ids run up to its entry in `ends`. */
export interface Packed {
  words: string;
  ends: Uint32Array;
  ids: Uint32Array;
  lengths: Uint32Array;
}

const NONE = new Uint32Array();

/**
 * For each word, the id of a passage for each time that it occurs. Stored lists are used as they lie, so that a
 * one-shot run opens the index in a small part of the time that a search library takes to load one.
 */
export class Postings {
  /** The number of words in each passage, by id. A removed passage has none, and stays in the lists. */
  readonly lengths: number[];
  readonly #packed: Packed;
  readonly #packedWords: string[];
  readonly #added = new Map<string, number[]>();

  constructor(packed: Packed = { words: "", ends: NONE, ids: NONE, lengths: NONE }) {
    this.#packed = packed;
    this.#packedWords = packed.words ? packed.words.split("\n") : [];
    this.lengths = Array.from(packed.lengths);
  }

  add(text: string): void {
    const words = terms(text);
    const id = this.lengths.push(words.length) - 1;
    for (const word of words) if (!this.#added.get(word)?.push(id)) this.#added.set(word, [id]);
  }

  remove(firstId: number, count: number): void {
    this.lengths.fill(0, firstId, firstId + count);
  }

  /** Visits the lists of the words to which `weigh` gives any weight. A word may have a stored and an added one. */
  #visit(weigh: (word: string) => number, visit: (word: string, ids: ArrayLike<number>, weight: number) => void): void {
    const { ends, ids } = this.#packed;
    this.#packedWords.forEach((word, index) => {
      const weight = weigh(word);
      if (weight) visit(word, ids.subarray(ends[index - 1] ?? 0, ends[index]), weight);
    });
    this.#added.forEach((list, word) => {
      const weight = weigh(word);
      if (weight) visit(word, list, weight);
    });
  }

  pack(): Packed {
    const lists = new Map<string, number[]>();
    this.#visit(
      () => 1,
      (word, ids) => {
        const live = Array.from(ids).filter((id) => this.lengths[id]);
        if (live.length) lists.set(word, lists.get(word)?.concat(live) ?? live);
      },
    );
    const all: number[] = [];
    const ends = Uint32Array.from(lists.values(), (list) => {
      for (const id of list) all.push(id);
      return all.length;
    });
    return {
      words: [...lists.keys()].join("\n"),
      ends,
      ids: new Uint32Array(all),
      lengths: new Uint32Array(this.lengths),
    };
  }

  /** How strongly each passage has a word. Its forms count as one, so that a rare misspelling cannot outrank it. */
  #strengths(asked: string, averageLength: number): Float64Array {
    const { lengths } = this;
    const strengths = new Float64Array(lengths.length);
    this.#visit(
      (word) => likeness(asked, word),
      (_, ids, weight) => {
        for (let [at, count] = [0, 1]; at < ids.length; at++, count++) {
          const id = ids[at] as number;
          if (id === ids[at + 1]) continue;
          const length = lengths[id] as number;
          const strength = (weight * count) / (count + K * (1 - B + (B * length) / averageLength));
          if (length && strength > (strengths[id] as number)) strengths[id] = strength;
          count = 0;
        }
      },
    );
    return strengths;
  }

  /** The ids and scores of the passages that match, best first, and the latest first among equals. */
  *rank(query: string): Generator<[number, number]> {
    const live = this.lengths.filter(Boolean);
    const averageLength = live.reduce((sum, length) => sum + length, 0) / live.length;
    const all = [...new Set(terms(query))];
    const telling = all.filter((word) => !FILLERS.has(word));
    const scores = new Float64Array(this.lengths.length);
    for (const asked of (telling.length ? telling : all).slice(0, MAX_QUERY_TERMS)) {
      const strengths = this.#strengths(asked, averageLength);
      const found = strengths.reduce((count, strength) => count + Math.sign(strength), 0);
      const rarity = Math.log(1 + (live.length - found + 0.5) / (found + 0.5));
      strengths.forEach((strength, id) => {
        scores[id] = (scores[id] as number) + rarity * strength;
      });
    }
    // Sorting bare numbers is quick, and only the first few ids are ever looked up.
    for (const score of scores.slice().sort().reverse()) {
      if (!score) return;
      const id = scores.lastIndexOf(score);
      scores[id] = 0;
      yield [id, score];
    }
  }
}
