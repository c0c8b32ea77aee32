import { LRUCache } from "lru-cache";
import { damaged, parseRecord } from "../disk/record.js";
import type { Block } from "../ledger/blocks.js";
import type { Lease, Store } from "../store/store.js";
import { deleteHeld } from "../store/store.js";
import { parseJson } from "../text/json.js";
import { codeOf } from "../text/notice.js";
import type { Entry, Step } from "./format.js";
import { FORMAT } from "./format.js";
import type { Entry1 } from "./format-1.js";
import { upgrade } from "./format-1.js";
import type { StoredHead } from "./heads.js";
import { Heads } from "./heads.js";
import type { SessionState } from "./state.js";
import { apply, EMPTY, stamped } from "./state.js";
import type { Users } from "./users.js";

const MAX_CACHED = { max: 256, maxSize: 64_000_000 };
/** A new process reads no more than about this much of a log, however old the session is. */
const CHECKPOINT_CHARS = 1_000_000;
/** How long upkeep may go on once something else wants its session. */
const UPKEEP_GRACE_MS = 1500;

/** How far a log has been read, and what it added up to. It has the characters in the last checkpoint, and since. */
interface Reading {
  state: SessionState;
  cursor: number;
  count: number;
  saved: number;
  unsaved: number;
}

const UNREAD: Reading = { state: EMPTY, cursor: 0, count: 0, saved: 0, unsaved: 0 };

const toCheckpoint = ({ state, cursor, count }: Reading): string =>
  JSON.stringify({ v: FORMAT, cursor, count, state: { ...state, told: [...state.told] } });

/** A checkpoint only saves time, so one that is damaged or of another format is passed over. */
function fromCheckpoint(text = ""): Reading {
  const saved = parseJson(text) as (Reading & { v: unknown; state?: { told?: [string, Block][] } }) | undefined;
  if (saved?.v !== FORMAT || !Array.isArray(saved.state?.told)) return UNREAD;
  return {
    ...saved,
    state: { ...EMPTY, ...saved.state, told: new Map(saved.state.told) },
    saved: text.length,
    unsaved: 0,
  };
}

/** A session whose lock is held. */
export interface OpenSession {
  /** Notes that it is a user's before anything is stored in it, so that forgetting them waits for this turn. */
  claim(id: string): Promise<void>;
  readonly key: string;
  readonly state: SessionState;
  /** Stores one step whole, or not at all. */
  commit(step: Step): Promise<void>;
}

/** One agent's sessions. It remembers where it had read to, so a turn costs no more as its session grows old. */
export class Sessions {
  readonly store: Store;
  readonly users: Users;
  readonly #prefix: string;
  readonly #heads: Heads;
  readonly #cache = new LRUCache<string, Reading>({
    ...MAX_CACHED,
    sizeCalculation: ({ saved, unsaved }) => 1 + saved + unsaved,
  });
  readonly #upkeep = new Map<string, AbortController>();

  constructor(store: Store, agentId: string, users: Users) {
    this.store = store;
    this.users = users;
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
    let { state, cursor, count, saved, unsaved } = from ?? fromCheckpoint(await this.store.get(this.#prefix + key));
    const next = await this.store.read(this.#prefix + key, cursor);
    if (next.cursor < cursor) return this.#catchUp(key, UNREAD);
    for (const record of next.records) {
      [, state] = await this.#step(key, count++, record, state);
      unsaved += record.length;
    }
    const reading = { state, cursor: next.cursor, count, saved, unsaved };
    this.#cache.set(key, reading);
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

  /** Whether a session that was claimed for a user is still theirs. One that cannot be read is taken to be. */
  isUsers(key: string, id: string): Promise<boolean> {
    return this.read(key).then(
      ({ party }) => party?.reader === "user" && party.id === id,
      (error) => codeOf(error) === "damaged" || Promise.reject(error),
    );
  }

  /** All of the sessions or one user's, the most recently used first. */
  async list(user?: string | number): Promise<{ key: string; updatedAt: number }[]> {
    if (user !== undefined) {
      const theirs = [];
      for (const key of new Set(await this.users.claimed(String(user)))) {
        const state = (await this.isUsers(key, String(user))) && (await this.read(key).catch(() => EMPTY));
        if (state) theirs.push({ key, updatedAt: state.usedAt });
      }
      return theirs.reverse().sort((a, b) => b.updatedAt - a.updatedAt);
    }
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
      // Attachments make a checkpoint large, and it must not be written again for each one.
      if (reading.unsaved > Math.max(CHECKPOINT_CHARS, reading.saved)) {
        const checkpoint = toCheckpoint(reading);
        await lease.put(checkpoint);
        this.#cache.set(key, { ...reading, saved: checkpoint.length, unsaved: 0 });
      }
      let claimed: Promise<void> | undefined;
      const claim = (id: string): Promise<void> => (claimed ??= this.users.claim(id, key));
      const commit = async ({ rebase, ...step }: Step): Promise<void> => {
        if (step.set?.party?.reader === "user") await claim(step.set.party.id ?? "");
        // A caller may build its tools for each user, as with a list of their addresses.
        const personalTools =
          (step.set?.party ?? session.state.party)?.reader === "user" &&
          (step.set?.kind ?? session.state.kind).type === "external";
        const stored = rebase && { ...rebase, head: await this.#heads.save(rebase.head, personalTools) };
        const record = JSON.stringify({ ...stamped(step), rebase: stored });
        await lease.append(record);
        // Going through the stored form makes this process send what a restarted one would.
        [, session.state] = await this.#step(key, reading.count, record, session.state);
      };
      const session = { key, state: reading.state, commit, claim };
      return work(session);
    };
    const upkeep = this.#upkeep.get(key);
    if (upkeep) setTimeout(() => upkeep.abort(new Error("A turn needed the session.")), UPKEEP_GRACE_MS).unref();
    return this.store.lock(this.#prefix + key, locked, signal);
  }

  /** Settles once the turns that are using a session, or waiting for it, are over. */
  whenFree(key: string): Promise<void> {
    return this.store.lock(this.#prefix + key, async () => undefined);
  }

  /** Deletes a session once no turn is using it, if `wanted` still says so. It gives whether there was one to delete. */
  delete(key: string, wanted: () => Promise<boolean> = async () => true): Promise<boolean> {
    return this.store.lock(this.#prefix + key, async (lease) => {
      if (!(await this.store.read(this.#prefix + key, 0)).records.length || !(await wanted())) return false;
      await deleteHeld(lease);
      this.#cache.delete(key);
      return true;
    });
  }

  /** `open` for work that no turn should wait long for. `wanted` aborts soon after this process asks for the session. */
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
