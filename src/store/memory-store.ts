import { keyedQueue } from "../disk/queue.js";
import { expired, type Store } from "./store.js";

/** A store that lasts as long as the process. */
export function memoryStore(): Store {
  const logs = new Map<string, { records: string[]; start: number; updatedAt: number }>();
  /** Each log begins above every cursor that was given out, so that one which was begun again is told from the old. */
  let appended = 0;
  const documents = new Map<string, { text: string; at: number }>();
  const inTurn = keyedQueue();
  return {
    lock: (key, work, signal) =>
      inTurn(
        key,
        () =>
          work({
            async append(record) {
              const { records, start } = logs.get(key) ?? { records: [] as string[], start: appended + 1 };
              records.push(record);
              appended += 2;
              logs.delete(key);
              logs.set(key, { records, start, updatedAt: Date.now() });
            },
            put: async (text) => void documents.set(key, { text, at: Date.now() }),
            async delete() {
              logs.delete(key);
              documents.delete(key);
            },
          }),
        signal,
      ),
    async read(key, cursor) {
      const { records = [], start = 0 } = logs.get(key) ?? {};
      if (cursor && cursor < start) return { records: [], cursor: 0 };
      return { records: records.slice(cursor && cursor - start), cursor: start + records.length };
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
