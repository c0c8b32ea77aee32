import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, expect, test } from "vitest";

function gate() {
  const made = {};
  made.opened = new Promise((resolve) => {
    made.open = resolve;
  });
  return made;
}

/**
 * What every store must do; call it inside a `describe`. `connect` gives two handles on the same data, as two
 * processes would have. The data need not be empty, since each test uses keys of its own.
 */
export function storeContract(connect) {
  let stores = [];
  const open = async () => {
    stores = await connect();
    return { a: stores[0], b: stores[1], key: `test:${randomUUID()}:` };
  };
  afterEach(() => Promise.all([...new Set(stores)].map((store) => store.close?.())));
  const append = (store, key, ...records) =>
    store.lock(key, async (lease) => {
      for (const record of records) await lease.append(record);
    });
  const recordsOf = async (store, key) => (await store.read(key, 0)).records;

  test("an unknown key is empty, and reading it creates nothing", async () => {
    const { a, key } = await open();
    expect(await a.read(key, 0)).toEqual({ records: [], cursor: 0 });
    expect(await a.get(key)).toBeUndefined();
    expect(await a.list(key)).toEqual([]);
    expect(a.describe(key)).not.toBe("");
  });

  test("records come back in order and byte for byte", async () => {
    const { a, b, key } = await open();
    const records = ['{"b":1, "a":2.0}', '{"text":"\\u0000 \\ud800 日本語 🍞 \u2028"}', `{"x":"${"y".repeat(2e6)}"}`];
    await append(a, key, ...records);
    expect(await recordsOf(b, key)).toEqual(records);
  });

  test("a cursor gives only what came after it, and never goes back", async () => {
    const { a, b, key } = await open();
    await append(a, key, '"é"', "2");
    const first = await b.read(key, 0);
    expect(await b.read(key, first.cursor)).toEqual({ records: [], cursor: first.cursor });
    await append(a, key, "3");
    const second = await b.read(key, first.cursor);
    expect(second.records).toEqual(["3"]);
    expect(second.cursor).toBeGreaterThan(first.cursor);
    expect(await a.read(key, first.cursor)).toEqual(second);
  });

  test("a cursor goes back when its log is gone", async () => {
    const { a, key } = await open();
    await append(a, key, "1");
    const { cursor } = await a.read(key, 0);
    expect((await a.read(`${key}other`, cursor)).cursor).toBeLessThan(cursor);
  });

  test("a record counts at once, and stays when the work then fails", async () => {
    const { a, b, key } = await open();
    const work = a.lock(key, async (lease) => {
      await lease.append("1");
      expect(await recordsOf(b, key)).toEqual(["1"]);
      throw new Error("later failure");
    });
    await expect(work).rejects.toThrow("later failure");
    await append(b, key, "2");
    expect(await recordsOf(a, key)).toEqual(["1", "2"]);
  });

  test("a document is replaced whole, apart from the log", async () => {
    const { a, b, key } = await open();
    await a.lock(key, (lease) => lease.put('{"n": 1}'));
    await b.lock(key, (lease) => lease.put('{"n": "二"}'));
    expect(await a.get(key)).toBe('{"n": "二"}');
    expect(await recordsOf(a, key)).toEqual([]);
    expect(await a.list(key)).toEqual([]);
  });

  test("a deleted key is empty, and a log that is begun again under it is read from its start", async ({ skip }) => {
    const { a, b, key } = await open();
    await append(a, key, '"old"');
    await append(a, `${key}other`, "1");
    const { cursor } = await b.read(key, 0);
    await a.lock(key, async (lease) => {
      skip(!lease.delete, "A store need not have this.");
      await lease.put("{}");
      await lease.delete();
    });
    expect([await recordsOf(b, key), await b.get(key), await b.list(key)]).toMatchObject([
      [],
      undefined,
      [{ key: `${key}other` }],
    ]);
    await append(a, key, '"new"', '"newer"');
    expect((await b.read(key, cursor)).cursor).toBeLessThan(cursor);
    expect(await recordsOf(b, key)).toEqual(['"new"', '"newer"']);
  });

  test("any key works, and no two are confused", async () => {
    const { a, b, key } = await open();
    const long = "会話".repeat(200);
    const names = ["a", "A", "a.jsonl", "../a", "a/b", "%61", "a_", "it's; --", "گروه 🍞", `${long}1`, `${long}2`];
    for (const name of names) await append(a, key + name, JSON.stringify(name));
    for (const name of names) expect(await recordsOf(b, key + name)).toEqual([JSON.stringify(name)]);
    const listed = async (prefix) => (await b.list(key + prefix)).map((row) => row.key.slice(key.length)).sort();
    expect(await listed("")).toEqual(names.toSorted());
    expect(await listed("%")).toEqual(["%61"]);
    expect(await listed("a_")).toEqual(["a_"]);
    expect(await listed(long)).toEqual([`${long}1`, `${long}2`]);
  });

  test("the list starts with the key that was written last", async () => {
    const { a, key } = await open();
    for (const name of ["x", "y"]) await append(a, key + name, "1");
    // Clocks are coarse, so the write is repeated until its time can differ.
    await expect
      .poll(async () => {
        await append(a, `${key}x`, "2");
        const [first, second] = await a.list(key);
        return first.updatedAt > second.updatedAt && first.key;
      })
      .toBe(`${key}x`);
  });

  test("writers of one key take turns", async () => {
    const { a, b, key } = await open();
    const count = (store) =>
      store.lock(key, async (lease) => {
        const { length } = await recordsOf(store, key);
        await lease.append(String(length));
        await lease.append(String(length + 1));
      });
    await Promise.all([a, b, a, b, a, b].map(count));
    expect(await recordsOf(a, key)).toEqual(Array.from({ length: 12 }, (_, index) => String(index)));
  });

  test("a held key stops no other key, and a waiter can give up", async () => {
    const { a, b, key } = await open();
    const [held, done] = [gate(), gate()];
    const holder = a.lock(key, async () => {
      held.open();
      await done.opened;
      return "result";
    });
    await held.opened;
    const stop = new AbortController();
    const waiters = Promise.allSettled([a, b].map((store) => store.lock(key, (one) => one.append("1"), stop.signal)));
    await append(a, `${key}other`, "1");
    stop.abort(new Error("gave up"));
    expect((await waiters).map(({ status }) => status)).toEqual(["rejected", "rejected"]);
    done.open();
    expect(await holder).toBe("result");
    await append(b, key, "2");
    expect(await recordsOf(a, key)).toEqual(["2"]);
  });

  test("documents expire by age and then by size, and only under the prefix", async ({ skip }) => {
    const { a, b, key } = await open();
    skip(!a.expire, "A store need not have this.");
    const names = ["other", "p1", "p2", "p3"];
    for (const name of names) {
      await a.lock(key + name, (lease) => lease.put("x".repeat(10_000)));
      await sleep(20);
    }
    const left = async () =>
      (await Promise.all(names.map(async (name) => ((await b.get(key + name)) ? name : [])))).flat();
    await a.expire(`${key}p`, { before: 0, maxBytes: 25_000 });
    expect(await left()).toEqual(["other", "p2", "p3"]);
    await a.expire(`${key}p`, { before: Date.now() + 1000, maxBytes: 25_000 });
    expect(await left()).toEqual(["other"]);
  });
}
