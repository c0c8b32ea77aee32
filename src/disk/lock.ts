import { rmdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../text/notice.js";
import { statOf } from "./stamps.js";

/** How long the lock of a killed process stays in the way. */
const STALE_MS = 5000;
const RENEW_MS = 1000;
const POLL_MS = 25;

// Node ignores this signal, so that a write past the limit on a file's size fails with an error. The lock library's exit
// hook would end the process instead, unless there is another listener.
process.on("SIGXFSZ", () => undefined);

export interface Lock {
  /** Whether another process was seen to take it over, as one does when this process is suspended. */
  readonly lost: boolean;
  release(): void;
}

/** Takes a lock among processes, which is the folder `${path}.lock`. It waits until `signal` aborts. */
export async function acquireLock(path: string, signal?: AbortSignal): Promise<Lock> {
  const { default: lockfile } = await import("proper-lockfile");
  let lost = false;
  const options = { realpath: false, stale: STALE_MS, update: RENEW_MS, onCompromised: () => (lost = true) };
  let seen: { renewedAt?: number; since: number } | undefined;
  for (;;) {
    signal?.throwIfAborted();
    try {
      const release = lockfile.lockSync(path, options);
      return {
        get lost() {
          return lost;
        },
        release: () => void (lost || release()),
      };
    } catch (error) {
      if (codeOf(error) !== "ELOCKED") throw error;
    }
    // The library goes by the lock's date, which lies ahead once the clock is set back. A live holder keeps changing it.
    const renewedAt = statOf(`${path}.lock`)?.mtimeMs;
    if (!seen || seen.renewedAt !== renewedAt) seen = { renewedAt, since: performance.now() };
    else if (performance.now() - seen.since > STALE_MS) breakLock(path);
    await sleep(POLL_MS);
  }
}

function breakLock(path: string): void {
  try {
    rmdirSync(`${path}.lock`);
  } catch (error) {
    // Another waiter may have been quicker.
    if (codeOf(error) !== "ENOENT") throw error;
  }
}
