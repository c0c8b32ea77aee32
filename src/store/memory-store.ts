import { keyedQueue } from "../disk/queue.js";
import { expired, type Store } from "./store.js";

/** A store that lasts as long as the process. */
export function memoryStore(): Store {
  const logs = new Map<string, { records: string[]; updatedAt: number }>();
  const documents = new Map<string, { text: string; at: number }>();
  const inTurn = keyedQueue();
  return {
    lock: (key, work, signal) =>
      inTurn(
        key,
        () =>
          work({
            async append(record) {
              const records = logs.get(key)?.records ?? [];
              records.push(record);
              logs.delete(key);
              logs.set(key, { records, updatedAt: Date.now() });
            },
            put: async (text) => void documents.set(key, { text, at: Date.now() }),
          }),
        signal,
      ),
    async read(key, cursor) {
      const records = logs.get(key)?.records ?? [];
      return { records: records.slice(cursor), cursor: records.length };
    },
    get: async (key) => documents.get(key)?.text,
    async expire(prefix, limits) {
      const all = [...documents].flatMap(([key, { text, at }]) =>
        key.startsWith(prefix) ? { key, at, bytes: key.length + text.length } : [],
      );
      for (const { key } of expired(all, limits)) documents.delete(key);
    },
    list: async (prefix) =>
      [...logs].flatMap(([key, { updatedAt }]) => (key.startsWith(prefix) ? { key, updatedAt } : [])).reverse(),
    describe: (key) => `${key} (in memory)`,
  };
}
