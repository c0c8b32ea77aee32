import { type FileHandle, mkdir, open, rename, rm } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { codeOf, ProemError } from "../text/notice.js";
import { pathsIn, realPathOf } from "./read.js";
import { statOf } from "./stamps.js";

const DRAFT = ".proem-draft-";

const CAUSES: Record<string, string> = {
  ENOSPC: "the disk is full. Free some space",
  EDQUOT: "the disk quota is used up. Free some space",
  EFBIG: "it would pass the limit on a file's size. Raise the limit",
  EROFS: "the file system is read-only. Make it writable",
};

/** The error to throw for a failed write. Node's own names no path when the file was already open. */
export function writeError(path: string, error: unknown): unknown {
  const cause = CAUSES[codeOf(error) ?? ""];
  return cause ? new ProemError("cannot-write", `Cannot write to ${path}, because ${cause}, and try again.`) : error;
}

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
  let file: FileHandle | undefined;
  try {
    await mkdir(dirname(target), { recursive: true, mode: 0o700 });
    const kept = statOf(target)?.mode;
    file = await open(draft, "w", kept ?? mode);
    // `open` takes the umask off the mode. Some file systems have one mode for all, and refuse `chmod`.
    if (kept !== undefined && kept !== (await file.stat()).mode) await file.chmod(kept);
    await file.writeFile(content);
    await file.datasync();
    await file.close();
    lastCheck?.();
    await rename(draft, target);
  } catch (error) {
    await file?.close();
    if (file) await rm(draft, { force: true });
    throw writeError(path, error);
  }
}

/** Removes what killed writers of a file have left beside it. No other process may be writing that file. */
export async function removeDrafts(target: string): Promise<void> {
  const drafts = pathsIn(dirname(target)).filter((path) => basename(path).startsWith(basename(target) + DRAFT));
  await Promise.all(drafts.map((path) => rm(path, { force: true })));
}
