import { setTimeout as sleep } from "node:timers/promises";
import { sha256 } from "../disk/hash.js";
import { keyedQueue } from "../disk/queue.js";
import { ProemError } from "../text/notice.js";
import { Connection, databaseName, type Statement } from "./postgres-connection.js";
import type { Lease, Store } from "./store.js";

/** One connection holds any number of locks, so this bounds only how many statements run at once. */
const CONNECTIONS = 8;
const MAX_POLL_MS = 100;
/** An index entry holds about 2,700 bytes. */
const MAX_KEY_BYTES = 2000;

const LOCK_ID = "hashtextextended(concat(current_schema(), ' ', $1::text), 0)";

const SQL = {
  begin: "BEGIN",
  rollback: "ROLLBACK",
  lock: `SELECT pg_try_advisory_lock(${LOCK_ID}) AS taken`,
  unlock: `SELECT pg_advisory_unlock(${LOCK_ID})`,
  append: `WITH log AS (
             INSERT INTO proem_logs VALUES ($1, clock_timestamp())
             ON CONFLICT (key) DO UPDATE SET updated_at = excluded.updated_at RETURNING key
           ) INSERT INTO proem_records (key, record) SELECT key, $2 FROM log`,
  put: `INSERT INTO proem_documents VALUES ($1, $2, clock_timestamp())
        ON CONFLICT (key) DO UPDATE SET document = excluded.document, updated_at = excluded.updated_at`,
  read: `SELECT id::float8, CASE WHEN id > $2 THEN record END AS record
         FROM proem_records AS r WHERE key = $1 AND id >= $2 ORDER BY r.id`,
  get: "SELECT document FROM proem_documents WHERE key = $1",
  list: `SELECT key, (extract(epoch FROM updated_at) * 1000)::float8 AS at
         FROM proem_logs WHERE starts_with(key, $1) ORDER BY updated_at DESC`,
};

const statement = (name: keyof typeof SQL): Statement => ({ name, text: SQL[name] });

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
  const connection = new Connection(url);
  try {
    await connection.query(statement("begin"));
    await connection.query(statement(name), ["probe", escaped(text)]);
    await connection.query(statement("rollback"));
  } finally {
    await connection.close();
  }
}

/** Keeps sessions and jobs in PostgreSQL 14 or later. It connects on first use, and creates its tables at the first lock. */
export function postgresStore(url: string): Store {
  const database = databaseName(url);
  const connections = new Map<number, Connection>();
  // Advisory locks tell connections apart, not the callers that share one.
  const inTurn = keyedQueue();
  /** The last write that failed, until a probe like it succeeds. */
  let failed: Write | undefined;
  let probing: Promise<void> | undefined;

  function connectionFor(key: string): Connection {
    const lane = Number.parseInt(sha256(key).slice(0, 4), 16) % CONNECTIONS;
    const known = connections.get(lane);
    const connection = known && !known.broken ? known : new Connection(url);
    connections.set(lane, connection);
    return connection;
  }

  async function locked<T>(key: string, work: (lease: Lease) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const connection = connectionFor(key);
    // To wait inside PostgreSQL would hold up every other key on this connection.
    for (let waitMs = 5; ; waitMs = Math.min(2 * waitMs, MAX_POLL_MS)) {
      const [row] = await connection.query<{ taken: boolean }>(statement("lock"), [key]);
      if (row?.taken) break;
      await sleep(waitMs);
      signal?.throwIfAborted();
    }
    // Writes go through the connection that holds the lock, so none can commit after the lock is lost.
    const write = (name: Write["name"]) => async (text: string) => {
      await connection.query(statement(name), [key, escaped(text)]).catch((error) => {
        failed = { name, text };
        throw error;
      });
    };
    try {
      return await work({ append: write("append"), put: write("put") });
    } finally {
      // A failure ends the connection, which lets go of the lock as well.
      await connection.query(statement("unlock"), [key]).catch(() => undefined);
    }
  }

  function select<Row>(name: keyof typeof SQL, key: string, ...values: unknown[]): Promise<Row[]> {
    const stored = storedKey(key);
    return connectionFor(stored).query<Row>(statement(name), [stored, ...values]);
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
