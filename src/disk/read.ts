import { closeSync, constants, fstatSync, openSync, readdirSync, readSync, realpathSync, type Stats } from "node:fs";
import { join } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { codeOf, messageOf, ProemError } from "../text/notice.js";
import { lineAt } from "../text/outline.js";

export interface TextFile {
  /** With `\n` line ends and no byte-order mark. */
  text: string;
  stats: Stats;
  /** Set where the file was over the limit: the offset at which the text joins its beginning to its end. */
  seam?: number;
}

export const decodeText = (bytes: Uint8Array): string => legacyHookDecode(bytes).replace(/\r\n?/g, "\n");

/** A stray accent from an old code page still leaves a readable text. One bad character in five does not. */
function isText(text: string): boolean {
  if (text.includes("\0")) return false;
  const start = text.slice(0, 4096);
  return !start.includes("\ufffd") || (start.split("\ufffd").length - 1) * 5 <= start.length;
}

const CAUSES: Record<string, string> = {
  ENOENT: "does not exist, or is a link to a file that does not",
  EACCES: "may not be opened by this user",
  EISDIR: "is a folder",
  ELOOP: "is a link that leads back to itself",
};

/** A failure of the file system, in words. */
export const unreadable = (path: string, error: unknown): ProemError =>
  new ProemError("unreadable", `${path} ${CAUSES[codeOf(error) ?? ""] ?? `cannot be opened: ${messageOf(error)}`}.`);

/**
 * Reads a regular text file. Past `maxBytes` it refuses, or with `edges` takes half of that from each end.
 * It throws `unreadable`, `not-a-file`, `too-large` or `not-text`, with a message that starts with the path.
 */
export function readText(path: string, maxBytes: number, oversize: "refuse" | "edges" = "refuse"): TextFile {
  let fd: number | undefined;
  try {
    // Without O_NONBLOCK, opening a FIFO would wait for a writer.
    fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const stats = fstatSync(fd);
    if (!stats.isFile()) {
      throw new ProemError(
        "not-a-file",
        `${path} is ${stats.isDirectory() ? "a folder" : "a pipe or device"}, not a file.`,
      );
    }
    const partial = stats.size > maxBytes;
    if (partial && oversize === "refuse") {
      throw new ProemError("too-large", `${path} has ${stats.size} bytes, over the limit of ${maxBytes}.`);
    }
    const bytes = Buffer.allocUnsafe(partial ? maxBytes : stats.size);
    let length = readSync(fd, bytes, 0, partial ? maxBytes / 2 : bytes.length, 0);
    if (partial) length += readSync(fd, bytes, length, length, stats.size - length);
    const text = decodeText(bytes.subarray(0, length));
    if (!isText(text)) {
      const line = lineAt(text, text.indexOf(text.includes("\0") ? "\0" : "\ufffd"));
      throw new ProemError("not-text", `${path} holds bytes that are not text${partial ? "" : `, on line ${line}`}.`);
    }
    return { text, stats, seam: partial ? decodeText(bytes.subarray(0, maxBytes / 2)).length : undefined };
  } catch (error) {
    throw error instanceof ProemError ? error : unreadable(path, error);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** The text of an optional file, or an empty string if it cannot be read. */
export function peekText(path: string): string {
  try {
    return readText(path, 8 * 1024 * 1024).text;
  } catch {
    return "";
  }
}

export const isMarkdown = (path: string): boolean => /\.(md|markdown|mdx|mdc)$/i.test(path);

/** Refuses a Markdown name that is a link to something else, such as a key. */
export function assertMarkdownTarget(path: string): void {
  const real = realPathOf(path);
  if (!isMarkdown(real)) {
    const link = real === path ? "" : ` is a link to ${real}, which`;
    throw new ProemError("not-markdown", `${path}${link} is not a Markdown file.`);
  }
}

export function realPathOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

/** The sorted names in a folder, or none where there is no such folder. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return [];
    throw unreadable(folder, error);
  }
}

/** The same where a folder that cannot be read is no fault. */
export function entriesIn(folder: string): string[] {
  try {
    return namesIn(folder);
  } catch {
    return [];
  }
}

export const pathsIn = (folder: string): string[] => namesIn(folder).map((name) => join(folder, name));

/** Every spelling of a name among a folder's entries, the standard one first. */
export const spellings = (names: readonly string[], standard: string): string[] =>
  names
    .filter((name) => name.length === standard.length && name.toLowerCase() === standard.toLowerCase())
    .sort((a, b) => Number(b === standard) - Number(a === standard));

/** The path of every spelling of a name that a folder has. */
export const spellingsIn = (folder: string, standard: string): string[] =>
  spellings(namesIn(folder), standard).map((name) => join(folder, name));
