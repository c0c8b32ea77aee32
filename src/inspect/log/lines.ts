import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";

/** Providers refuse a larger request, and holding one would spoil the bound on memory. */
export const MAX_LINE_CHARS = 32 * 1024 * 1024;

/** The lines of a stream, with undefined for one that is past the limit. `readline` would hold such a line whole. */
export async function* linesOf(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string | undefined> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let line: string | undefined = "";
  for await (const chunk of chunks) {
    decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? "utf-8");
    for (const [index, piece] of decoder.decode(chunk, { stream: true }).split("\n").entries()) {
      if (index) {
        yield line;
        line = "";
      }
      if (line !== undefined) line = line.length + piece.length > MAX_LINE_CHARS ? undefined : line + piece;
    }
  }
  yield line;
}
