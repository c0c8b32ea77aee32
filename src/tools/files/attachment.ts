import { open, readFile } from "node:fs/promises";
import { basename } from "node:path";
import { statOf } from "../../disk/stamps.js";
import { type FilePart, MAX_ATTACHED_BYTES, mediaTypeOf } from "../../session/attachments.js";

/** A file as an attachment, if it is an image or a PDF. */
export async function readAttachment(path: string, shownAs: string): Promise<FilePart | undefined> {
  const stats = statOf(path);
  if (!stats?.isFile()) return undefined;
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(12)).finally(() => file.close());
  const mediaType = mediaTypeOf(buffer);
  if (!mediaType) return undefined;
  if (stats.size > MAX_ATTACHED_BYTES)
    throw new Error(`${shownAs} is over the limit of ${MAX_ATTACHED_BYTES / 1e6} MB.`);
  return { type: "file", mediaType, data: await readFile(path), filename: basename(path) };
}
