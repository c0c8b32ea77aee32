import { constants, readFileSync } from "node:fs";
import { access, mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { withFileLock } from "../../disk/change.js";
import { keyedQueue } from "../../disk/queue.js";
import { statOf } from "../../disk/stamps.js";
import { writeAtomically } from "../../disk/write.js";
import type { CallContext } from "../tool.js";
import { absolutePath, permittedPath } from "./access.js";

const MAX_BYTES = 32 * 1024 * 1024;

/** A session and its sub-agents wait here in order, and so need not poll for the folder's lock. */
const inTurn = keyedQueue();

/**
 * Replaces a file's content with what `change` makes of it, and gives its path as the model should know it.
 * `written` is the text that the model supplied for it.
 */
export async function changeFile(
  given: string,
  written: string,
  context: CallContext,
  change: (before: Buffer | undefined) => string | Uint8Array,
): Promise<string> {
  const path = permittedPath(given, "write", context);
  const folder = dirname(path);
  if (statOf(path)?.isFile() === false) throw new Error(`${given} is not a file.`);
  if (!statOf(folder)) {
    // A change that is going to be refused must not leave folders behind.
    change(undefined);
    await mkdir(folder, { recursive: true });
  }

  async function save(assertUnchanged: () => void): Promise<void> {
    const stats = statOf(path);
    if (stats && stats.size > MAX_BYTES)
      throw new Error(`${given} is over the limit of ${MAX_BYTES} bytes for a change.`);
    // Replacing a file takes no right to write to it, so a read-only one needs this check.
    if (stats) await access(path, constants.W_OK);
    const before = stats && readFileSync(path);
    const content = change(before);
    // Notes stay joined to their hard links. Any other file is parted from them, since they may lie anywhere.
    const inPlace = before && stats.nlink > 1 && /\.md$/i.test(path);
    if (!inPlace) return writeAtomically(path, content, 0o666, assertUnchanged);
    assertUnchanged();
    await writeFile(path, content).catch(async (error) => {
      // On a full disk the old content still fits where it was.
      await writeFile(path, before);
      throw error;
    });
  }

  await inTurn(folder, () => withFileLock(path, save, context.signal), context.signal);
  context.quote(path, written);
  return context.sandbox ? absolutePath(given, context) : given;
}
