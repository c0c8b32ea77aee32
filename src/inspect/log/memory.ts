// Node lets its heap grow to several times what is live, so all that is kept from line to line is small or off the heap.
import { sha256 } from "../../disk/hash.js";
import type { TokenCounter } from "../../tokens/count.js";

const MAX_ENTRIES = 60_000;

/** 52 bits of a hash. */
export const fingerprint = (text: string): number => Number.parseInt(sha256(text).slice(0, 13), 16);

/** A map of bounded size, which forgets what has not been set for longest. */
export class Recent<Value> {
  #young = new Map<number, Value>();
  #old = new Map<number, Value>();

  get(key: number): Value | undefined {
    return this.#young.get(key) ?? this.#old.get(key);
  }

  set(key: number, value: Value): void {
    if (this.#young.set(key, value).size > MAX_ENTRIES / 2) [this.#old, this.#young] = [this.#young, new Map()];
  }
}

/** Texts in a buffer of fixed size, where the newest overwrite the oldest. */
export class TextRing {
  readonly #bytes: Buffer;
  /** Positions count every byte that was ever written. */
  readonly #places = new Recent<{ at: number; length: number }>();
  #end = 0;

  constructor(size: number) {
    this.#bytes = Buffer.alloc(size);
  }

  keep(key: number, text: string): void {
    const size = this.#bytes.length;
    let place = this.#places.get(key);
    // A text that is still in use is written again before the ring comes round to it.
    if (!place || this.#end - place.at > size / 2) {
      const length = Buffer.byteLength(text);
      if (length > size / 2) return;
      if ((this.#end % size) + length > size) this.#end += size - (this.#end % size);
      place = { at: this.#end, length };
      this.#end += this.#bytes.write(text, this.#end % size);
    }
    this.#places.set(key, place);
  }

  get(key: number): string | undefined {
    const place = this.#places.get(key);
    if (!place || this.#end - place.at > this.#bytes.length) return undefined;
    const start = place.at % this.#bytes.length;
    return this.#bytes.toString("utf8", start, start + place.length);
  }
}

/** No token spans the start of such a line, so the counts of pieces that are cut there add up to the whole text's. */
const LINE_START = /\n(?=[^\s/])/;
const PIECE_CHARS = 2000;
/** A longer run with no such line is cut anyway, which may add a token. */
const MAX_PIECE_CHARS = 200_000;

/** Counts each piece of text once, since a log repeats nearly all of its text on every line. */
export function rememberingCounter(count: TokenCounter): (text: string, key?: number) => number {
  const known = new Recent<number>();
  function remembered(key: number, work: () => number): number {
    const tokens = known.get(key) ?? work();
    known.set(key, tokens);
    return tokens;
  }
  function inPieces(text: string): number {
    let tokens = 0;
    for (let at = 0; at < text.length; ) {
      const found = text.slice(at + PIECE_CHARS, at + MAX_PIECE_CHARS).search(LINE_START);
      const piece = text.slice(at, at + (found < 0 ? MAX_PIECE_CHARS : PIECE_CHARS + found + 1));
      tokens += remembered(fingerprint(piece), () => count(piece));
      at += piece.length;
    }
    return tokens;
  }
  return (text, key = fingerprint(text)) => remembered(key, () => (text.length > PIECE_CHARS ? inPieces : count)(text));
}
