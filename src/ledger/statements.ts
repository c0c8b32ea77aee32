// A note speaks of sections and sentences, which a model can find, and not of lines, which it cannot count.

import { outline } from "../text/outline.js";

/** A sentence or short paragraph, a table's row or a line of code. Two with one `key` differ only in layout. */
export interface Statement {
  text: string;
  key: string;
  /** The sentence before it in its paragraph. */
  previous?: Statement;
}

export interface MarkdownSection {
  /** The titles of its heading and of those above that. The text before the first heading has none. */
  titles: string[];
  /** Its text, without its subsections. */
  body: string;
}

const LIST_MARK = /^(?:[-*+]|\d{1,4}[.)])\s+/;
const START = /^(\s*)(?:(?:[-*+]|\d{1,4}[.)])\s+)?/;
const FENCE = /^\s*(?:```|~~~)/;
/** A rule, or the row that follows a table's head. */
const DECORATION = /^[\s|:*_=-]{3,}$/;
/** A shorter line was ended on purpose. */
const WRAPPED_CHARS = 30;
/** A longer paragraph is taken sentence by sentence, and a longer sentence clause by clause. */
const SHORT_CHARS = 240;
const LONG_CHARS = 400;

/** A text's sections, by a key that two versions of the text have in common. */
export function sectionsOf(text: string): Map<string, MarkdownSection> {
  const { headings } = outline(text);
  const sections = new Map([["", { titles: [] as string[], body: text.slice(0, headings[0]?.at) }]]);
  const counts = new Map<string, number>();
  let above: typeof headings = [];
  for (const [index, heading] of headings.entries()) {
    above = [...above.filter(({ depth }) => depth < heading.depth), heading];
    const titles = above.map(({ title }) => title);
    const path = titles.join("\n");
    counts.set(path, (counts.get(path) ?? 0) + 1);
    const whole = text.slice(heading.at, headings[index + 1]?.at);
    sections.set(`${counts.get(path)} ${path}`, { titles, body: whole.slice(`${whole}\n`.indexOf("\n") + 1) });
  }
  return sections;
}

const goesOn = (start: string, line: string): boolean =>
  start.length >= WRAPPED_CHARS &&
  /[\p{L}\p{N},;)]$/u.test(start.slice(-2)) &&
  /^[\p{L}\p{N}("]/u.test(line) &&
  !LIST_MARK.test(line) &&
  !/^\p{Lu}[\w ]{0,30}:/u.test(line);

function sentencesIn(paragraph: string): Statement[] {
  const [start = "", indent = ""] = START.exec(paragraph) ?? [];
  const rest = paragraph.slice(start.length);
  const sentences = (
    rest.length > SHORT_CHARS ? rest.split(/(?<=[.!?]\s)(?=[^\p{Ll}])|(?<=[。！？])/u) : [rest]
  ).flatMap((sentence) => (sentence.length > LONG_CHARS ? sentence.split(/(?<=[,;]\s|、)/) : sentence));
  const statements: Statement[] = [];
  // Indentation says what an item belongs to, so it is more than layout.
  for (const text of sentences) {
    const previous = statements.at(-1);
    statements.push(
      previous ? { text, key: text.trim(), previous } : { text: start + text, key: indent + text.trim() },
    );
  }
  return statements;
}

/** Statements as lines. Those that follow each other in a paragraph share one. */
export function linesOf(statements: readonly Statement[]): string[] {
  const lines: string[] = [];
  for (const [at, { text, previous }] of statements.entries())
    lines.push(previous && previous === statements[at - 1] ? `${lines.pop()}${text}` : text);
  return lines.map((line) => line.trimEnd());
}

export function statementsOf(body: string): Statement[] {
  const pieces: (Statement | string)[] = [];
  let [inCode, isOpen] = [false, false];
  for (const raw of body.split("\n")) {
    const line = raw.replace(/\s+/g, " ").trim();
    const last = pieces.at(-1);
    const isCode = inCode || FENCE.test(raw);
    if (FENCE.test(raw)) inCode = !inCode;
    if (isCode && line) pieces.push({ text: raw, key: raw.trimEnd() });
    else if (!line || DECORATION.test(line)) isOpen = false;
    else if (line.startsWith("|")) pieces.push({ text: line, key: line.replace(/ ?\| ?/g, "|") });
    else if (isOpen && typeof last === "string" && goesOn(last, line)) pieces[pieces.length - 1] = `${last} ${line}`;
    else isOpen = pieces.push(raw.slice(0, raw.search(/\S/)) + line) > 0;
  }
  return pieces.flatMap((piece) => (typeof piece === "string" ? sentencesIn(piece) : piece));
}
