import { ProemError } from "../text/notice.js";
import { isRecord } from "../text/values.js";
import { type Entry, FORMAT, type Step } from "./record.js";
import { apply, EMPTY, type SessionState } from "./state.js";
import type { Store } from "./store.js";

const MAX_CACHED = 256;

/** A session whose lock is held. */
export interface OpenSession {
  readonly key: string;
  readonly state: SessionState;
  /** Stores one step whole, or not at all. */
  commit(step: Step): Promise<void>;
}

/** Parses a stored record, and refuses one that is damaged or from a later release. */
export function parseRecord<T>(text: string, where: string): T {
  let record: unknown;
  try {
    record = JSON.parse(text);
  } catch {
    record = undefined;
  }
  if (isRecord(record) && record.v === FORMAT) return record as T;
  if (isRecord(record) && typeof record.v === "number" && record.v > FORMAT) {
    throw new ProemError(
      "newer-format",
      `${where} has format ${record.v}, from a newer Proem. Upgrade Proem to open it.`,
    );
  }
  throw damaged(where);
}

const damaged = (where: string): ProemError =>
  new ProemError(
    "damaged",
    `${where} is damaged, and was left as it is. Restore it from a backup, or use another session.`,
  );

export const stamped = (step: Step): Entry => ({ v: FORMAT, at: Date.now(), ...step });

/** One agent's sessions. It remembers where it had read to, so a turn costs no more as its session grows old. */
export class Sessions {
  readonly store: Store;
  readonly #prefix: string;
  readonly #cache = new Map<string, { state: SessionState; cursor: number; count: number }>();

  constructor(store: Store, agentId: string) {
    this.store = store;
    this.#prefix = `session:${encodeURIComponent(agentId)}:`;
  }

  #where(key: string, index: number): string {
    return `Record ${index + 1} of session "${key}" in ${this.store.describe(this.#prefix + key)}`;
  }

  /** The session as it stands. It takes no lock and creates nothing. */
  async read(key: string): Promise<SessionState> {
    let { state, cursor, count } = this.#cache.get(key) ?? { state: EMPTY, cursor: 0, count: 0 };
    const next = await this.store.read(this.#prefix + key, cursor);
    this.#cache.delete(key);
    if (next.cursor < cursor) return this.read(key);
    for (const record of next.records) {
      const where = this.#where(key, count++);
      const entry = parseRecord<Entry>(record, where);
      try {
        state = apply(state, entry);
      } catch {
        throw damaged(where);
      }
    }
    this.#cache.set(key, { state, cursor: next.cursor, count });
    if (this.#cache.size > MAX_CACHED) this.#cache.delete(this.#cache.keys().next().value ?? "");
    return state;
  }

  /** Every entry of a session, for reports. */
  async entries(key: string): Promise<Entry[]> {
    const { records } = await this.store.read(this.#prefix + key, 0);
    return records.map((record, index) => parseRecord<Entry>(record, this.#where(key, index)));
  }

  /** The most recently used first. */
  async list(): Promise<{ key: string; updatedAt: number }[]> {
    const found = await this.store.list(this.#prefix);
    return found.map(({ key, updatedAt }) => ({ key: key.slice(this.#prefix.length), updatedAt }));
  }

  /** Runs `work` as the session's only writer. */
  open<T>(key: string, work: (session: OpenSession) => Promise<T>, signal?: AbortSignal): Promise<T> {
    return this.store.lock(
      this.#prefix + key,
      async (lease) => {
        const session = {
          key,
          state: await this.read(key),
          async commit(step: Step): Promise<void> {
            const record = JSON.stringify(stamped(step));
            await lease.append(record);
            // Going through the stored form makes this process send what a restarted one would.
            session.state = apply(session.state, JSON.parse(record));
          },
        };
        return work(session);
      },
      signal,
    );
  }
}
