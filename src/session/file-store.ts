import {
  appendFileSync,
  closeSync,
  fdatasync,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { namesIn } from "../disk/read.js";
import { statOf } from "../disk/stamps.js";
import { writeAtomically } from "../disk/write.js";
import { codeOf, ProemError } from "../text/notice.js";
import { keyedQueue, type Lease, type Store } from "./store.js";

/** How long the lock of a killed process stays in the way. */
const STALE_MS = 5000;
const NEWLINE = 10;
const MAX_NAME = 230;

/** Capitals are escaped too, since some file systems do not tell them from small letters. */
function fileName(key: string): string {
  const name = encodeURIComponent(key).replace(/%..|[^a-z0-9_-]/g, (char) =>
    char.length > 1 ? char.toLowerCase() : `%${char.charCodeAt(0).toString(16)}`,
  );
  if (name.length > MAX_NAME)
    throw new ProemError("bad-session", `The key "${key}" is too long to store. Use a shorter one.`);
  return name;
}

function bytesFrom(fd: number, start: number): Buffer {
  const bytes = Buffer.allocUnsafe(Math.max(0, fstatSync(fd).size - start));
  return bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, start));
}

async function appendLine(path: string, record: string): Promise<void> {
  const fd = openSync(path, "a+", 0o600);
  try {
    // A line with no end is a write that a kill cut short. It never counted, so it goes.
    const { size } = fstatSync(fd);
    if (size && bytesFrom(fd, size - 1)[0] !== NEWLINE) ftruncateSync(fd, bytesFrom(fd, 0).lastIndexOf(NEWLINE) + 1);
    appendFileSync(fd, `${record}\n`);
    await new Promise<void>((resolve, reject) => fdatasync(fd, (error) => (error ? reject(error) : resolve())));
  } finally {
    closeSync(fd);
  }
}

/** Keeps each key's log as JSON Lines in `folder`, which only its owner can open. */
export function fileStore(folder: string): Store {
  const inTurn = keyedQueue();
  const base = (key: string): string => join(folder, fileName(key));

  async function locked<T>(key: string, work: (lease: Lease) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const { default: lockfile } = await import("proper-lockfile");
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    let lost = false;
    const options = { realpath: false, stale: STALE_MS, update: 1000, onCompromised: () => (lost = true) };
    let release: (() => void) | undefined;
    while (!release) {
      try {
        release = lockfile.lockSync(base(key), options);
      } catch (error) {
        if (codeOf(error) !== "ELOCKED") throw error;
        await sleep(25, undefined, { signal });
      }
    }
    const held = (): string => {
      if (lost)
        throw new ProemError("lock-lost", `Another process took over ${key} while this one was stalled. Try again.`);
      return base(key);
    };
    try {
      return await work({
        append: async (record) => appendLine(`${held()}.jsonl`, record),
        put: async (document) => writeAtomically(`${held()}.json`, document),
      });
    } finally {
      if (!lost) release();
    }
  }

  return {
    lock: (key, work, signal) => inTurn(key, () => locked(key, work, signal), signal),
    async read(key, cursor) {
      const path = `${base(key)}.jsonl`;
      const size = statOf(path)?.size ?? 0;
      // A cursor that goes back tells the caller that the log was deleted or replaced.
      if (size <= cursor) return { records: [], cursor: size };
      const fd = openSync(path, "r");
      try {
        const bytes = bytesFrom(fd, cursor);
        const end = bytes.lastIndexOf(NEWLINE) + 1;
        return { records: bytes.toString("utf8", 0, end).split("\n").slice(0, -1), cursor: cursor + end };
      } finally {
        closeSync(fd);
      }
    },
    get: async (key) => (statOf(`${base(key)}.json`) ? readFileSync(`${base(key)}.json`, "utf8") : undefined),
    list: async (prefix) =>
      namesIn(folder)
        .filter((name) => name.endsWith(".jsonl") && name.startsWith(fileName(prefix)))
        .map((name) => ({
          key: decodeURIComponent(name.slice(0, -".jsonl".length)),
          updatedAt: statOf(join(folder, name))?.mtimeMs ?? 0,
        }))
        .sort((a, b) => b.updatedAt - a.updatedAt),
    describe: (key) => `${base(key)}.json*`,
  };
}
