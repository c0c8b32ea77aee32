import { appendFileSync, closeSync, fdatasync, fstatSync, ftruncateSync, openSync, readSync } from "node:fs";
import { sha256 } from "../disk/hash.js";
import { statOf } from "../disk/stamps.js";
import { parseJson } from "../text/json.js";

// Importing node:util as a module would load all that it otherwise loads on demand.
const { promisify } = process.getBuiltinModule("node:util");

const NEWLINE = 10;
/** A cursor is an offset times this, plus a check of the bytes before that offset. */
const CHECKS = 2 ** 20;
const CHECKED_BYTES = 256;

function bytesOf(fd: number, start: number, end = fstatSync(fd).size): Buffer {
  const bytes = Buffer.allocUnsafe(Math.max(0, end - start));
  return bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, start));
}

/** The check shows when another file, such as a backup, has taken the log's place. */
function cursorAt(fd: number, offset: number): number {
  const first = bytesOf(fd, 0, Math.min(offset, CHECKED_BYTES));
  const last = bytesOf(fd, Math.max(0, offset - CHECKED_BYTES), offset);
  return (
    offset && offset * CHECKS + Number.parseInt(sha256(Buffer.concat([first, last]).toString("latin1")).slice(0, 5), 16)
  );
}

/** How many of the bytes count. An unfinished object at the end is a write that a kill cut short, and does not. */
function wholeLength(bytes: Buffer): number {
  const end = bytes.lastIndexOf(NEWLINE) + 1;
  const tail = bytes.toString("utf8", end);
  return /^[{\0]/.test(tail) && parseJson(tail) === undefined ? end : bytes.length;
}

export function readLog(path: string, cursor: number): { records: string[]; cursor: number } {
  if (!statOf(path)) return { records: [], cursor: 0 };
  const fd = openSync(path, "r");
  try {
    const offset = Math.floor(cursor / CHECKS);
    if (cursorAt(fd, offset) !== cursor) return { records: [], cursor: 0 };
    const bytes = bytesOf(fd, offset);
    const length = wholeLength(bytes);
    const lines = bytes.toString("utf8", 0, length).split("\n");
    return { records: lines.filter((line) => line.trim()), cursor: cursorAt(fd, offset + length) };
  } finally {
    closeSync(fd);
  }
}

/** Adds a line, waits until it is on the disk, and gives the file's new size. */
export async function appendToLog(path: string, record: string): Promise<number> {
  const fd = openSync(path, "a+", 0o600);
  try {
    const endsMidLine = (): boolean => (bytesOf(fd, Math.max(0, fstatSync(fd).size - 1))[0] ?? NEWLINE) !== NEWLINE;
    if (endsMidLine()) ftruncateSync(fd, wholeLength(bytesOf(fd, 0)));
    appendFileSync(fd, `${endsMidLine() ? "\n" : ""}${record}\n`);
    const { size } = fstatSync(fd);
    await promisify(fdatasync)(fd);
    return size;
  } finally {
    closeSync(fd);
  }
}
