import { tokensIn } from "../parts.js";
import { type Cache, type Counted, sharedBlocks } from "./cache.js";

const MAX_CONVERSATIONS = 1000;
const MAX_BLOCKS = 60_000;
/** How many recent requests a new one is compared with by its text, where no hash links it to any. */
const NEIGHBOURS = 16;

/** A conversation's latest request. */
export interface Latest {
  conversation: number;
  line: number;
  blocks: Counted[];
  messages: Counted[];
}

export const messageBlocks = (blocks: readonly Counted[]): Counted[] => blocks.filter(({ kind }) => kind === "message");

export const headOf = (blocks: readonly Counted[]): Counted[] => blocks.filter(({ kind }) => kind !== "message");

const isReply = ({ name }: Counted): boolean => name === "assistant";

/** A log does not say which conversation a request is from, so this tells them apart by their messages. */
export class ConversationFinder {
  readonly #cache: Cache;
  /** The most recent last. */
  readonly #latest: Latest[] = [];
  /** The most recent of them to hold each message. */
  readonly #holders = new Map<number, Latest>();
  #blocks = 0;

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  /** The earlier request that shares most of these messages. Boilerplate alone, such as a trailing note, is no link. */
  continuedBy(messages: readonly Counted[]): Latest | undefined {
    const hashes = new Set(messages.map(({ hash }) => hash));
    let best: Latest | undefined;
    let bestScore = 0;
    for (const earlier of new Set(messages.flatMap(({ hash }) => this.#holders.get(hash) ?? []))) {
      const shared = earlier.messages.filter(({ hash }) => hashes.has(hash));
      const sameStart = earlier.messages[0]?.hash === messages[0]?.hash;
      if (
        !shared.length ||
        !(sameStart || (shared.length > 1 && shared.some((block) => isReply(block) && block.tokens > 10)))
      )
        continue;
      const score = tokensIn(shared) + Number(shared.length === earlier.messages.length) / 2;
      if (score >= bestScore) {
        best = earlier;
        bestScore = score;
      }
    }
    if (best || !messages.some(isReply)) return best;
    // A second request shares nothing with the first if the program rewrote its one message.
    return this.#latest
      .slice(-NEIGHBOURS)
      .findLast((earlier) => !earlier.messages.some(isReply) && this.#cache.similar(earlier.messages[0], messages[0]));
  }

  /** For the start of a conversation: the request with the same tools and system text, or else nearly the same. */
  sharingHead(blocks: readonly Counted[]): Latest | undefined {
    const head = headOf(blocks);
    const [largest] = head.filter(({ kind }) => kind === "system").sort((a, b) => b.tokens - a.tokens);
    const same = (earlier: Latest): boolean =>
      earlier.blocks.length - earlier.messages.length === head.length &&
      sharedBlocks(head, earlier.blocks) === head.length;
    const near = (earlier: Latest): boolean =>
      earlier.blocks[0]?.hash === blocks[0]?.hash &&
      earlier.blocks.some((block) => this.#cache.similar(block, largest));
    return this.#latest.findLast(same) ?? this.#latest.slice(-NEIGHBOURS).findLast(near);
  }

  #remove(gone: Latest): void {
    this.#latest.splice(this.#latest.indexOf(gone), 1);
    this.#blocks -= gone.blocks.length;
    for (const { hash } of gone.messages) if (this.#holders.get(hash) === gone) this.#holders.delete(hash);
  }

  add(latest: Latest, replaced?: Latest): void {
    if (replaced) this.#remove(replaced);
    this.#blocks += latest.blocks.length;
    while (this.#latest[0] && (this.#latest.length >= MAX_CONVERSATIONS || this.#blocks > MAX_BLOCKS))
      this.#remove(this.#latest[0]);
    this.#latest.push(latest);
    for (const { hash } of latest.messages) this.#holders.set(hash, latest);
  }
}
