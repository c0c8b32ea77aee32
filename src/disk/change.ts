import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { acquireLock, type Lock } from "./lock.js";
import { realPathOf } from "./read.js";
import { statOf } from "./stamps.js";
import { removeDrafts, writeError } from "./write.js";

function versionOf(path: string): string {
  const stats = statOf(path);
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : "";
}

/**
 * Lets `work` read and change a file while no other Proem process does. The file's folder must exist.
 * `work` calls `assertUnchanged` just before it writes, since an editor takes no lock and a suspended process loses its own.
 */
export async function withFileLock<T>(
  path: string,
  work: (assertUnchanged: () => void) => Promise<T>,
  signal: AbortSignal,
): Promise<T> {
  const target = realPathOf(path);
  const locks: Lock[] = [];
  try {
    // The folder is all that two processes are sure to share. One lock for it covers every spelling of a file's name.
    locks.push(await acquireLock(join(dirname(target), ".proem-write"), signal));
    // A hard link gives the file a name in some other folder too.
    const { nlink = 1, dev, ino } = statOf(target) ?? {};
    if (nlink > 1) locks.push(await acquireLock(join(tmpdir(), `proem-write-${dev}-${ino}`), signal));
    await removeDrafts(target);
    const version = versionOf(target);
    return await work(() => {
      if (versionOf(target) !== version) throw new Error(`${path} was changed meanwhile, and left so. Try again.`);
    });
  } catch (error) {
    throw writeError(path, error);
  } finally {
    for (const lock of locks) lock.release();
  }
}
