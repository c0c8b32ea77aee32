import { mkdir, open, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { namesIn, realPathOf } from "./read.js";
import { statOf } from "./stamps.js";

const DRAFT = ".proem-draft-";

let serial = 0;

/**
 * Replaces a file in one step, through any link, so that a kill leaves the old content or the new.
 * `lastCheck` runs just before that step, and may throw to stop it.
 */
export async function writeAtomically(
  path: string,
  content: string | Uint8Array,
  mode = 0o600,
  lastCheck?: () => void,
): Promise<void> {
  const target = realPathOf(path);
  const draft = `${target}${DRAFT}${process.pid}-${serial++}`;
  await mkdir(dirname(target), { recursive: true, mode: 0o700 });
  const file = await open(draft, "w", statOf(target)?.mode ?? mode);
  try {
    await file.writeFile(content);
    await file.datasync();
    await file.close();
    lastCheck?.();
    await rename(draft, target);
  } catch (error) {
    await file.close();
    await rm(draft, { force: true });
    throw error;
  }
}

/** Removes what killed writers of a file have left beside it. No other process may be writing that file. */
export async function removeDrafts(target: string): Promise<void> {
  const drafts = namesIn(dirname(target)).filter((name) => name.startsWith(basename(target) + DRAFT));
  await Promise.all(drafts.map((name) => rm(join(dirname(target), name), { force: true })));
}
