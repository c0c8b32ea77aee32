import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { statOf } from "../../disk/stamps.js";
import { writeAtomically } from "../../disk/write.js";

export async function saveFile(path: string, content: string | Uint8Array): Promise<void> {
  const stats = statOf(path);
  if (stats && !stats.isFile()) throw new Error(`${path} is not a file.`);
  await mkdir(dirname(path), { recursive: true });
  // Replacing a file that has other hard links would part it from them.
  await (stats && stats.nlink > 1 ? writeFile(path, content) : writeAtomically(path, content, 0o666));
}
