import { LRUCache } from "lru-cache";
import { proseChars } from "../wire/messages.js";
import type { Wire } from "../wire/wire.js";
import { type Documents, valueIn } from "./documents.js";
import type { ProxyHead } from "./head.js";
import { toldBy } from "./head.js";

const MAX_HEADS = 4;
const MAX_REMEMBERED_CHARS = 2 * 1024 * 1024;
/** System text that is in use is written again this often, so that it does not expire before its conversation. */
const REWRITE_MS = 3_600_000;

/** A change that an upstream has refused. */
export type Refusable = "system notes" | "cache settings" | "notes";

export interface Conversation {
  /** The latest first. */
  heads: ProxyHead[];
  refused: Refusable[];
  /** Some request of it has had another prefix than the client gave. */
  altered?: boolean;
  /** How many of its last requests in a row could not extend the one before. */
  breaks: number;
  /** It has gone back to an earlier head, so those are worth keeping warm. */
  alternates?: boolean;
}

/** Where some system messages are stored, and since when. */
interface SystemRef {
  key: string;
  at: number;
}

/** The system messages are large and seldom change, so they are a document of their own. */
type Stored = Omit<Conversation, "heads"> & { heads: (Omit<ProxyHead, "system" | "told"> & { system: SystemRef })[] };

export class Conversations {
  readonly #documents: Documents;
  readonly #refs = new WeakMap<ProxyHead["system"], SystemRef>();
  /** What was last read or written. It serves only while the store still has that very text. */
  readonly #remembered = new LRUCache<string, { text: string; value: Conversation }>({
    maxSize: MAX_REMEMBERED_CHARS,
    sizeCalculation: ({ text, value }) =>
      value.heads.reduce((sum, { system, told = "" }) => sum + told.length + proseChars(system), 3 * text.length),
  });

  constructor(documents: Documents) {
    this.#documents = documents;
  }

  async get(id: string, wire: Wire): Promise<Conversation | undefined> {
    const text = await this.#documents.text(id);
    const known = this.#remembered.get(id);
    if (known && known.text === text) return known.value;
    const stored = valueIn<Stored>(text);
    if (!text || !stored) return undefined;
    const heads: ProxyHead[] = [];
    for (const { system: ref, ...head } of stored.heads) {
      const system = valueIn<ProxyHead["system"]>(await this.#documents.text(ref.key));
      if (!system) continue;
      this.#refs.set(system, ref);
      heads.push({ ...head, system, told: toldBy(wire, system, head.notes) });
    }
    const value = { ...stored, heads };
    this.#remembered.set(id, { text, value });
    return value;
  }

  async #save(system: ProxyHead["system"]): Promise<SystemRef> {
    const known = this.#refs.get(system);
    if (known && Math.abs(Date.now() - known.at) < REWRITE_MS) return known;
    const ref = { key: known?.key ?? crypto.randomUUID(), at: Date.now() };
    await this.#documents.lock(ref.key, (put) => put(system));
    this.#refs.set(system, ref);
    return ref;
  }

  /** Changes a conversation as it stands now, since a renewal or another request may have come meanwhile. */
  update(id: string, wire: Wire, change: (stored?: Conversation) => Conversation | undefined): Promise<void> {
    return this.#documents.lock(id, async (put) => {
      const next = change(await this.get(id, wire));
      if (!next) return;
      const value = { ...next, heads: next.heads.slice(0, MAX_HEADS) };
      const heads: Stored["heads"] = [];
      for (const { system, told: _, ...head } of value.heads) heads.push({ ...head, system: await this.#save(system) });
      this.#remembered.set(id, { text: await put({ ...value, heads }), value });
    });
  }
}
