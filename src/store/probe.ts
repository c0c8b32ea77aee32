import { closeSync, mkdirSync, openSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";

/** Throws unless a file in `folder` can take `bytes` more after `offset`. It leaves no file behind. */
export function probeWrite(folder: string, offset: number, bytes: number): void {
  const path = join(folder, ".probe");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const fd = openSync(path, "w", 0o600);
  try {
    const zeros = Buffer.alloc(bytes);
    // A write that finds too little room is cut short, and only the next one fails.
    for (let done = 0; done < bytes; ) done += writeSync(fd, zeros, done, bytes - done, offset + done);
  } finally {
    try {
      // A network file system reports a full disk here.
      closeSync(fd);
    } finally {
      rmSync(path, { force: true });
    }
  }
}
