import { setTimeout as sleep } from "node:timers/promises";
import { keyedQueue } from "../disk/queue.js";
import { ProemError } from "../text/notice.js";
import { PostgresPool } from "./postgres-pool.js";
import { LEASE_MS, type QueryName, SQL } from "./postgres-schema.js";
import type { Lease, Store } from "./store.js";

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

type Write = { name: "append" | "put"; text: string };

/** Makes a write and takes it back. */
const probeWrite = (pool: PostgresPool, { name, text }: Write): Promise<void> =>
  pool.withClient(async (client) => {
    const key = `probe:${crypto.randomUUID()}`;
    await client.query("BEGIN");
    await client.query(SQL.lock, [key, key]);
    await client.query(SQL[name], [key, key, escaped(text)]);
    await client.query("ROLLBACK");
  });

/** Keeps sessions and jobs in PostgreSQL 14 or later. It connects on first use, and creates its tables at the first lock. */
export function postgresStore(url: string): Store {
  const pool = new PostgresPool(url);
  // Callers in this process wait in order, and so need not poll.
  const inTurn = keyedQueue();
  /** The holder of each lock that this store has. */
  const held = new Map<string, string>();
  let renewing = false;
  /** The last write that failed, until a probe like it succeeds. */
  let failed: Write | undefined;
  let probing: Promise<void> | undefined;

  function keepLocks(): void {
    if (renewing) return;
    renewing = true;
    setTimeout(async () => {
      // A lock that is lost meanwhile shows at its holder's next write.
      if (held.size) await pool.query("renew", [[...held.keys()], [...held.values()]]).catch(() => undefined);
      renewing = false;
      if (held.size) keepLocks();
    }, LEASE_MS / 4).unref();
  }

  async function locked<T>(key: string, work: (lease: Lease) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const holder = crypto.randomUUID();
    // To wait inside PostgreSQL would take up a connection.
    for (let waitMs = 5; !(await pool.query("lock", [key, holder])).length; waitMs *= 2) {
      await sleep(Math.min(waitMs, MAX_POLL_MS));
      signal?.throwIfAborted();
    }
    held.set(key, holder);
    keepLocks();
    async function change(name: QueryName, ...values: string[]): Promise<void> {
      if (!(await pool.query(name, [key, holder, ...values])).length)
        throw new ProemError("lock-lost", `The lock on ${key} lapsed while this process was using it. Try again.`);
    }
    const write = (name: Write["name"]) => (text: string) =>
      change(name, escaped(text)).catch((error) => {
        failed = { name, text };
        throw error;
      });
    try {
      return await work({ append: write("append"), put: write("put"), delete: () => change("delete") });
    } finally {
      held.delete(key);
      // If this fails, the lock lapses by itself.
      await pool.query("unlock", [key, holder]).catch(() => undefined);
    }
  }

  const select = async <Row>(name: QueryName, key: string, ...values: unknown[]): Promise<Row[]> =>
    pool.query<Row>(name, [storedKey(key), ...values]);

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
    describe: () => pool.name,
    async check() {
      if (!failed) return;
      probing ??= probeWrite(pool, failed).finally(() => (probing = undefined));
      await probing;
      failed = undefined;
    },
    close: () => pool.close(),
  };
}
