import { ProemError } from "../text/notice.js";
import { escapeReservedTags, word } from "../text/quote.js";
import { isRecord } from "../text/values.js";

/** An image or a PDF. `data` is its bytes, or the same as base64 or a data URL. */
export interface FilePart {
  type: "file";
  mediaType: string;
  data: string | Uint8Array;
  filename?: string;
}

export type Part = { type: "text"; text: string } | FilePart;

/** What a message or a tool's result may be. */
export type Content = string | readonly Part[];

/** A file that has been checked. Its data is base64. */
export type Attachment = FilePart & { data: string };
export type CheckedPart = { type: "text"; text: string } | Attachment;

/** The types that the model APIs take, and how a file of each begins. */
const SIGNATURES: Record<string, RegExp> = {
  "image/png": /^\x89PNG/,
  "image/jpeg": /^\xff\xd8\xff/,
  "image/gif": /^GIF8[79]a/,
  "image/webp": /^RIFF.{4}WEBP/s,
  "application/pdf": /^%PDF-\d/,
};

/** Anthropic takes an image of 5 MB as base64, and a request of 32 MB. */
const MAX_IMAGE_BYTES = 3_900_000;
export const MAX_ATTACHED_BYTES = 20_000_000;
const MAX_FILES = 20;

/** The type of an image or a PDF, by its first bytes. */
export const mediaTypeOf = (bytes: Buffer): string | undefined =>
  Object.keys(SIGNATURES).find((type) => SIGNATURES[type]?.test(bytes.toString("latin1", 0, 12)));

const refused = (cause: string): ProemError => new ProemError("bad-attachment", cause);

function checkedFile({ mediaType: given, data, filename }: FilePart): Attachment {
  const name = typeof filename === "string" && filename ? word(filename.slice(0, 200)) : "An attachment";
  const tooLarge = (limit: number): ProemError =>
    refused(`${name} is over the limit of ${limit / 1e6} MB. Send a smaller one.`);
  if (data?.length > 2 * MAX_ATTACHED_BYTES) throw tooLarge(MAX_ATTACHED_BYTES);
  const base64 = typeof data === "string" ? data.replace(/^data:[^,]*;base64,/, "") : undefined;
  if (base64 === undefined ? !(data instanceof Uint8Array) : /[^\w+/=\s-]|^\/(?!9j\/)/.test(base64))
    throw refused(`${name} needs its data as base64 or bytes. Proem opens no path or URL for you.`);
  const bytes = base64 === undefined ? Buffer.from(data) : Buffer.from(base64, "base64");
  if (!bytes.length) throw refused(`${name} is empty.`);
  // Providers refuse a JPEG that is called a PNG, as many saved pictures are.
  const mediaType = mediaTypeOf(bytes) ?? String(given).toLowerCase();
  if (!Object.hasOwn(SIGNATURES, mediaType))
    throw refused(`${name} is not a PNG, JPEG, GIF, WebP or PDF. Convert it, or send its content as text.`);
  const limit = mediaType.startsWith("image/") ? MAX_IMAGE_BYTES : MAX_ATTACHED_BYTES;
  if (bytes.length > limit) throw tooLarge(limit);
  const file: Attachment = { type: "file", mediaType, data: bytes.toString("base64") };
  return typeof filename === "string" && filename
    ? { ...file, filename: escapeReservedTags(filename.slice(0, 200)) }
    : file;
}

export const isFilePart = (part: unknown): part is FilePart => isRecord(part) && part.type === "file" && "data" in part;

export const filesIn = (parts: readonly CheckedPart[] = []): Attachment[] =>
  parts.filter((part) => part.type === "file");

/** A message's text, and its parts too where some of them are files. It throws if a model could not be sent them. */
export function readContent(content: Content | null = ""): { text: string; parts?: CheckedPart[] } {
  if (typeof content === "string" || content === null) return { text: content ?? "" };
  const parts = (Array.isArray(content) ? content : [undefined]).flatMap((part): CheckedPart[] => {
    if (isFilePart(part)) return [checkedFile(part)];
    if (part?.type === "text" && typeof part.text === "string")
      return part.text.trim() ? [{ type: "text", text: part.text }] : [];
    throw refused('A message is text, or a list of { type: "text", text } and { type: "file", mediaType, data }.');
  });
  const files = filesIn(parts);
  if (
    files.length > MAX_FILES ||
    files.reduce((sum, { data }) => sum + data.length * 0.75, 0) > MAX_ATTACHED_BYTES + 100
  )
    throw refused(`A message may have ${MAX_FILES} attachments, of ${MAX_ATTACHED_BYTES / 1e6} MB in all. Send fewer.`);
  const text = parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
  return files.length ? { text, parts } : { text };
}
