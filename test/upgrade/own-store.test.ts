import { describe } from "vitest";
import { storeContract } from "../support/store-contract.js";
import { contentsOf, upgradeSuite } from "./suite.js";

/** All that 0.1.0 asked of a store and no more: it has no `check` or `close`, and its cursor counts no records or bytes. */
class OwnStore {
  #rows = [];
  #documents = new Map();
  #holders = new Map();

  async lock(key, work, signal?) {
    while (this.#holders.has(key)) {
      signal?.throwIfAborted();
      await new Promise((resolve) => setTimeout(resolve, 2));
    }
    signal?.throwIfAborted();
    this.#holders.set(key, work);
    try {
      return await work({
        append: async (record) => void this.#rows.push({ key, record, id: 7 * this.#rows.length + 7, at: Date.now() }),
        put: async (document) => void this.#documents.set(key, document),
      });
    } finally {
      this.#holders.delete(key);
    }
  }

  async read(key, cursor) {
    const rows = this.#rows.filter((row) => row.key === key);
    return { records: rows.filter(({ id }) => id > cursor).map(({ record }) => record), cursor: rows.at(-1)?.id ?? 0 };
  }

  async get(key) {
    return this.#documents.get(key);
  }

  async list(prefix) {
    const rows = this.#rows.filter(({ key }) => key.startsWith(prefix));
    const latest = rows.filter((row) => row === rows.findLast(({ key }) => key === row.key));
    return latest.reverse().map(({ key, at }) => ({ key, updatedAt: at }));
  }

  describe() {
    return "a store of one's own";
  }
}

describe("a store that was written for 0.1.0", () => {
  storeContract(() => Array(2).fill(new OwnStore()));

  upgradeSuite(async (files) => {
    const store = new OwnStore();
    const { logs, documents } = contentsOf(files);
    for (const [key, records] of logs) for (const one of records) await store.lock(key, (lease) => lease.append(one));
    for (const [key, document] of documents) await store.lock(key, (lease) => lease.put(document));
    return () => store;
  });
});
