import {
  closeSync,
  constants,
  ftruncateSync,
  mkdirSync,
  openSync,
  readFileSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { unescape as decode } from "node:querystring";
import { sha256 } from "../disk/hash.js";
import { acquireLock, type Lock } from "../disk/lock.js";
import { keyedQueue } from "../disk/queue.js";
import { namesIn } from "../disk/read.js";
import { statOf } from "../disk/stamps.js";
import { writeAtomically, writeError } from "../disk/write.js";
import { messageOf, ProemError } from "../text/notice.js";
import { appendToLog, readLog } from "./log-file.js";
import { probeWrite } from "./probe.js";
import { type DocumentStore, expired, type Lease, type Store } from "./store.js";

/** About the size of a session's first record, which holds the whole prompt. */
const PROBE_BYTES = 32 * 1024;
/** The least that a file takes on a disk. */
const BLOCK_BYTES = 4096;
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

/** A document expires by its date, and the file system may have another clock than this process. */
const touch = (path: string): void => utimesSync(path, new Date(), new Date());

const sizeOf = (path: string): number => statOf(path)?.size ?? 0;

/** Keeps each key's log as JSON Lines in `folder`, which only its owner can open. */
export function fileStore(folder: string): Store {
  const inTurn = keyedQueue();
  const base = (key: string): string => join(folder, fileName(key));
  /** The last write or probe that failed, until a probe of its size succeeds. */
  let failed: { path: string; bytes: number } | undefined;

  function unusable(path: string, error: unknown): ProemError {
    const known = writeError(path, error);
    if (known instanceof ProemError) return known;
    const fix = "Mend its permissions, or set PROEM_STATE_DIR to a folder that can be written.";
    return new ProemError("store-unusable", `Nothing can be stored in ${folder}: ${messageOf(error)}. ${fix}`);
  }

  async function acquire(path: string, signal?: AbortSignal): Promise<Lock> {
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      return await acquireLock(path, signal);
    } catch (error) {
      signal?.throwIfAborted();
      throw unusable(folder, error);
    }
  }

  /** A log grows from its end, which is where a limit on a file's size is met. */
  function probe(path: string, bytes: number): void {
    try {
      probeWrite(folder, path.endsWith(".jsonl") ? sizeOf(path) : 0, bytes);
    } catch (error) {
      failed = { path, bytes };
      throw unusable(path, error);
    }
  }

  async function locked<T>(key: string, work: (lease: Lease) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const path = base(key);
    const log = `${path}.jsonl`;
    const lock = await acquire(path, signal);
    const inOrder = keyedQueue();
    let size = sizeOf(log);

    async function appendRecord(file: string, record: string): Promise<void> {
      if (!size && fileName(key).includes(SHORTENED)) await writeAtomically(`${path}.key`, key);
      size = await appendToLog(file, record).catch((error) => {
        size = sizeOf(file);
        throw error;
      });
    }
    const write = (file: string, text: string, save: typeof appendRecord): Promise<void> =>
      inOrder(key, async () => {
        // A process that was suspended can reach a write before the lock's own timer sees the loss.
        if (lock.lost || size !== sizeOf(log))
          throw new ProemError("lock-lost", `Another process changed ${key} while this one was using it. Try again.`);
        await save(file, text).catch((error) => {
          failed = { path: file, bytes: Buffer.byteLength(text) + 1 };
          throw writeError(file, error);
        });
      });

    async function remove(): Promise<void> {
      // A checkpoint must not outlast its log.
      for (const ending of ["json", "jsonl", "key"]) await rm(`${path}.${ending}`, { force: true });
      size = 0;
    }

    try {
      return await work({
        delete: () => write(log, "", remove),
        append: (record) => write(log, record, appendRecord),
        put: (document) => write(`${path}.json`, document, writeAtomically).then(() => touch(`${path}.json`)),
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
    async expire(prefix, limits) {
      const documents = [];
      for (const name of statOf(folder) ? await readdir(folder) : []) {
        const path = join(folder, name);
        const stats =
          name.startsWith(fileName(prefix)) &&
          !/\.(jsonl|key|lock)$/.test(name) &&
          (await stat(path).catch(() => undefined));
        if (stats) documents.push({ path, at: stats.mtimeMs, bytes: Math.max(stats.size, BLOCK_BYTES) });
      }
      for (const { path } of expired(documents, limits)) await rm(path, { force: true });
    },
    describe: (key) => `${base(key)}.json*`,
    async check(key) {
      if (failed) probe(failed.path, failed.bytes);
      failed = undefined;
      probe(key === undefined ? folder : `${base(key)}.jsonl`, PROBE_BYTES);
    },
  };
}

/** For documents whose loss costs only a cache miss. A write takes no lock and does not wait for the disk, so it may be torn. */
export function quickFileStore(folder: string): DocumentStore {
  const inTurn = keyedQueue();
  const { get, expire } = fileStore(folder);
  async function put(key: string, document: string): Promise<void> {
    const path = join(folder, `${fileName(key)}.json`);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    // To empty a file first, or to rename one over it, makes ext4 write it to the disk at once.
    const bytes = Buffer.from(document);
    const file = openSync(path, constants.O_WRONLY | constants.O_CREAT, 0o600);
    try {
      writeFileSync(file, bytes);
      ftruncateSync(file, bytes.length);
    } finally {
      closeSync(file);
    }
    touch(path);
  }
  return { get, expire, lock: (key, work) => inTurn(key, () => work({ put: (document) => put(key, document) })) };
}
