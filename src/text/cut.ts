import { characterEdge, clip } from "./clip.js";
import { closeFence, lineAt, outline } from "./outline.js";
import { literal } from "./quote.js";

export interface Omission {
  /** As words, such as "lines 40-212". */
  lines: string;
  headings: string[];
  /** Part of the text was never loaded, so there may be more headings than these. */
  partial: boolean;
}

export interface Cut {
  text: string;
  omitted?: Omission;
}

const HEAD_SHARE = 0.75;
const MAX_MARKER = 2500;

/** How much of its room a piece gives up to end at a paragraph, a line or a word. */
const boundaries = (room: number): [string, number][] => [
  ["\n\n", room * 0.04],
  ["\n", Math.max(room * 0.1, Math.min(room / 2, 160))],
  [" ", Math.min(room / 2, 40)],
];

function headEnd(text: string, room: number): number {
  for (const [boundary, slack] of boundaries(room)) {
    const at = text.lastIndexOf(boundary, room);
    if (at >= room - slack) return characterEdge(text, at, "back");
  }
  return characterEdge(text, room, "back");
}

function tailStart(text: string, room: number): number {
  const earliest = text.length - room;
  for (const [boundary, slack] of boundaries(room)) {
    const at = text.indexOf(boundary, earliest - boundary.length);
    if (at >= 0 && at <= earliest + slack) return characterEdge(text, at + boundary.length, "ahead");
  }
  return characterEdge(text, earliest, "ahead");
}

/** What was left out, naming as many headings as `room` characters hold. */
export function describeOmission({ lines, headings, partial }: Omission, room = MAX_MARKER): string {
  const named: string[] = [];
  let used = 0;
  for (const heading of headings) {
    const quoted = literal(clip(heading, 80));
    used += quoted.length + 2;
    if (used > room) break;
    named.push(quoted);
  }
  const rest = headings.length - named.length;
  const more = partial ? " among others" : rest ? ` and ${rest} more` : "";
  return named.length ? `${lines}, with the headings ${named.join(", ")}${more}` : lines;
}

const marker = (omitted: Omission, room: number): string =>
  `[Left out here: ${describeOmission(omitted, Math.min(room, MAX_MARKER))}.]`;

/**
 * Keeps the beginning and end of a Markdown text within `limit` characters, around a marker for the rest.
 * `seam` is where the text joins the two ends of a file whose middle was never loaded. The marker always covers it.
 */
export function cutMarkdown(text: string, limit: number, seam?: number): Cut {
  const partial = seam !== undefined;
  if (text.length <= limit && !partial) return { text };
  const { headings, fences } = outline(text);
  const omission = (from: number, to: number): Omission => {
    const first = lineAt(text, text[from] === "\n" ? from + 1 : from);
    const last = lineAt(text, to - 1);
    const after = partial ? lineAt(text.slice(to), text.length) : 0;
    return {
      lines: partial
        ? `from line ${first} up to the last ${after === 1 ? "line" : `${after} lines`}`
        : first < last
          ? `lines ${first}-${last}`
          : `part of line ${first}`,
      headings: [...new Set(headings.filter(({ at }) => at >= from && at < to).map(({ title }) => title))],
      partial,
    };
  };
  // The seam may have split a character, so both pieces keep clear of it.
  const headMost = partial ? Math.max(0, seam - 4) : text.length;
  const tailMost = partial ? Math.max(0, text.length - seam - 4) : text.length;

  // The marker's size depends on what is left out, so shrink the room until the two agree.
  for (let room = Math.min(limit - 40, text.length); room > 0; ) {
    const head = (most: number): number => headEnd(text, Math.min(Math.floor(most), headMost));
    // Each piece takes up what the other gave away to end at a boundary.
    const start = tailStart(text, Math.min(room - head(room * HEAD_SHARE), tailMost));
    const most = head(room - (text.length - start));
    // A heading with none of its text would pass for a section that is there.
    const end = headings.reduceRight(
      (end, { at }) => (at < end && /^.*\s*$/.test(text.slice(at, end)) ? at : end),
      most,
    );
    const omitted = omission(end, start);
    const reopened = fences.find((fence) => fence.start < start && start < fence.end);
    const tail = start < text.length ? closeFence((reopened ? `${reopened.mark}\n` : "") + text.slice(start)) : "";
    const kept = [closeFence(text.slice(0, end)), marker(omitted, limit / 5), tail].filter(Boolean).join("\n");
    if (kept.length <= limit) return { text: kept, omitted };
    room = Math.min(room, end + text.length - start) - Math.max(kept.length - limit, Math.ceil(limit / 500));
  }
  const omitted = omission(0, text.length);
  return { text: [marker(omitted, 0), "[Left out.]"].find((note) => note.length <= limit) ?? "", omitted };
}
