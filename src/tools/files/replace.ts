import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { encodeLike } from "../../disk/encode.js";

export interface Edit {
  oldText: string;
  newText: string;
  /** Not in the schema, but some skills ask for it. */
  replaceAll?: boolean;
}

const BOM_BYTES = 3;

function decoded(bytes: Buffer, name: string): string {
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${name} is not valid UTF-8, so a change would damage it. Ask the user to save it as UTF-8.`);
  }
}

const withLineEnds = (text: string, end: string): string => text.replace(/\r?\n/g, end);

function placesOf(
  text: string,
  { oldText, newText, replaceAll }: Edit,
  name: string,
): { start: number; end: number; text: string }[] {
  // The model sees every line end as \n, whatever the file has.
  const ends = text.includes("\r\n") ? ["\r\n", "\n"] : ["\n"];
  const end = ends.find((one) => oldText && text.includes(withLineEnds(oldText, one)));
  if (!end)
    throw new Error(
      `This oldText is not in ${name}: ${JSON.stringify(oldText.slice(0, 60))}. Copy it exactly from the file.`,
    );
  const old = withLineEnds(oldText, end);
  const starts: number[] = [];
  for (let at = text.indexOf(old); at >= 0; at = text.indexOf(old, at + (replaceAll ? old.length : 1))) starts.push(at);
  if (starts.length > 1 && !replaceAll)
    throw new Error(`oldText occurs ${starts.length} times in ${name}. Add the lines around it.`);
  return starts.map((start) => ({ start, end: start + old.length, text: withLineEnds(newText, end) }));
}

/** Makes all the edits or none. Every byte outside them stays as it was. */
export function withEdits(bytes: Buffer, edits: Edit[], name: string): Buffer {
  const text = decoded(bytes, name);
  const places = edits.flatMap((edit) => placesOf(text, edit, name)).sort((a, b) => a.start - b.start);
  let [result, at] = ["", 0];
  for (const place of places) {
    if (place.start < at) throw new Error("Two edits overlap. Merge them into one.");
    result += text.slice(at, place.start) + place.text;
    at = place.end;
  }
  return encodeLike(bytes.subarray(0, BOM_BYTES), result + text.slice(at));
}

/** A file with its text changed, in the encoding and with the line ends that it had. */
export function withText(bytes: Buffer, name: string, change: (text: string) => string): Buffer {
  const text = decoded(bytes, name);
  return encodeLike(bytes.subarray(0, BOM_BYTES), withLineEnds(change(text), text.includes("\r\n") ? "\r\n" : "\n"));
}
