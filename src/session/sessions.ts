import { damaged, parseRecord } from "../disk/record.js";
import type { Block } from "../ledger/blocks.js";
import type { Lease, Store } from "../store/store.js";
import { parseJson } from "../text/json.js";
import type { Entry, Step } from "./format.js";
import { FORMAT } from "./format.js";
import type { Entry1 } from "./format-1.js";
import { upgrade } from "./format-1.js";
import type { StoredHead } from "./heads.js";
import { Heads } from "./heads.js";
import type { SessionState } from "./state.js";
import { apply, EMPTY, stamped } from "./state.js";

const MAX_CACHED = 256;
/** A new process reads no more than about this much of a log, however old the session is. */
const CHECKPOINT_CHARS = 1_000_000;
/** How long upkeep may go on once something else wants its session. */
const UPKEEP_GRACE_MS = 1500;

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

/** A checkpoint only saves time, so one that is damaged or of another format is passed over. */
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

/** One agent's sessions. It remembers where it had read to, so a turn costs no more as its session grows old. */
export class Sessions {
  readonly store: Store;
  readonly #prefix: string;
  readonly #heads: Heads;
  readonly #cache = new Map<string, Reading>();
  readonly #upkeep = new Map<string, AbortController>();

  constructor(store: Store, agentId: string) {
    this.store = store;
    this.#prefix = `session:${encodeURIComponent(agentId)}:`;
    this.#heads = new Heads(store);
  }

  /** Reads record number `index` of a log, in any format so far. It gives the entry, and the state after it. */
  async #step(key: string, index: number, record: string, before: SessionState): Promise<[Entry, SessionState]> {
    const where = `Record ${index + 1} of session "${key}" in ${this.store.describe(this.#prefix + key)}`;
    const stored = parseRecord<Entry | Entry1>(record, where, FORMAT);
    const kept = stored.v === FORMAT ? (stored.rebase?.head as StoredHead | undefined) : undefined;
    if (kept?.blob) {
      const head = await this.#heads.load(kept);
      // A head can be made again from the files, so its loss must not cost the conversation.
      Object.assign(
        stored,
        { rebase: { ...stored.rebase, head: head ?? { blocks: [], tools: [] } } },
        !head && { due: "lost" },
      );
    }
    try {
      const entry = stored.v === FORMAT ? stored : upgrade(stored, before);
      const items = [...(entry.items ?? []), ...(entry.reply ?? [])];
      const whole = items.every((item) => (item.kind === "message" ? item.message.content : item.kind));
      if (whole && typeof entry.at === "number") return [entry, apply(before, entry)];
    } catch {
      // Whatever made it fail, the record is reported below.
    }
    throw damaged(where);
  }

  async #catchUp(key: string, from = this.#cache.get(key)): Promise<Reading> {
    let { state, cursor, count, unsaved } = from ?? fromCheckpoint(await this.store.get(this.#prefix + key));
    const next = await this.store.read(this.#prefix + key, cursor);
    if (next.cursor < cursor) return this.#catchUp(key, UNREAD);
    for (const record of next.records) {
      [, state] = await this.#step(key, count++, record, state);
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

  /** Every entry of a session. */
  async entries(key: string): Promise<Entry[]> {
    const entries: Entry[] = [];
    let state = EMPTY;
    for (const [index, record] of (await this.store.read(this.#prefix + key, 0)).records.entries())
      [entries[index], state] = await this.#step(key, index, record, state);
    return entries;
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
    const locked = async (lease: Lease): Promise<T> => {
      const reading = await this.#catchUp(key);
      if (reading.unsaved > CHECKPOINT_CHARS) {
        await lease.put(toCheckpoint(reading));
        reading.unsaved = 0;
      }
      const commit = async ({ rebase, ...step }: Step): Promise<void> => {
        const stored = rebase && { ...rebase, head: await this.#heads.save(rebase.head) };
        const record = JSON.stringify({ ...stamped(step), rebase: stored });
        await lease.append(record);
        // Going through the stored form makes this process send what a restarted one would.
        [, session.state] = await this.#step(key, reading.count, record, session.state);
      };
      const session = { key, state: reading.state, commit };
      return work(session);
    };
    const upkeep = this.#upkeep.get(key);
    if (upkeep) setTimeout(() => upkeep.abort(new Error("A turn needed the session.")), UPKEEP_GRACE_MS).unref();
    return this.store.lock(this.#prefix + key, locked, signal);
  }

  /** The same for work that no turn should wait long for. `wanted` aborts soon after this process asks for the session. */
  openForUpkeep<T>(
    key: string,
    work: (session: OpenSession, wanted: AbortSignal) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const upkeep = new AbortController();
    const done = this.open(key, (session) => work(session, upkeep.signal), signal);
    this.#upkeep.set(key, upkeep);
    return done.finally(() => this.#upkeep.delete(key));
  }
}
