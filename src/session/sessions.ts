import type { Block } from "../prompt/blocks.js";
import { parseJson } from "../text/json.js";
import { ProemError } from "../text/notice.js";
import { isRecord } from "../text/values.js";
import { type Entry, FORMAT, type Step } from "./record.js";
import { apply, EMPTY, type SessionState } from "./state.js";
import type { Store } from "./store.js";

const MAX_CACHED = 256;
/** A new process reads no more than about this much of a log, however old the session is. */
const CHECKPOINT_CHARS = 1_000_000;

/** How far a log has been read, and what it added up to. `unsaved` counts the characters since the last checkpoint. */
interface Reading {
  state: SessionState;
  cursor: number;
  count: number;
  unsaved: number;
}

const UNREAD: Reading = { state: EMPTY, cursor: 0, count: 0, unsaved: 0 };

const toCheckpoint = ({ state, cursor, count }: Reading): string =>
  JSON.stringify({ v: FORMAT, cursor, count, state: { ...state, told: [...state.told] } });

/** A checkpoint only saves time, so one that cannot be used is passed over. */
function fromCheckpoint(text = ""): Reading {
  const saved = parseJson(text) as (Reading & { v: unknown; state?: { told?: [string, Block][] } }) | undefined;
  if (saved?.v !== FORMAT || !Array.isArray(saved.state?.told)) return UNREAD;
  return { ...saved, state: { ...EMPTY, ...saved.state, told: new Map(saved.state.told) }, unsaved: 0 };
}

/** A session whose lock is held. */
export interface OpenSession {
  readonly key: string;
  readonly state: SessionState;
  /** Stores one step whole, or not at all. */
  commit(step: Step): Promise<void>;
}

/** Parses a stored record, and refuses one that is damaged or from a later release. */
export function parseRecord<T>(text: string, where: string): T {
  const record = parseJson(text);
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

function applyRecord(state: SessionState, record: string, where: () => string): SessionState {
  const entry = parseJson(record) as Entry | undefined;
  try {
    const items = [...(entry?.items ?? []), ...(entry?.reply ?? [])];
    const whole = items.every((item) => (item.kind === "message" ? item.message.content : item.kind));
    if (entry?.v === FORMAT && typeof entry.at === "number" && whole) return apply(state, entry);
  } catch {
    // Whatever made it fail, the record is reported below.
  }
  parseRecord(record, where());
  throw damaged(where());
}

export const stamped = (step: Step): Entry => ({ v: FORMAT, at: Date.now(), ...step });

/** One agent's sessions. It remembers where it had read to, so a turn costs no more as its session grows old. */
export class Sessions {
  readonly store: Store;
  readonly #prefix: string;
  readonly #cache = new Map<string, Reading>();

  constructor(store: Store, agentId: string) {
    this.store = store;
    this.#prefix = `session:${encodeURIComponent(agentId)}:`;
  }

  #where(key: string, index: number): string {
    return `Record ${index + 1} of session "${key}" in ${this.store.describe(this.#prefix + key)}`;
  }

  async #catchUp(key: string, from = this.#cache.get(key)): Promise<Reading> {
    let { state, cursor, count, unsaved } = from ?? fromCheckpoint(await this.store.get(this.#prefix + key));
    const next = await this.store.read(this.#prefix + key, cursor);
    if (next.cursor < cursor) return this.#catchUp(key, UNREAD);
    for (const record of next.records) {
      state = applyRecord(state, record, () => this.#where(key, count));
      count++;
      unsaved += record.length;
    }
    const reading = { state, cursor: next.cursor, count, unsaved };
    this.#cache.delete(key);
    this.#cache.set(key, reading);
    if (this.#cache.size > MAX_CACHED) this.#cache.delete(this.#cache.keys().next().value ?? "");
    return reading;
  }

  /** The session as it stands. It takes no lock and creates nothing. */
  async read(key: string): Promise<SessionState> {
    return (await this.#catchUp(key)).state;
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

  /** Throws if the session's next step could not be stored. */
  async checkWritable(key: string): Promise<void> {
    await this.store.check?.(this.#prefix + key);
  }

  /** Runs `work` as the session's only writer. */
  open<T>(key: string, work: (session: OpenSession) => Promise<T>, signal?: AbortSignal): Promise<T> {
    return this.store.lock(
      this.#prefix + key,
      async (lease) => {
        const reading = await this.#catchUp(key);
        if (reading.unsaved > CHECKPOINT_CHARS) {
          await lease.put(toCheckpoint(reading));
          reading.unsaved = 0;
        }
        const session = {
          key,
          state: reading.state,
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
