import { sha256 } from "../disk/hash.js";
import { parseRecord } from "../disk/record.js";
import type { Store } from "../store/store.js";
import { readerOf } from "../workspace/audiences.js";
import type { TurnFacts } from "./facts.js";
import { FORMAT } from "./format.js";
import type { Sessions } from "./sessions.js";

const MAX_HOLDERS = 16;

/** How the index's keys begin. A user's have a start of their own, by which they can all be deleted. */
export const historyPrefix = (userHash?: string): string => (userHash ? `history:${userHash}:` : "history:");

/** A session that has held some history. */
interface Holder {
  session: string;
  /** The hash of the system messages and extra context on that turn. */
  told: string;
  trace: string;
  /** Its workspace's suffix. Release 0.1.0 stored none. */
  workspace?: string;
}

interface HolderList {
  v: number;
  /** The latest first. */
  holders: Holder[];
  /** A holder unlike the rest was dropped, so those that remain may all belong to other conversations. */
  crowded?: boolean;
}

/** Finds a conversation that has no name by its history's hash. It is kept in the store, so every replica shares it. */
export class HistoryIndex {
  readonly #store: Store;
  readonly #prefix: string;
  readonly #scope: string;
  readonly #told: string;
  readonly #workspace: string;

  /** Whether an id says whose the conversation is. */
  readonly #identified: boolean;

  constructor({ store, users }: Sessions, agentId: string, facts: TurnFacts, account?: string) {
    const { channel, group, senderId, senderName, instructions, extraContext, context, user } = facts;
    const reader = readerOf(facts);
    const person = [account, senderId ?? senderName];
    // The owner is one person on every channel, and a group has one history whoever speaks.
    const whose = { owner: person, guest: [channel, person], user: [], group: [channel, group?.id ?? [group, person]] };
    this.#store = store;
    this.#workspace = users.suffix;
    this.#prefix = historyPrefix(user && users.hashOf(user.id));
    this.#scope = JSON.stringify([agentId, reader, whose[reader]]);
    this.#told = sha256(JSON.stringify([instructions, extraContext, ...(context ? [context] : [])]));
    this.#identified = (reader === "group" ? group?.id : (user ?? account ?? senderId)) !== undefined;
  }

  #keyOf(hash: string): string {
    return this.#prefix + sha256(this.#scope + hash);
  }

  async #read(key: string): Promise<HolderList> {
    const text = await this.#store.get(key);
    return text === undefined
      ? { v: FORMAT, holders: [] }
      : parseRecord(text, `${key} in ${this.#store.describe(key)}`, FORMAT);
  }

  /**
   * The sessions that this history may go on in. Conversations can read alike and yet differ in their system messages
   * or tool results. Where nothing tells which of those is meant, none of them is given.
   */
  async holders(hash: string): Promise<string[]> {
    const { holders: all, crowded } = await this.#read(this.#keyOf(hash));
    const holders = all.filter(({ workspace }) => !workspace || workspace === this.#workspace);
    const toldAlike = holders.filter((holder) => holder.told === this.#told);
    // With no id, anyone can send this history, so it must not lead to system messages other than their own.
    const likely = toldAlike.length || !this.#identified ? toldAlike : holders;
    return crowded || likely.some(({ trace }) => trace !== likely[0]?.trace)
      ? []
      : likely.map(({ session }) => session);
  }

  add(hash: string, session: string, trace: string): Promise<void> {
    const key = this.#keyOf(hash);
    return this.#store.lock(key, async (lease) => {
      const listing = await this.#read(key);
      listing.holders.unshift({ session, told: this.#told, trace, workspace: this.#workspace || undefined });
      const [dropped] = listing.holders.splice(MAX_HOLDERS);
      if (dropped && !listing.holders.some((holder) => holder.trace === dropped.trace)) listing.crowded = true;
      await lease.put(JSON.stringify({ ...listing, v: FORMAT }));
    });
  }
}
