import { characterEdge, clip } from "./clip.js";
import { type Fence, lineAt, outline } from "./outline.js";
import { literal } from "./quote.js";

export interface Omission {
  /** As words, such as "lines 40-212". */
  lines: string;
  headings: string[];
}

export interface Cut {
  text: string;
  omitted?: Omission;
}

const HEAD_SHARE = 0.75;
/** How much of its room a piece gives up to end at each kind of boundary. */
const BOUNDARIES = [
  ["\n\n", 0.04],
  ["\n", 0.2],
  [" ", 0.02],
] as const;

function headEnd(text: string, room: number): number {
  for (const [boundary, slack] of BOUNDARIES) {
    const at = text.lastIndexOf(boundary, room);
    if (at >= room * (1 - slack)) return characterEdge(text, at, "back");
  }
  return characterEdge(text, room, "back");
}

function tailStart(text: string, room: number): number {
  const earliest = text.length - room;
  for (const [boundary, slack] of BOUNDARIES) {
    const at = text.indexOf(boundary, earliest - boundary.length);
    if (at >= 0 && at <= earliest + room * slack) return characterEdge(text, at + boundary.length, "ahead");
  }
  return characterEdge(text, earliest, "ahead");
}

function marker({ lines, headings }: Omission, room: number): string {
  const named: string[] = [];
  let used = 0;
  for (const heading of headings) {
    const quoted = literal(clip(heading, 80));
    used += quoted.length + 2;
    if (used > room) break;
    named.push(quoted);
  }
  const more = headings.length - named.length;
  const list = named.length ? `, with the headings ${named.join(", ")}${more ? ` and ${more} more` : ""}` : "";
  return `[Left out here: ${lines}${list}.]`;
}

const fenceAt = (fences: Fence[], at: number): string | undefined =>
  fences.find(({ start, end }) => start < at && at < end)?.mark;

/**
 * Keeps the beginning and end of a Markdown text within `limit` characters, around a marker for the rest.
 * `partial` says that the text's own middle was never loaded, so its later line numbers are unknown.
 */
export function cutMarkdown(text: string, limit: number, partial = false): Cut {
  if (text.length <= limit && !partial) return { text };
  const { headings, fences } = outline(text);
  const omission = (from: number, to: number): Omission => {
    const first = lineAt(text, text[from] === "\n" ? from + 1 : from);
    const last = lineAt(text, to - 1);
    return {
      lines: partial
        ? `from line ${first} up to the last ${lineAt(text, text.length) - last} lines`
        : first < last
          ? `lines ${first}-${last}`
          : `part of line ${first}`,
      headings: headings.filter(({ at }) => at >= from && at < to).map(({ title }) => title),
    };
  };
  // The marker's size depends on what is left out, so shrink the room until the two agree.
  for (let room = Math.min(limit, text.length) - 60; room > 0; ) {
    const end = headEnd(text, Math.floor(room * HEAD_SHARE));
    const start = tailStart(text, room - end);
    const omitted = omission(end, start);
    const tail = start < text.length && [fenceAt(fences, start), text.slice(start), fenceAt(fences, text.length)];
    const kept = [text.slice(0, end), fenceAt(fences, end), marker(omitted, limit / 5), ...(tail || [])]
      .filter(Boolean)
      .join("\n");
    if (kept.length <= limit) return { text: kept, omitted };
    room -= Math.max(kept.length - limit, Math.ceil(limit / 500));
  }
  const omitted = omission(0, text.length);
  return { text: [marker(omitted, 0), "[Left out.]"].find((note) => note.length <= limit) ?? "", omitted };
}
