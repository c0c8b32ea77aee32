import { sha256 } from "../disk/hash.js";
import type { Block } from "../ledger/blocks.js";
import type { Head } from "../ledger/types.js";
import type { Store } from "../store/store.js";
import { FORMAT } from "./format.js";

const MAX_CACHED = 32;

/** A head as an entry stores it. */
export interface StoredHead {
  /** The hash of what many sessions share. */
  blob: string;
  /** The blocks that are one session's own, each with its position. They are deleted with the session. */
  personal: [number, Block][];
  /** Set where the tools are that session's own too. */
  tools?: Head["tools"];
}

/** Stores each head once, by its hash. A head is most of a short session, and most sessions have the same one. */
export class Heads {
  readonly #store: Store;
  readonly #cache = new Map<string, Head>();

  constructor(store: Store) {
    this.#store = store;
  }

  async save(head: Head, personalTools = false): Promise<StoredHead> {
    const text = JSON.stringify({
      v: FORMAT,
      head: {
        ...head,
        tools: personalTools ? [] : head.tools,
        blocks: head.blocks.filter(({ personal }) => !personal),
      },
    });
    const blob = sha256(text);
    const key = `blob:${blob}`;
    // The store is asked each time, since the blob may have been deleted or damaged since it was last seen.
    if ((await this.#store.get(key)) !== text) await this.#store.lock(key, (lease) => lease.put(text));
    return {
      blob,
      personal: [...head.blocks.entries()].filter(([, { personal }]) => personal),
      tools: personalTools ? head.tools : undefined,
    };
  }

  async #shared(blob: string): Promise<Head | undefined> {
    const text = await this.#store.get(`blob:${blob}`);
    if (text === undefined || sha256(text) !== blob) return undefined;
    if (this.#cache.size >= MAX_CACHED) this.#cache.clear();
    const { head } = JSON.parse(text);
    this.#cache.set(blob, head);
    return head;
  }

  /** It gives nothing where the blob is missing or damaged. */
  async load({ blob, personal, tools }: StoredHead): Promise<Head | undefined> {
    const head = this.#cache.get(blob) ?? (await this.#shared(blob));
    return (
      head && {
        ...head,
        tools: tools ?? head.tools,
        blocks: personal.reduce((all, [at, block]) => all.toSpliced(at, 0, block), head.blocks),
      }
    );
  }
}
