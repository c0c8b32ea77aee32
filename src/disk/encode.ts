import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";

/** Encodes new text for a file in the way that the file was saved: its encoding, byte-order mark and line ends. */
export function encodeLike(original: Buffer, text: string): Buffer {
  const encoding = getBOMEncoding(original);
  const crlf = new TextDecoder(encoding ?? "utf-8").decode(original).includes("\r\n");
  const marked = (encoding ? "\ufeff" : "") + (crlf ? text.replace(/\r?\n/g, "\r\n") : text);
  const bytes = Buffer.from(marked, encoding?.startsWith("utf-16") ? "utf16le" : "utf8");
  return encoding === "utf-16be" ? bytes.swap16() : bytes;
}
