import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { postgresStore } from "../../src/index.js";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { MODELS, startModel } from "../support/model.js";
import { PASSWORD, startPostgres } from "../support/postgres.js";
import { chatWith, holdNext, scheduleNow, serve, startWebhook, stopServers, until } from "../support/server.js";
import { storeContract } from "../support/store-contract.js";
import { addedBy, wireBlocks, wireText } from "../support/wire.js";

let postgres: Awaited<ReturnType<typeof startPostgres>>;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.remove());

const append = (store, key, record) => store.lock(key, (lease) => lease.append(record));
const unavailable = { code: "store-unavailable", message: expect.not.stringContaining(PASSWORD) };

describe("the store contract", () => {
  let url: string;
  beforeAll(async () => {
    ({ url } = await postgres.database());
  });
  storeContract(() => [postgresStore(url), postgresStore(url)]);
});

describe("the store", () => {
  const opened = [];
  const open = (url) => opened[opened.push(postgresStore(url)) - 1];
  afterEach(() => Promise.all(opened.splice(0).map((store) => store.close())));

  test("keeps NUL and lone surrogates, in records, documents and keys", async () => {
    const store = open((await postgres.database()).url);
    const text = "a\0b\ud800c\udc00\\u0000\"'";
    await store.lock(text, (lease) => Promise.all([lease.append(text), lease.put(text)]));
    expect([(await store.read(text, 0)).records, await store.get(text)]).toEqual([[text], text]);
    expect(await store.list("a\0")).toMatchObject([{ key: text }]);
  });

  test("migrates once when many start together, and refuses a newer schema", async () => {
    const { url, sql } = await postgres.database();
    await Promise.all(Array.from({ length: 12 }, (_, n) => append(open(url), `key${n}`, "1")));
    expect(await sql("SELECT version FROM proem_migrations ORDER BY 1")).toEqual([{ version: 1 }, { version: 2 }]);
    await sql("INSERT INTO proem_migrations VALUES (99)");
    await expect(open(url).get("key")).rejects.toMatchObject({ code: "newer-format" });
    expect(await proem(["serve", "--port", "0"], { env: { PROEM_POSTGRES_URL: url } })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("schema 99"),
    });
  });

  test("reading an empty database creates nothing, and sees what is written later", async () => {
    const { url, sql } = await postgres.database();
    const reader = open(url);
    expect([await reader.get("key"), await reader.list(""), await reader.read("key", 0)]).toEqual([
      undefined,
      [],
      { records: [], cursor: 0 },
    ]);
    expect(await sql("SELECT FROM pg_tables WHERE tablename LIKE 'proem%'")).toEqual([]);
    await append(open(url), "key", "1");
    expect((await reader.read("key", 0)).records).toEqual(["1"]);
  });

  test("names a wrong password or encoding", async () => {
    const { url } = await postgres.database("TEMPLATE template0 ENCODING LATIN1");
    await expect(append(open(url), "key", "1")).rejects.toThrow(/encoding LATIN1/);
    const error = await open(url.replace(PASSWORD, `${PASSWORD}x`))
      .get("key")
      .catch((error) => error);
    expect(error).toMatchObject(unavailable);
    expect(error.message).toContain("password authentication failed");
  });

  test("holds 200 locks at once, each with another inside it", async () => {
    const { url } = await postgres.database();
    const stores = [open(url), open(url)];
    let inside = 0;
    const turn = (n) =>
      stores[n % 2].lock(`turn${n}`, async () => {
        inside++;
        await until(() => inside === 200);
        await append(stores[n % 2], "shared", String(n));
      });
    await Promise.all(Array.from({ length: 200 }, (_, n) => turn(n)));
    expect(new Set((await stores[0].read("shared", 0)).records).size).toBe(200);
  });

  test("a holder that lost its lock cannot write or delete", async () => {
    const { url, sql } = await postgres.database();
    const [a, b] = [open(url), open(url)];
    await a.lock("key", async (lease) => {
      await sql("UPDATE proem_locks SET expires_at = now() - interval '1 second'");
      await append(b, "key", "new holder");
      for (const change of [() => lease.append("stale"), () => lease.put("stale"), () => lease.delete()])
        await expect(change()).rejects.toMatchObject({ code: "lock-lost" });
    });
    expect([(await a.read("key", 0)).records, await a.get("key")]).toEqual([["new holder"], undefined]);
  });

  test("a silent database times out, and frees the locks of the process that it lost", async () => {
    const database = await postgres.database();
    const relay = await postgres.relay();
    const [cut, healthy] = [open(database.through(relay)), open(database.url)];
    await healthy.lock("long turn", async (longTurn) => {
      await cut.lock("key", async (lease) => {
        relay.silent = true;
        const connecting = open(database.through(relay)).get("key");
        await Promise.all(
          [connecting, lease.append("lost")].map((one) => expect(one).rejects.toMatchObject(unavailable)),
        );
      });
      await append(healthy, "key", "taken over");
      // This lock is older than the one that has just lapsed.
      await longTurn.append("still held");
    });
    relay.silent = false;
    expect((await cut.read("key", 0)).records).toEqual(["taken over"]);
  });

  test("a program that never closes it still ends", async () => {
    const { url } = await postgres.database();
    const script = `import { postgresStore } from "proem";
      const store = postgresStore(process.argv[1]);
      await store.lock("key", (lease) => lease.put("stored"));
      console.log(await store.get("key"));`;
    const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script, url]);
    expect(stdout).toBe("stored\n");
  });
});

describe("two replicas", () => {
  afterEach(stopServers);

  /** They share a database and a workspace, and nothing else. */
  async function replicas({ files = {}, defaults = {} } = {}) {
    const [model, hook, database] = await Promise.all([startModel(), startWebhook(), postgres.database()]);
    const workspace = folder({ "AGENTS.md": "Be brief.", ...files });
    const config = model.config(MODELS.anthropic, defaults, {
      storage: { postgresUrl: database.url },
      serve: { webhook: { url: hook.url } },
    });
    const start = (home = folder()) => serve(config, { workspace, env: { HOME: home } });
    const home = folder();
    const [a, b] = await Promise.all([start(home), start()]);
    return { a, b, start, home, model, hook, workspace, ...database };
  }
  const eachExtendsTheLast = (requests) => requests.slice(1).every((request, n) => addedBy(requests[n], request));

  test.each([[{ session: "s" }], [{ user: "ann", sender: "owner" }]])(
    "take alternate turns with %j",
    async (fields) => {
      const { a, b, home, model, workspace } = await replicas();
      const chat = chatWith(a, fields);
      model.script.push({ reasoning: "Hmm.", call: { name: "read", input: { path: "AGENTS.md" } } });
      for (let turn = 0; turn < 8; turn++) {
        if (turn === 3) put(join(workspace, "MEMORY.md"), "A new fact.");
        await chat.say(`Turn ${turn} \0`, turn % 2 ? b : a);
      }
      expect([model.requests.length, eachExtendsTheLast(model.requests)]).toEqual([9, true]);
      expect(wireText(model.requests.at(-1)).match(/A new fact/g)).toHaveLength(1);
      expect(existsSync(join(home, ".proem", "sessions"))).toBe(false);
    },
  );

  test("never interleave the turns of one session", async () => {
    const { a, b, model } = await replicas();
    await Promise.all([a, b, a, b, a, b].map((replica, n) => replica.ask(`Turn ${n}`, { session: "s" })));
    expect([model.requests.length, eachExtendsTheLast(model.requests)]).toEqual([6, true]);
  });

  test("killing one mid-turn loses no finished turn, and the other goes on", async () => {
    const { a, b, model } = await replicas();
    const { text } = await a.ask("Finished", { session: "s" });
    const { reached } = holdNext(model);
    const lost = a.ask("Unfinished", { session: "s" }).catch((error) => error);
    await reached;
    const next = b.ask("Next", { session: "s" });
    await a.stop("SIGKILL");
    expect(await lost).toBeInstanceOf(Error);
    await next;
    expect(addedBy(model.requests[0], model.requests[2]).map((block) => block.text)).toEqual([text, "Next"]);
  });

  test.each(["agentTurn", "systemEvent"])("each due %s is claimed by one of them", async (kind) => {
    const { a, b, model, hook } = await replicas();
    for (let n = 0; n < 5; n++) {
      model.script.push(...scheduleNow(kind, `JOB-${n}`), { text: "Scheduled." }, { text: `Ran ${n}.` });
      await (n % 2 ? a : b).ask("Schedule it", { session: `s${n}` });
      await until(() => hook.posts.length > n);
    }
    // A shutdown waits for whatever either has claimed.
    await Promise.all([a.stop(), b.stop()]);
    expect(hook.posts.map(({ text }) => text)).toEqual([0, 1, 2, 3, 4].map((n) => `Ran ${n}.`));
    expect(
      model.requests.flatMap(
        ({ body }) =>
          wireBlocks(body)
            .at(-1)
            .text.match(/(?<!")JOB-\d(?!")/g) ?? [],
      ),
    ).toEqual([0, 1, 2, 3, 4].map((n) => `JOB-${n}`));
  });

  test("a job whose replica is killed is run by the other", async () => {
    const { a, b, start, model, hook } = await replicas();
    await b.stop();
    model.respond = ({ body }) =>
      wireBlocks(body).at(-1).text.endsWith("THE-JOB") ? { hang: true, text: "…" } : undefined;
    model.script.push(...scheduleNow("agentTurn", "THE-JOB"));
    await a.ask("Schedule it");
    await until(() => model.requests.length === 4);
    model.respond = () => ({ text: "Ran." });
    await start();
    await a.stop("SIGKILL");
    await until(() => hook.posts.length);
    expect(hook.posts).toMatchObject([{ trigger: "cron", text: "Ran." }]);
  });

  test("a due heartbeat is claimed by one of them", async () => {
    const since = Date.now();
    const files = { "HEARTBEAT.md": "- Check the oven." };
    const { a, b, model, hook } = await replicas({ files, defaults: { heartbeat: { every: "1s" } } });
    await until(() => hook.posts.length >= 6);
    await Promise.all([a.stop(), b.stop()]);
    // A slow machine only makes them rarer. If both claimed each one, there would be two a second.
    expect(model.requests.length).toBeLessThanOrEqual((Date.now() - since) / 1000);
    expect([hook.posts.length, eachExtendsTheLast(model.requests)]).toEqual([model.requests.length, true]);
  });

  test("hold 200 turns at once within PostgreSQL's default limit on connections", async () => {
    const { a, b, model, sql } = await replicas();
    const held = Array.from({ length: 200 }, () => holdNext(model));
    const turns = Promise.all(held.map((_, n) => (n % 2 ? a : b).ask("Hi", { session: `s${n}` })));
    await Promise.all(held.map(({ reached }) => reached));
    const connections = await sql(
      "SELECT FROM pg_stat_activity WHERE application_name = 'proem' AND datname = current_database()",
    );
    expect(connections.length).toBeLessThanOrEqual(16);
    for (const { release } of held) release();
    expect((await turns).map(({ text }) => text)).toEqual(Array(200).fill("Done."));
  });

  test("an outage gives 503, and they recover with no restart", async () => {
    const { a, b, start, model } = await replicas();
    const { text } = await a.ask("Before", { session: "s" });
    const held = holdNext(model);
    const caught = a.ask("During", { session: "s" }).catch((error) => error);
    await held.reached;
    await postgres.stop();
    held.release();
    const refusal = { status: 503, code: "store_unavailable", message: expect.not.stringContaining(PASSWORD) };
    expect(await caught).toMatchObject(refusal);
    await expect(b.stream("During", { session: "s" })).rejects.toMatchObject(refusal);
    const late = await start();
    for (const replica of [a, late]) expect((await replica.call("/health")).status).toBe(503);

    await postgres.start();
    for (const replica of [a, b, late]) {
      await until(async () => (await replica.call("/health")).status === 200);
      await replica.ask("After", { session: "s" });
      expect(JSON.stringify(replica.run.output)).not.toContain(PASSWORD);
    }
    expect(addedBy(model.requests[0], model.requests[2]).map((block) => block.text)).toEqual([text, "After"]);
  });
});
