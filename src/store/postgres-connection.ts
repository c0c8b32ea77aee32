import type { Client } from "pg";
import { codeOf, messageOf, ProemError } from "../text/notice.js";
import { hasSchema, migrate, SQL, type Statement } from "./postgres-schema.js";

const CONNECT_MS = 5000;
const QUERY_MS = 10_000;
/** PostgreSQL ends a connection that is silent for this long, which frees the locks of a frozen or cut-off process. */
const SILENCE_MS = 30_000;

/** Names a database in messages, leaving out the user and password. It throws for an invalid URL. */
export function databaseName(url: string): string {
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

/**
 * One connection, which runs its statements in order. It is never opened again after an error: its advisory locks ended
 * with it, so whoever relied on them must fail too.
 */
export class PostgresConnection {
  readonly #database: string;
  #client: Client | undefined;
  #tail: Promise<unknown>;
  #migrated = false;
  #waiting = 0;
  #ping: NodeJS.Timeout | undefined;
  #error: ProemError | undefined;

  constructor(url: string) {
    this.#database = databaseName(url);
    this.#tail = this.#open(url.trim()).catch((error) => this.#fail(error));
  }

  get broken(): boolean {
    return this.#error !== undefined;
  }

  async #open(connectionString: string): Promise<void> {
    const { default: pg } = await import("pg");
    const client = new pg.Client({
      connectionString,
      fallback_application_name: "proem",
      connectionTimeoutMillis: CONNECT_MS,
      query_timeout: QUERY_MS,
    });
    this.#client = client.on("error", (error) => this.#fail(error));
    await client.connect();
    await client.query(
      `SET statement_timeout = ${QUERY_MS}; SET idle_in_transaction_session_timeout = ${QUERY_MS};
       SET idle_session_timeout = ${SILENCE_MS}; SET default_transaction_isolation = 'read committed'`,
    );
    const ping = (): unknown => this.query("ping").catch(() => undefined);
    this.#ping = setInterval(ping, SILENCE_MS / 3).unref();
  }

  #fail(error: unknown): ProemError {
    // A refusal from several addresses at once has a code and no message.
    const cause = (messageOf(error) || (codeOf(error) ?? "no answer")).replace(/\.$/, "");
    this.#error ??=
      error instanceof ProemError
        ? error
        : new ProemError("store-unavailable", `${this.#database} is unavailable (${cause}). Check it, and try again.`);
    clearInterval(this.#ping);
    this.#client?.connection.stream.destroy();
    return this.#error;
  }

  /** Only a lock creates the tables, so that a report changes nothing. Until then, every statement gives no rows. */
  query<Row>(name: Statement, values: unknown[] = []): Promise<Row[]> {
    this.#waiting++;
    const result = this.#tail.then(async () => {
      const client = this.#client as Client & { ref(): void; unref(): void };
      if (this.#error) throw this.#error;
      try {
        client.ref();
        if (!this.#migrated) {
          if (name !== "lock" && !(await hasSchema(client))) return [];
          await migrate(client, this.#database);
          this.#migrated = true;
        }
        return (await client.query({ name, text: SQL[name], values })).rows;
      } catch (error) {
        throw this.#fail(error);
      } finally {
        // An idle connection must not keep a finished program running.
        if (--this.#waiting === 0) client.unref();
      }
    });
    this.#tail = result.catch(() => undefined);
    return result;
  }

  async close(): Promise<void> {
    await this.#tail;
    // This sends the goodbye at once. A hung database would never answer it.
    if (!this.#error) void this.#client?.end();
    this.#fail(new Error("the store was closed"));
  }
}
