import { fileContent } from "../../prompt/sections/files.js";
import { clip } from "../../text/clip.js";
import { figure } from "../../text/figures.js";
import { outline } from "../../text/outline.js";
import { passagesOf, wordsOf } from "../../text/passages.js";
import { literal } from "../../text/quote.js";
import type { TokenCounter } from "../../tokens/count.js";
import { type RequestPart, tokensIn } from "../parts.js";
import type { Tip } from "./tip.js";

/** Less than these is not worth anyone's time. */
const MIN_HEADING_TOKENS = 150;
const LARGE_FILE_TOKENS = 1000;
const MIN_PASSAGE_CHARS = 30;

function largestHeadings({ name, text: framed }: RequestPart, count: TokenCounter): Tip[] {
  const text = fileContent(framed);
  const { headings } = outline(text);
  // The top level that parts the file. A lone title does not.
  const level = [1, 2, 3, 4].find((depth) => headings.filter((one) => one.depth <= depth).length > 1) ?? 1;
  const starts = [{ at: 0, title: "" }, ...headings.filter(({ depth }) => depth <= level)];
  const sized = starts.map(({ at, title }, index) => ({ title, tokens: count(text.slice(at, starts[index + 1]?.at)) }));
  const isAllSmall = sized.every(({ tokens }) => tokens < MIN_HEADING_TOKENS);
  const least = isAllSmall && tokensIn(sized) >= LARGE_FILE_TOKENS ? 1 : MIN_HEADING_TOKENS;
  const largest = sized
    .filter(({ tokens }) => tokens >= least)
    .sort((a, b) => b.tokens - a.tokens)
    .slice(0, 3);
  if (!largest.length) return [];
  const named = largest.map(
    ({ title, tokens }) => `${title ? literal(clip(title, 60)) : "the text with no heading"} (${figure(tokens)})`,
  );
  const place = /MEMORY\.md$/.test(name) ? "a note in memory/, which is searched" : "a skill, which is loaded";
  return [
    {
      code: "large-headings",
      message: `The most tokens of ${name} are in ${named.join(", ")}.`,
      fix: `Shorten that text, or move it to ${place} only when needed.`,
      tokens: tokensIn(largest),
      names: largest.map(({ title }) => title),
    },
  ];
}

function repeatedText(files: readonly RequestPart[], count: TokenCounter): Tip[] {
  const firstIn = new Map<string, string>();
  const byPair = new Map<string, string[]>();
  for (const { name, text } of files) {
    for (const passage of new Set(passagesOf(fileContent(text)))) {
      const plain = wordsOf(passage).join(" ");
      if (plain.length < MIN_PASSAGE_CHARS) continue;
      const first = firstIn.get(plain) ?? name;
      firstIn.set(plain, first);
      const pair = `${first} and ${name}`;
      if (first !== name) byPair.set(pair, [...(byPair.get(pair) ?? []), passage]);
    }
  }
  return [...byPair].map(([pair, passages]) => ({
    code: "repeated-text",
    message: `The same text stands in ${pair}, such as ${literal(clip(passages[0] ?? "", 80))}.`,
    fix: "Keep it in one of them.",
    tokens: count(passages.join("\n")),
  }));
}

/** What could be taken out of the workspace's files. */
export function fileTips(parts: readonly RequestPart[], count: TokenCounter): Tip[] {
  const files = parts.filter(({ group }) => group === "files");
  return [...files.flatMap((file) => largestHeadings(file, count)), ...repeatedText(files, count)];
}
