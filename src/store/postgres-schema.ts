import type { ClientBase } from "pg";
import { ProemError } from "../text/notice.js";

/** A schema's version is the number of these that have been applied. Add to the end, and never edit one. */
const MIGRATIONS = [
  `CREATE TABLE proem_logs (
     key text COLLATE "C" PRIMARY KEY,
     updated_at timestamptz NOT NULL
   );
   CREATE TABLE proem_records (
     key text COLLATE "C" REFERENCES proem_logs ON DELETE CASCADE,
     id bigint GENERATED ALWAYS AS IDENTITY,
     record text NOT NULL,
     PRIMARY KEY (key, id)
   );
   CREATE TABLE proem_documents (
     key text COLLATE "C" PRIMARY KEY,
     document text NOT NULL,
     updated_at timestamptz NOT NULL
   )`,
  // A lock needs no record in the write-ahead log: after a crash it is gone, and its holder's writes are refused.
  `CREATE UNLOGGED TABLE proem_locks (
     key text COLLATE "C" PRIMARY KEY,
     holder text NOT NULL,
     expires_at timestamptz NOT NULL
   )`,
];

/** How long the lock of a killed or cut-off process stays in the way. */
export const LEASE_MS = 10_000;

const EXPIRY = `clock_timestamp() + interval '${LEASE_MS} milliseconds'`;
/** Gives the key only to its lock's holder, and keeps that lock from being taken over until the write is done. */
const HELD = "held AS (SELECT key FROM proem_locks WHERE key = $1 AND holder = $2 FOR SHARE)";

/** Each stands alone and leaves nothing on its connection, so a pooler may send the next one elsewhere. */
export const SQL = {
  lock: `INSERT INTO proem_locks VALUES ($1, $2, ${EXPIRY})
         ON CONFLICT (key) DO UPDATE SET holder = excluded.holder, expires_at = excluded.expires_at
         WHERE proem_locks.expires_at < clock_timestamp() RETURNING true`,
  renew: `UPDATE proem_locks SET expires_at = ${EXPIRY} WHERE key = ANY ($1) AND holder = ANY ($2)`,
  unlock: "DELETE FROM proem_locks WHERE key = $1 AND holder = $2",
  append: `WITH ${HELD}, log AS (
             INSERT INTO proem_logs SELECT key, clock_timestamp() FROM held
             ON CONFLICT (key) DO UPDATE SET updated_at = excluded.updated_at RETURNING key
           ) INSERT INTO proem_records (key, record) SELECT key, $3 FROM log RETURNING true`,
  put: `WITH ${HELD} INSERT INTO proem_documents SELECT key, $3, clock_timestamp() FROM held
        ON CONFLICT (key) DO UPDATE SET document = excluded.document, updated_at = excluded.updated_at RETURNING true`,
  delete: `WITH ${HELD},
             log AS (DELETE FROM proem_logs WHERE key IN (SELECT key FROM held)),
             document AS (DELETE FROM proem_documents WHERE key IN (SELECT key FROM held))
           SELECT true FROM held`,
  read: `SELECT id::float8, CASE WHEN id > $2 THEN record END AS record
         FROM proem_records AS r WHERE key = $1 AND id >= $2 ORDER BY r.id`,
  get: "SELECT document FROM proem_documents WHERE key = $1",
  expire: `DELETE FROM proem_documents WHERE key IN (
             SELECT key FROM (
               SELECT key, updated_at, sum(octet_length(document)) OVER (ORDER BY updated_at DESC) AS kept
               FROM proem_documents WHERE starts_with(key, $1)
             ) AS d WHERE updated_at < to_timestamp($2::float8 / 1000) OR kept > $3
           )`,
  list: `SELECT key, (extract(epoch FROM updated_at) * 1000)::float8 AS at
         FROM proem_logs WHERE starts_with(key, $1) ORDER BY updated_at DESC`,
};

export type QueryName = keyof typeof SQL;

export async function hasSchema(client: ClientBase): Promise<boolean> {
  // A query of the catalogue sees what another process has just created, which a cached name look-up may not.
  const { rowCount } = await client.query(
    "SELECT FROM pg_tables WHERE tablename = 'proem_migrations' AND schemaname = ANY (current_schemas(false))",
  );
  return Boolean(rowCount);
}

/** Brings the schema up to date in one transaction. Processes that start together take turns. */
export async function migrate(client: ClientBase, database: string): Promise<void> {
  await client.query("BEGIN ISOLATION LEVEL READ COMMITTED");
  await client.query("SELECT pg_advisory_xact_lock(hashtext('proem'), hashtext('migrations'))");
  const [{ server_encoding: encoding }] = (await client.query("SHOW server_encoding")).rows;
  if (encoding !== "UTF8" && encoding !== "SQL_ASCII") {
    throw new ProemError("bad-config", `${database} has the encoding ${encoding}. Use a database with UTF8.`);
  }
  // IF NOT EXISTS would ask for the right to create tables even where there is nothing to do.
  if (!(await hasSchema(client)))
    await client.query("CREATE TABLE proem_migrations (version integer PRIMARY KEY, at timestamptz DEFAULT now())");
  const [{ version }] = (await client.query("SELECT coalesce(max(version), 0) AS version FROM proem_migrations")).rows;
  if (version > MIGRATIONS.length) {
    throw new ProemError(
      "newer-format",
      `${database} has schema ${version}, from a newer Proem. Upgrade Proem to use it.`,
    );
  }
  for (const [index, migration] of MIGRATIONS.slice(version).entries()) {
    await client.query(migration);
    await client.query("INSERT INTO proem_migrations (version) VALUES ($1)", [version + index + 1]);
  }
  await client.query("COMMIT");
}
