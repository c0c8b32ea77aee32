import { sha256 } from "../../disk/hash.js";
import type { TokenCounter } from "../../text/tokens.js";

/** A map that forgets what has gone unused for longest, once its weight passes a limit. */
export class Recent<Value> {
  readonly #limit: number;
  #young = new Map<string, Value>();
  #old = new Map<string, Value>();
  #weight = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  get(key: string): Value | undefined {
    return this.#young.get(key) ?? this.#old.get(key);
  }

  set(key: string, value: Value, weight = 1): void {
    if (this.#young.has(key)) return;
    this.#young.set(key, value);
    this.#weight += weight;
    if (this.#weight > this.#limit / 2) [this.#old, this.#young, this.#weight] = [this.#young, new Map(), 0];
  }
}

/** No token spans one of these places, so the pieces' counts add up to the whole text's. */
const PARAGRAPHS = /(?<=\n\n)(?=[^\s/])/;
/** Splitting a longer run at once would take too much memory. Each cut may add a token. */
const MAX_RUN = 200_000;

/** Counts each paragraph once, since a log repeats nearly all of its text on every line. */
export function rememberingCounter(count: TokenCounter): TokenCounter {
  const known = new Recent<number>(100_000);
  function countParagraph(text: string): number {
    if (text.length < 40) return count(text);
    const key = sha256(text);
    let tokens = known.get(key);
    if (tokens === undefined) {
      tokens = 0;
      for (let at = 0; at < text.length; at += MAX_RUN) tokens += count(text.slice(at, at + MAX_RUN));
    }
    known.set(key, tokens);
    return tokens;
  }
  return (text) => text.split(PARAGRAPHS).reduce((sum, paragraph) => sum + countParagraph(paragraph), 0);
}

/** A copy. V8 would otherwise keep the whole line that the text was cut from. */
export const detached = (text: string): string => Buffer.from(text).toString();
