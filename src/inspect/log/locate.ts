import { diffArrays } from "diff";
import { characterEdge, clip } from "../../text/clip.js";
import { literal, word } from "../../text/quote.js";
import { sharedEnd, sharedStart } from "./cache.js";

const MAX_EDITS = 300;
const MAX_PLACES = 4;
const CONTEXT_CHARS = 24;
const EXCERPT_CHARS = 200;

/** How agents' prompts open a file: a heading that is only its path, a tag with a path, or "Contents of". */
const FILE_START = /^(?:#{1,3} (\S+\.md|\/.+\.md)$|<\w+ [^>]*\bpath="([^"]+)"|Contents of (\S+\.md))/i;
const FILE_END = /^(?:<!-- \/|<!--.*CACHE_BOUNDARY|<\/\w*(?:file|instructions)>)/;
const HEADING = /^#{1,6} +(.+)/;
const SKILL_NAME = /<name>(.*?)<\/name>/;

export interface Difference {
  cause: string;
  /** The differing text on each side, with a little of what stands around it. */
  before: string;
  after: string;
}

export function excerpts(before: string, after: string): Omit<Difference, "cause"> {
  const start = sharedStart(before, after);
  const end = sharedEnd(before, after, start);
  const cut = (text: string): string => {
    const from = characterEdge(text.slice(0, start + 8), start - CONTEXT_CHARS, "back");
    const to = Math.min(text.length - end + CONTEXT_CHARS, from + 2 * EXCERPT_CHARS);
    return clip(`${from ? "…" : ""}${text.slice(from, to)}${to < text.length ? "…" : ""}`, EXCERPT_CHARS);
  };
  return { before: cut(before), after: cut(after) };
}

/** The file, heading and skill that a line of system text lies in. */
function placeOf(lines: readonly string[], index: number): { file?: string; heading?: string; skill?: string } {
  let place: ReturnType<typeof placeOf> = {};
  for (const [at, line] of lines.slice(0, index + 1).entries()) {
    if (!/^\s*[#<C]/.test(line)) continue;
    const path = FILE_START.exec(line)?.slice(1).find(Boolean);
    if (path) place = { file: path.split(/[\\/]/).at(-1) };
    else if (FILE_END.test(line) && at < index) place = {};
    else place.heading = HEADING.exec(line)?.[1] ?? place.heading;
    if (line.includes("<skill>")) place.skill = SKILL_NAME.exec(line + (lines[at + 1] ?? ""))?.[1];
    if (line.includes("</skill>") && at < index) place.skill = undefined;
  }
  return place;
}

interface PlacedHunk {
  /** Where it starts in each text. */
  old: number;
  new: number;
  removed: string[];
  added: string[];
}

function hunksOf(before: string[], after: string[]): PlacedHunk[] {
  const parts = diffArrays(before, after, { maxEditLength: MAX_EDITS });
  if (!parts) {
    const same = Math.max(
      0,
      before.findIndex((line, index) => line !== after[index]),
    );
    return [{ old: same, new: same, removed: before.slice(same), added: after.slice(same) }];
  }
  const hunks: PlacedHunk[] = [];
  let old = 0;
  let fresh = 0;
  let open = false;
  for (const { value, added, removed } of parts) {
    if ((added || removed) && !open) hunks.push({ old, new: fresh, removed: [], added: [] });
    open = added || removed;
    const hunk = hunks.at(-1);
    if (open && hunk) hunk[added ? "added" : "removed"] = value;
    if (!added) old += value.length;
    if (!removed) fresh += value.length;
  }
  return hunks;
}

function causeOf(hunk: PlacedHunk, before: string[], after: string[]): string {
  const firstText = (lines: string[]): number =>
    lines.findIndex((line) => line.trim() && !/^\s*<\/?skill>$/.test(line));
  const isNew = firstText(hunk.added) >= 0 || !hunk.removed.length;
  const [lines, other] = isNew ? [after, before] : [before, after];
  const index = (isNew ? hunk.new : hunk.old) + Math.max(firstText(isNew ? hunk.added : hunk.removed), 0);
  const { file, heading, skill } = placeOf(lines, index);
  const verb = (sign: string): string =>
    other.some((line) => line.includes(sign)) ? "changed" : isNew ? "was added" : "was removed";
  if (skill) return `the skill ${word(skill)} ${verb(`<name>${skill}</name>`)}`;
  const title = heading && literal(clip(heading, 60));
  if (file) return `the file ${word(file)} ${verb(file)}${title ? ` under ${title}` : ""}`;
  if (!heading) return `line ${index + 1} of the system text changed`;
  // A prompt may put a line of another topic after a section, so an edit is only said to lie under the heading.
  const how = verb(`# ${heading}`);
  return how === "changed" ? `the system text changed under ${title}` : `the section ${title} ${how}`;
}

/** The first few places where two system texts differ, each named by its file, skill or section. */
export function systemDifferences(before: string, after: string): Difference[] {
  const old = before.split("\n");
  const fresh = after.split("\n");
  const found = new Map<string, Difference>();
  for (const hunk of hunksOf(old, fresh).slice(0, 4 * MAX_PLACES)) {
    const cause = causeOf(hunk, old, fresh);
    const text = (lines: string[]): string => lines.join("\n").trim() || "\n".repeat(lines.length);
    const [a, b] = [text(hunk.removed), text(hunk.added)];
    const shown = a === b ? excerpts(hunk.removed.join("\n"), hunk.added.join("\n")) : excerpts(a, b);
    if (!found.has(cause)) found.set(cause, { cause, ...shown });
  }
  return [...found.values()].slice(0, MAX_PLACES);
}

/** A system text in pieces: its files, its list of skills, and the sections between them. */
export function systemPieces(system: string): { group: "files" | "skills" | "sections"; name: string; text: string }[] {
  const pieces: ReturnType<typeof systemPieces> = [];
  let ended = true;
  for (const line of system.split(/(?<=\n)/)) {
    const [bare, last] = [line.trimEnd(), pieces.at(-1)];
    const path = FILE_START.exec(bare)?.slice(1).find(Boolean);
    const heading = (ended || last?.group === "sections") && HEADING.exec(bare)?.[1];
    if (path) pieces.push({ group: "files", name: path.split(/[\\/]/).at(-1) ?? path, text: line });
    else if (bare.includes("<available_skills>") && bare.length < 30)
      pieces.push({ group: "skills", name: "skills", text: line });
    else if (last && !heading && !(ended && bare)) last.text += line;
    else pieces.push({ group: "sections", name: heading || "system text", text: line });
    if (bare) ended = FILE_END.test(bare) || bare.endsWith("</available_skills>");
  }
  return pieces;
}
