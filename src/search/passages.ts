import { Postings } from "./postings.js";

const PASSAGE_CHARS = 700;
/** A long line in pieces, each ending at a space where one is near. */
const PIECE = new RegExp(
  `.{1,${PASSAGE_CHARS}}$|.{${PASSAGE_CHARS / 2},${PASSAGE_CHARS}}[\\s。]|.{1,${PASSAGE_CHARS}}`,
  "gsu",
);

export interface Passage {
  from: number;
  to: number;
  heading: string;
  text: string;
}

export interface MemoryHit extends Passage {
  /** Relative to the workspace. */
  path: string;
  /** From 0 to 1, where the best hit has 1. */
  score: number;
}

/** Runs of lines, split at headings and at a size that can be shown in full. */
export function splitPassages(whole: string): Passage[] {
  const passages: Passage[] = [];
  let heading = "";
  for (const [index, line] of whole.split("\n").entries()) {
    if (!line.trim()) continue;
    const number = index + 1;
    const title = /^#{1,6}\s+(.{0,200})/.exec(line)?.[1];
    const last = passages.at(-1);
    heading = title ?? heading;
    const continues = title === undefined || (last?.from === last?.to && last?.text.startsWith("#"));
    if (last && continues && last.text.length + number - last.to + line.length < PASSAGE_CHARS) {
      last.text += "\n".repeat(number - last.to) + line;
      last.to = number;
    } else for (const text of line.match(PIECE) ?? []) passages.push({ from: number, to: number, heading, text });
  }
  return passages;
}

/** What a passage is found by. A daily note's name is its date. */
export const searchableText = (path: string, { heading, text }: Passage): string =>
  `${path.replace(/^(user\/)?memory\/|\.md$/gi, "")}\n${heading}\n${text}`;

/** Searches a few texts, by path, without keeping an index. */
export function searchTexts(texts: Record<string, string>, query: string, limit: number): MemoryHit[] {
  const passages = Object.entries(texts).flatMap(([path, text]) =>
    splitPassages(text).map((one) => ({ ...one, path })),
  );
  const postings = new Postings();
  for (const passage of passages) postings.add(searchableText(passage.path, passage));
  const hits: MemoryHit[] = [];
  let best: number | undefined;
  for (const [id, score] of postings.rank(query)) {
    if (hits.length >= limit) break;
    best ??= score;
    hits.push({ ...(passages[id] as (typeof passages)[number]), score: score / best });
  }
  return hits;
}
