import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import pg from "pg";
import { freePort, listening } from "./ports.js";
import { until } from "./server.js";

export const PASSWORD = "pw-for-tests-only";
const DEBIAN = "/usr/lib/postgresql";

function binFolder() {
  const debian = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : [];
  const folders = [
    process.env.PROEM_LIVE_POSTGRES_BIN ?? [],
    debian.sort().reverse(),
    process.env.PATH.split(delimiter),
  ];
  const found = folders.flat().find((folder) => existsSync(join(folder, "initdb")));
  if (found) return found;
  throw new Error(
    "initdb was not found. Install PostgreSQL 14 or later, or name its folder in PROEM_LIVE_POSTGRES_BIN.",
  );
}

/** PostgreSQL refuses to run as root. */
function account() {
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return process.getuid() === 0 ? { uid: id("-u"), gid: id("-g") } : {};
}

/** Starts a PostgreSQL with default settings, in a scratch folder and on a free loopback port. */
export async function startPostgres() {
  const [bin, as] = [binFolder(), account()];
  const root = mkdtempSync(join(tmpdir(), "proem-pg-"));
  if (as.uid) chownSync(root, as.uid, as.gid);
  writeFileSync(join(root, "password"), PASSWORD, { mode: 0o644 });
  const options = { ...as, cwd: root };
  const init = "-D data -U proem -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync";
  execFileSync(join(bin, "initdb"), init.split(" "), options);
  const port = await freePort();

  const urlOf = (database, at = port) => `postgres://proem:${PASSWORD}@127.0.0.1:${at}/${database}`;
  async function sql(database, text, at = port) {
    const client = new pg.Client(urlOf(database, at)).on("error", () => {});
    await client.connect();
    return (await client.query(text).finally(() => client.end())).rows;
  }
  let child: ReturnType<typeof spawn>;
  let serial = 0;
  const postgres = {
    async start() {
      const args = ["-D", "data", "-h", "127.0.0.1", "-p", String(port), "-k", ""];
      child = spawn(join(bin, "postgres"), args, { ...options, stdio: "ignore" });
      await until(() => sql("postgres", "SELECT").catch(() => false));
    },
    /** As in a crash: it ends at once, and recovers from its log. */
    async stop() {
      if (child.kill("SIGQUIT")) await once(child, "exit");
    },
    async remove() {
      await postgres.stop();
      rmSync(root, { recursive: true, force: true });
    },
    async database(settings = "") {
      const name = `db${serial++}`;
      await sql("postgres", `CREATE DATABASE ${name} ${settings}`);
      return { url: urlOf(name), through: (relay) => urlOf(name, relay.port), sql: (text) => sql(name, text) };
    },
    /** A real PgBouncer in transaction mode, which gives each statement to the next of a few connections. */
    async pooler() {
      const own = await freePort();
      const settings = `[databases]
        * = host=127.0.0.1 port=${port}
        [pgbouncer]
        listen_addr = 127.0.0.1
        listen_port = ${own}
        unix_socket_dir =
        auth_type = scram-sha-256
        auth_file = users.txt
        pool_mode = transaction
        default_pool_size = 3
        server_round_robin = 1`;
      writeFileSync(join(root, "pooler.ini"), `${settings.replace(/^ +/gm, "")}\n`);
      writeFileSync(join(root, "users.txt"), `"proem" "${PASSWORD}"\n`);
      const env = { PATH: `${process.env.PATH}${delimiter}/usr/sbin` };
      const pooler = spawn("pgbouncer", ["pooler.ini"], { ...options, env, stdio: "ignore" });
      await once(pooler, "spawn");
      await until(() => sql("postgres", "SELECT", own).catch(() => false));
      return { port: own, stop: () => pooler.kill("SIGKILL") };
    },
    /** A way to the database that can go silent, as a cut network does. */
    async relay() {
      const relay = { silent: false, port: 0 };
      const server = createServer((near) => {
        const far = connect(port, "127.0.0.1");
        for (const [from, to] of [
          [near, far],
          [far, near],
        ]) {
          from.on("data", (bytes) => relay.silent || to.write(bytes));
          from.on("error", () => {}).on("close", () => relay.silent || to.destroy());
        }
      });
      relay.port = await listening(server.unref());
      return relay;
    },
  };
  await postgres.start();
  return postgres;
}
