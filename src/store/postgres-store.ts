import { setTimeout as sleep } from "node:timers/promises";
import { sha256 } from "../disk/hash.js";
import { keyedQueue } from "../disk/queue.js";
import { ProemError } from "../text/notice.js";
import { databaseName, PostgresConnection } from "./postgres-connection.js";
import type { Statement } from "./postgres-schema.js";
import type { Lease, Store } from "./store.js";

/** One connection holds any number of locks, so this bounds only how many statements run at once. */
const CONNECTIONS = 8;
const MAX_POLL_MS = 100;
/** An index entry holds about 2,700 bytes. */
const MAX_KEY_BYTES = 2000;

/** PostgreSQL's text can hold neither NUL nor half of a surrogate pair, so all text is kept with JSON's escapes. */
const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
const unescaped = (text: string): string => JSON.parse(`"${text}"`);

function storedKey(key: string): string {
  const stored = escaped(key);
  if (Buffer.byteLength(stored) <= MAX_KEY_BYTES) return stored;
  throw new ProemError("bad-session", `A key of ${key.length} characters is too long to store. Use a shorter one.`);
}

interface Write {
  name: "append" | "put";
  text: string;
}

/** Makes a write and takes it back. A transaction needs a connection that no other caller shares. */
async function probeWrite(url: string, { name, text }: Write): Promise<void> {
  const connection = new PostgresConnection(url);
  try {
    await connection.query("begin");
    await connection.query(name, ["probe", escaped(text)]);
    await connection.query("rollback");
  } finally {
    await connection.close();
  }
}

/** Keeps sessions and jobs in PostgreSQL 14 or later. It connects on first use, and creates its tables at the first lock. */
export function postgresStore(url: string): Store {
  const database = databaseName(url);
  const connections = new Map<number, PostgresConnection>();
  // Advisory locks tell connections apart, not the callers that share one.
  const inTurn = keyedQueue();
  /** The last write that failed, until a probe like it succeeds. */
  let failed: Write | undefined;
  let probing: Promise<void> | undefined;

  function connectionFor(key: string): PostgresConnection {
    const lane = Number.parseInt(sha256(key).slice(0, 4), 16) % CONNECTIONS;
    const known = connections.get(lane);
    const connection = known && !known.broken ? known : new PostgresConnection(url);
    connections.set(lane, connection);
    return connection;
  }

  async function locked<T>(key: string, work: (lease: Lease) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const connection = connectionFor(key);
    // To wait inside PostgreSQL would hold up every other key on this connection.
    for (let waitMs = 5; ; waitMs = Math.min(2 * waitMs, MAX_POLL_MS)) {
      const [row] = await connection.query<{ taken: boolean }>("lock", [key]);
      if (row?.taken) break;
      await sleep(waitMs);
      signal?.throwIfAborted();
    }
    // Writes go through the connection that holds the lock, so none can commit after the lock is lost.
    const write = (name: Write["name"]) => async (text: string) => {
      await connection.query(name, [key, escaped(text)]).catch((error) => {
        failed = { name, text };
        throw error;
      });
    };
    try {
      return await work({ append: write("append"), put: write("put") });
    } finally {
      // A failure ends the connection, which lets go of the lock as well.
      await connection.query("unlock", [key]).catch(() => undefined);
    }
  }

  function select<Row>(name: Statement, key: string, ...values: unknown[]): Promise<Row[]> {
    const stored = storedKey(key);
    return connectionFor(stored).query<Row>(name, [stored, ...values]);
  }

  return {
    lock: (key, work, signal) => inTurn(key, () => locked(storedKey(key), work, signal), signal),
    async read(key, cursor) {
      const rows = await select<{ id: number; record: string }>("read", key, cursor);
      // The cursor is the id of the last record that was read. If that one is gone, the log was deleted.
      if (cursor && rows.shift()?.id !== cursor) return { records: [], cursor: 0 };
      return { records: rows.map(({ record }) => unescaped(record)), cursor: rows.at(-1)?.id ?? cursor };
    },
    async get(key) {
      const [row] = await select<{ document: string }>("get", key);
      return row && unescaped(row.document);
    },
    async list(prefix) {
      const rows = await select<{ key: string; at: number }>("list", prefix);
      return rows.map(({ key, at }) => ({ key: unescaped(key), updatedAt: at }));
    },
    expire: async (prefix, { before, maxBytes }) => void (await select("expire", prefix, before, maxBytes)),
    describe: () => database,
    async check() {
      if (!failed) return;
      probing ??= probeWrite(url, failed).finally(() => (probing = undefined));
      await probing;
      failed = undefined;
    },
    async close() {
      await Promise.all([...connections.values()].map((connection) => connection.close()));
    },
  };
}
