import type { DocumentStore } from "../store/store.js";
import { parseJson } from "../text/json.js";

const FORMAT = 1;
const PREFIX = "proxy-";
const LIFE_MS = 86_400_000;
const SWEEP_MS = 600_000;

/** A document that is damaged, old or of another format counts as absent, which costs only a miss. */
export function valueIn<T>(text: string | undefined): T | undefined {
  const stored = parseJson(text ?? "null") as { v: number; at: number; value: T } | null | undefined;
  return stored?.v === FORMAT && Math.abs(Date.now() - stored.at) < LIFE_MS ? stored.value : undefined;
}

/** The proxy's part of a store, which is bounded in age and in size. */
export class Documents {
  readonly #store: DocumentStore;
  readonly #maxBytes: number;
  readonly #onError: (error: unknown) => void;
  #sweptAt = 0;
  #written = 0;

  constructor(store: DocumentStore, maxBytes: number, onError: (error: unknown) => void) {
    [this.#store, this.#maxBytes, this.#onError] = [store, maxBytes, onError];
  }

  text(key: string): Promise<string | undefined> {
    return this.#store.get(PREFIX + key);
  }

  /** Runs `work` as a key's only writer. `put` gives the text that it stored. */
  lock<T>(key: string, work: (put: (value: unknown) => Promise<string>) => Promise<T>): Promise<T> {
    return this.#store.lock(PREFIX + key, (lease) =>
      work(async (value) => {
        const text = JSON.stringify({ v: FORMAT, at: Date.now(), value });
        this.#written += text.length;
        await lease.put(text);
        return text;
      }),
    );
  }

  /** Deletes old state, if it is time to. Nothing waits for that. */
  sweep(): void {
    const now = Date.now();
    if (Math.abs(now - this.#sweptAt) < SWEEP_MS && this.#written < this.#maxBytes / 4) return;
    [this.#sweptAt, this.#written] = [now, 0];
    this.#store.expire?.(PREFIX, { before: now - LIFE_MS, maxBytes: this.#maxBytes }).catch(this.#onError);
  }
}
