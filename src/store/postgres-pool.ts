import type { ClientBase, Pool, PoolClient } from "pg";
import { codeOf, messageOf, ProemError } from "../text/notice.js";
import { hasSchema, migrate, type QueryName, SQL } from "./postgres-schema.js";

/** A lock holds no connection, so this bounds only how many statements run at once. */
const CONNECTIONS = 8;
const TIMEOUT_MS = 10_000;

/** Names a database in messages, leaving out the user and password. It throws for an invalid URL. */
function databaseName(url: string): string {
  // A URL for a socket has no host, which the parser allows only without a user.
  const parsed = URL.parse(url.trim().replace(/^([^/]*\/\/)[^/]*@\//, "$1/"));
  // An unescaped slash or hash in a password would put the rest of it where the database's name belongs.
  if (parsed && /^postgres(ql)?:$/.test(parsed.protocol) && !`${parsed.pathname}${parsed.hash}`.includes("@"))
    return `PostgreSQL at ${parsed.host || "its socket"}${parsed.pathname}`;
  throw new ProemError(
    "bad-config",
    "The PostgreSQL URL is not valid. Write postgres://user:password@host:5432/database, with signs in the password percent-encoded.",
  );
}

/** What a database that defaults to a stricter isolation says when two statements meet on one row. */
const CONFLICT = "40001";

/** The connections to one database. They are opened as needed, and an idle one does not keep a program running. */
export class PostgresPool {
  readonly name: string;
  readonly #connectionString: string;
  #pool: Promise<Pool> | undefined;
  #migrated: Promise<void> | undefined;

  constructor(url: string) {
    this.name = databaseName(url);
    this.#connectionString = url.trim();
  }

  async #open(): Promise<Pool> {
    const { default: pg } = await import("pg");
    const pool = new pg.Pool({
      connectionString: this.#connectionString,
      fallback_application_name: "proem",
      max: CONNECTIONS,
      allowExitOnIdle: true,
      connectionTimeoutMillis: TIMEOUT_MS,
      query_timeout: TIMEOUT_MS,
    });
    // A broken connection fails its own statement and is dropped. An error with no listener would end the process.
    const ignore = (): void => undefined;
    return pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
  }

  /** Lends `work` one connection. After a failure that is closed, since it may be inside a transaction. */
  async withClient<T>(work: (client: ClientBase) => Promise<T>): Promise<T> {
    let client: PoolClient | undefined;
    try {
      this.#pool ??= this.#open();
      client = await (await this.#pool).connect();
      const result = await work(client);
      client.release();
      return result;
    } catch (error) {
      client?.release(true);
      if (error instanceof ProemError) throw error;
      // A refusal from several addresses at once has a code and no message.
      const cause = (messageOf(error) || (codeOf(error) ?? "no answer")).replace(/\.$/, "");
      throw new ProemError("store-unavailable", `${this.name} is unavailable (${cause}). Check it, and try again.`);
    }
  }

  /** Only a lock creates the tables, so that a report changes nothing. Until then, every statement gives no rows. */
  query<Row>(name: QueryName, values: unknown[]): Promise<Row[]> {
    return this.withClient(async (client) => {
      if (!this.#migrated && name !== "lock" && !(await hasSchema(client))) return [];
      this.#migrated ??= migrate(client, this.name).catch((error) => {
        this.#migrated = undefined;
        throw error;
      });
      await this.#migrated;
      for (;;) {
        try {
          return (await client.query(SQL[name], values)).rows;
        } catch (error) {
          if (codeOf(error) !== CONFLICT) throw error;
        }
      }
    });
  }

  async close(): Promise<void> {
    const pool = await this.#pool;
    if (pool && !pool.ending) await pool.end();
  }
}
