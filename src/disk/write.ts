import { mkdir, open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { realPathOf } from "./read.js";
import { statOf } from "./stamps.js";

let serial = 0;

/** Replaces a file in one step, through any link, so that a kill leaves the old content or the new. */
export async function writeAtomically(path: string, content: string | Uint8Array, mode = 0o600): Promise<void> {
  const target = realPathOf(path);
  const draft = `${target}.${process.pid}-${serial++}.tmp`;
  await mkdir(dirname(target), { recursive: true, mode: 0o700 });
  const file = await open(draft, "w", statOf(target)?.mode ?? mode);
  try {
    await file.writeFile(content);
    await file.datasync();
    await file.close();
    await rename(draft, target);
  } catch (error) {
    await file.close();
    await rm(draft, { force: true });
    throw error;
  }
}
