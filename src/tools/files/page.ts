import { createReadStream } from "node:fs";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { statOf } from "../../disk/stamps.js";
import { characterEdge } from "../../text/clip.js";

const NOTE_ROOM = 120;

interface PageRequest {
  /** The first line to show, and the character in it to start from. */
  from?: number;
  column?: number;
  lines?: number;
  chars: number;
  /** The parameter that the model sets to go on, and the number that it gives the first line. Default: 1. */
  parameter: string;
  first?: number;
}

/** The text of a file of any size, in pieces, with `\n` line ends. */
async function* piecesOf(path: string, signal: AbortSignal): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let afterReturn = false;
  for await (const bytes of createReadStream(path, { signal })) {
    decoder ??= new TextDecoder(getBOMEncoding(bytes) ?? "utf-8");
    const text: string = decoder.decode(bytes, { stream: true });
    yield (afterReturn ? text.replace(/^\n/, "") : text).replace(/\r\n?/g, "\n");
    afterReturn = text.endsWith("\r");
  }
}

/** A little over `size` characters, after skipping some lines and then some characters of the next one. */
async function excerpt(
  pieces: AsyncIterable<string> | string[],
  skip: { lines: number; chars: number },
  size: number,
): Promise<{ text: string; passed: number }> {
  let [text, passed, chars] = ["", 0, skip.chars];
  for await (const piece of pieces) {
    let at = 0;
    while (passed < skip.lines && at < piece.length) {
      const end = piece.indexOf("\n", at);
      at = end < 0 ? piece.length : end + 1;
      if (end >= 0) passed++;
    }
    const rest = piece.slice(at);
    const lineEnd = rest.indexOf("\n");
    text += rest.slice(lineEnd < 0 ? chars : Math.min(chars, lineEnd));
    chars = lineEnd < 0 ? Math.max(0, chars - rest.length) : 0;
    if (text.length > size + 1) break;
  }
  return { text, passed };
}

/** Some lines of a text, with a note on how to get the rest. A line too long for one page goes on by `column`. */
export async function pageOf(pieces: AsyncIterable<string> | string[], request: PageRequest): Promise<string> {
  const { parameter, first = 1 } = request;
  const from = Math.max(first, Math.floor(request.from ?? first));
  const column = Math.max(0, Math.floor(request.column ?? 0));
  const room = Math.max(request.chars - NOTE_ROOM, 20);
  const { text, passed } = await excerpt(pieces, { lines: from - first, chars: column }, room);
  if (!text && from > first) throw new Error(`${parameter}=${from} is past the end, which is at ${passed + first}.`);

  const all = text.replace(/\n$/, "").split("\n");
  const [start = ""] = all;
  if (start.length > room) {
    const cut = characterEdge(start, room, "back") || room;
    return `${start.slice(0, cut)}\n[This line goes on. Continue with ${parameter}=${from} and column=${column + cut}.]`;
  }
  let used = -1;
  const kept = all.slice(0, Math.max(request.lines ?? 0, 0) || undefined).filter((line) => {
    used += line.length + 1;
    return used <= room;
  });
  const note = `[There is more. Continue with ${parameter}=${from + kept.length}.]`;
  return (kept.length < all.length ? [...kept, note] : kept).join("\n");
}

export async function readPage(
  path: string,
  shownAs: string,
  request: PageRequest,
  signal: AbortSignal,
): Promise<string> {
  const stats = statOf(path);
  if (!stats) throw new Error(`${shownAs} does not exist.`);
  if (!stats.isFile()) throw new Error(`${shownAs} is not a file.`);
  const text = await pageOf(piecesOf(path, signal), request);
  if (text.includes("\0")) throw new Error(`${shownAs} is not a text file.`);
  return stats.size ? text : "(empty file)";
}
