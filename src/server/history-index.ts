import { FORMAT } from "../session/record.js";
import { parseRecord } from "../session/sessions.js";
import type { Store } from "../session/store.js";

const MAX_HOLDERS = 16;

/** A session that has held some history. */
export interface Holder {
  session: string;
  /** The hash of the system messages and extra context on that turn. */
  told: string;
  trace: string;
}

interface Listing {
  v: typeof FORMAT;
  /** The latest first. */
  holders: Holder[];
  /** A holder unlike the rest was dropped, so those that remain may all belong to other conversations. */
  crowded?: boolean;
}

/** Finds a conversation that has no name by its history's hash. It is kept in the store, so every replica shares it. */
export class HistoryIndex {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  async #read(key: string): Promise<Listing> {
    const text = await this.#store.get(key);
    return text === undefined
      ? { v: FORMAT, holders: [] }
      : parseRecord(text, `${key} in ${this.#store.describe(key)}`);
  }

  /**
   * The sessions that this history may go on in. Conversations can read alike and yet differ in their system messages
   * or tool results. Where nothing tells which of those is meant, none of them is given.
   */
  async holders(hash: string, told: string): Promise<Holder[] | "ambiguous"> {
    const { holders, crowded } = await this.#read(`history:${hash}`);
    const toldAlike = holders.filter((holder) => holder.told === told);
    const likely = toldAlike.length ? toldAlike : holders;
    return crowded || likely.some(({ trace }) => trace !== likely[0]?.trace) ? "ambiguous" : likely;
  }

  add(hash: string, holder: Holder): Promise<void> {
    const key = `history:${hash}`;
    return this.#store.lock(key, async (lease) => {
      const listing = await this.#read(key);
      listing.holders.unshift(holder);
      const [dropped] = listing.holders.splice(MAX_HOLDERS);
      if (dropped && !listing.holders.some(({ trace }) => trace === dropped.trace)) listing.crowded = true;
      await lease.put(JSON.stringify(listing));
    });
  }
}
