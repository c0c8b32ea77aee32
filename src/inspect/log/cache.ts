import type { TokenCounter } from "../../tokens/count.js";
import { MARK_LOOKBACK } from "../../wire/marks.js";
import { tokensIn } from "../parts.js";
import { fingerprint, Recent, rememberingCounter, TextRing } from "./memory.js";
import type { LogBlock, LogRequest } from "./request.js";

const RING_BYTES = 16 * 1024 * 1024;

export interface Counted extends Omit<LogBlock, "text"> {
  hash: number;
  tokens: number;
}

export function sharedStart(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a.charCodeAt(length) === b.charCodeAt(length)) length++;
  return length;
}

export function sharedEnd(a: string, b: string, start: number): number {
  const most = Math.min(a.length, b.length) - start;
  let length = 0;
  while (length < most && a.charCodeAt(a.length - 1 - length) === b.charCodeAt(b.length - 1 - length)) length++;
  return length;
}

/** The number of blocks that two requests begin with alike. */
export function sharedBlocks(a: readonly Counted[], b: readonly Counted[]): number {
  let same = 0;
  while (same < a.length && a[same]?.hash === b[same]?.hash) same++;
  return same;
}

/** What a provider's cache would do with a run of requests. A log has no clock, so nothing expires. */
export class Cache {
  readonly #count: ReturnType<typeof rememberingCounter>;
  /** Apart, so that long histories cannot push out the system text, where most breaks lie. */
  readonly #heads = new TextRing(RING_BYTES);
  readonly #messages = new TextRing(RING_BYTES);
  readonly #marked = new Recent<true>();

  constructor(count: TokenCounter) {
    this.#count = rememberingCounter(count);
  }

  /** Blocks as hashes and sizes, which are cheap to keep. Their texts are kept apart, for as long as there is room. */
  take({ blocks }: LogRequest): Counted[] {
    return blocks.map(({ kind, name, message, marked, text }) => {
      const hash = fingerprint(text);
      (kind === "message" ? this.#messages : this.#heads).keep(hash, text);
      const tokens = kind === "model" || kind === "setting" ? 0 : this.#count(text, hash);
      return { kind, name, message, marked, hash, tokens };
    });
  }

  textOf(block: Counted | undefined): string | undefined {
    return block && (block.kind === "message" ? this.#messages : this.#heads).get(block.hash);
  }

  /** Whether one block is an edit of another: they start and end alike for half of the shorter. */
  similar(a: Counted | undefined, b: Counted | undefined): boolean {
    if (a?.name !== b?.name) return false;
    const before = this.textOf(a);
    const after = this.textOf(b);
    if (before === undefined || after === undefined) return false;
    const start = sharedStart(before, after);
    const label = a?.kind === "message" ? a.name.length + 2 : 0;
    return 2 * (start + sharedEnd(before, after, start) - label) >= Math.min(before.length, after.length) - label;
  }

  /** The tokens read from a cache that ends only at marks. The request's own marks are then stored. */
  readMarked(blocks: readonly Counted[]): number {
    let key = 0;
    let reach = 0;
    let hit = 0;
    const keys = blocks.map(({ hash }) => {
      key = fingerprint(`${key} ${hash}`);
      return key;
    });
    for (let index = blocks.length - 1; index >= 0 && !hit; index--) {
      if (blocks[index]?.marked) reach = MARK_LOOKBACK + 1;
      if (reach > 0 && this.#marked.get(keys[index] ?? 0)) hit = index + 1;
      if (blocks[index]?.kind !== "setting") reach--;
    }
    for (const [index, { marked }] of blocks.entries()) if (marked) this.#marked.set(keys[index] ?? 0, true);
    return tokensIn(blocks.slice(0, hit));
  }

  /** The tokens read from a cache that keeps any prefix of an earlier request. */
  readPrefix(earlier: readonly Counted[], blocks: readonly Counted[]): number {
    const same = sharedBlocks(earlier, blocks);
    const [before = "", after = ""] = [this.textOf(earlier[same]), this.textOf(blocks[same])];
    const partial = this.#count(after.slice(0, sharedStart(after, before)));
    return tokensIn(blocks.slice(0, same)) + Math.min(partial, blocks[same]?.tokens ?? 0);
  }
}
