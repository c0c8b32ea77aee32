import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { unescape as decode } from "node:querystring";
import { sha256 } from "../disk/hash.js";
import { acquireLock, type Lock } from "../disk/lock.js";
import { namesIn } from "../disk/read.js";
import { statOf } from "../disk/stamps.js";
import { writeAtomically } from "../disk/write.js";
import { messageOf, ProemError } from "../text/notice.js";
import { appendToLog, readLog } from "./log-file.js";
import { keyedQueue, type Lease, type Store } from "./store.js";

const MAX_NAME = 200;
/** A name with this mark is the start of a long key and its hash. The key itself is in a `.key` file beside the log. */
const SHORTENED = "~";

/** Capitals are escaped too, since some file systems do not tell them from small letters. */
function fileName(key: string): string {
  const name = encodeURIComponent(key.toWellFormed()).replace(/%..|[^a-z0-9_-]/g, (char) =>
    char.length > 1 ? char.toLowerCase() : `%${char.charCodeAt(0).toString(16)}`,
  );
  return name.length > MAX_NAME ? name.slice(0, 60) + SHORTENED + sha256(key) : name;
}

const textIn = (path: string): string | undefined => statOf(path) && readFileSync(path, "utf8");

/** Keeps each key's log as JSON Lines in `folder`, which only its owner can open. */
export function fileStore(folder: string): Store {
  const inTurn = keyedQueue();
  const base = (key: string): string => join(folder, fileName(key));

  async function acquire(path: string, signal?: AbortSignal): Promise<Lock> {
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      return await acquireLock(path, signal);
    } catch (error) {
      signal?.throwIfAborted();
      const fix = "Mend its permissions, or set PROEM_STATE_DIR to a folder that can be written.";
      throw new ProemError("store-unusable", `Nothing can be stored in ${folder}: ${messageOf(error)}. ${fix}`);
    }
  }

  async function locked<T>(key: string, work: (lease: Lease) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const [name, path] = [fileName(key), base(key)];
    const lock = await acquire(path, signal);
    const sizeNow = (): number => statOf(`${path}.jsonl`)?.size ?? 0;
    let size = sizeNow();
    // A process that was suspended can reach a write before the lock's own timer sees the loss.
    const assertHeld = (): void => {
      if (lock.lost || size !== sizeNow())
        throw new ProemError("lock-lost", `Another process changed ${key} while this one was using it. Try again.`);
    };
    const inOrder = keyedQueue();
    try {
      return await work({
        append: (record) =>
          inOrder(key, async () => {
            assertHeld();
            if (!size && name.includes(SHORTENED)) await writeAtomically(`${path}.key`, key);
            size = await appendToLog(`${path}.jsonl`, record).catch((error) => {
              size = sizeNow();
              throw error;
            });
          }),
        put: (document) =>
          inOrder(key, async () => {
            assertHeld();
            await writeAtomically(`${path}.json`, document);
          }),
      });
    } finally {
      lock.release();
    }
  }

  return {
    lock: (key, work, signal) => inTurn(key, () => locked(key, work, signal), signal),
    read: async (key, cursor) => readLog(`${base(key)}.jsonl`, cursor),
    get: async (key) => textIn(`${base(key)}.json`),
    list: async (prefix) =>
      namesIn(folder)
        .flatMap((file) => {
          const name = /^(.+)\.jsonl$/.exec(file)?.[1];
          const key = name && (name.includes(SHORTENED) ? textIn(join(folder, `${name}.key`)) : decode(name));
          return key?.startsWith(prefix) && fileName(key) === name
            ? { key, updatedAt: statOf(join(folder, file))?.mtimeMs ?? 0 }
            : [];
        })
        .sort((a, b) => b.updatedAt - a.updatedAt),
    describe: (key) => `${base(key)}.json*`,
  };
}
