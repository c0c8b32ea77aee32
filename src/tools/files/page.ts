import { createReadStream } from "node:fs";
import { open } from "node:fs/promises";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { statOf } from "../../disk/stamps.js";
import { clip } from "../../text/clip.js";

const NOTE_ROOM = 120;

export interface PageRequest {
  /** The first line, from 1. */
  from: number;
  lines: number;
  chars: number;
  /** The parameter that the model sets to go on. */
  parameter: string;
}

/** The lines of a file of any size, one at a time. */
async function* linesOf(path: string): AsyncGenerator<string> {
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(3), 0, 3, 0).finally(() => file.close());
  const bytes = createReadStream(path);
  const text = Readable.toWeb(bytes).pipeThrough(new TextDecoderStream(getBOMEncoding(buffer) ?? "utf-8"));
  try {
    yield* createInterface({ input: Readable.from(text), crlfDelay: Number.POSITIVE_INFINITY });
  } finally {
    bytes.destroy();
  }
}

/** Some lines of a text file, with a note on how to get the rest. */
export async function readPage(
  path: string,
  shownAs: string,
  { from, lines, chars, parameter }: PageRequest,
): Promise<string> {
  const stats = statOf(path);
  if (!stats) throw new Error(`${shownAs} does not exist.`);
  if (!stats.isFile()) throw new Error(`${shownAs} is not a file.`);
  const kept: string[] = [];
  let [number, room] = [0, Math.max(chars - NOTE_ROOM, 1)];
  for await (const line of linesOf(path)) {
    if (++number < from) continue;
    if (line.includes("\0")) throw new Error(`${shownAs} is not a text file.`);
    if (kept.length >= lines || (kept.length && line.length >= room)) {
      return `${kept.join("\n")}\n[Lines ${from}-${number - 1} shown. Continue with ${parameter}=${number}.]`;
    }
    kept.push(
      line.length < room ? line : `${clip(line, room - 60)} [Line ${number} is cut; it has ${line.length} characters.]`,
    );
    room -= line.length + 1;
  }
  if (from > Math.max(number, 1)) throw new Error(`${shownAs} has only ${number} lines.`);
  return kept.join("\n") || "(empty file)";
}
