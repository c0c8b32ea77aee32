import { figure, share } from "../../text/figures.js";
import type { Notice } from "../../text/notice.js";
import { printable } from "../../text/quote.js";

const WIDTH = 80;

/** Wraps text after `lead`, under its own first word. A long path stays whole, so that it can be copied. */
export function wrap(text: string, lead = ""): string {
  const rows: string[] = [];
  for (const word of printable(text.trim().replace(/[\n\t]+/g, " ")).split(" ")) {
    const last = rows.at(-1);
    if (last !== undefined && lead.length + last.length + word.length < WIDTH) rows[rows.length - 1] += ` ${word}`;
    else rows.push(word);
  }
  return (lead + rows.join(`\n${" ".repeat(lead.length)}`)).trimEnd();
}

/**
 * Indented columns, aligned by the letters `l` and `r`. One more column follows them, and wraps. Users' text belongs
 * there, since wide or right-to-left characters can then push nothing out of line.
 */
export function table(align: string, rows: readonly (readonly string[])[]): string {
  const widths = [...align].map((_, index) => rows.reduce((most, row) => Math.max(most, row[index]?.length ?? 0), 0));
  const line = (row: readonly string[]): string => {
    const cells = widths.map((width, index) => (row[index] ?? "")[align[index] === "r" ? "padStart" : "padEnd"](width));
    return wrap(row[widths.length] ?? "", `  ${cells.join("  ")}  `);
  };
  return rows.map(line).join("\n");
}

/** Labelled values. A row with no value is left out. */
export const fields = (rows: Record<string, string | false | undefined>): string =>
  table(
    "l",
    Object.entries(rows).flatMap(([label, value]) => (value ? [[label, value]] : [])),
  );

/** Joins the parts that have text, with a blank line between them. */
export const paragraphs = (...parts: (string | false | 0 | undefined)[]): string => parts.filter(Boolean).join("\n\n");

export const noticeList = (notices: readonly Notice[]): string =>
  table(
    "l",
    notices.flatMap(({ level, message, fix }) => [[level, message], ...(fix ? [["", `Fix: ${fix}`]] : [])]),
  );

export const windowUse = (tokens: number, window?: number): string =>
  window
    ? `${figure(tokens)} of ${figure(window)} tokens (${share(tokens, window)})`
    : `${figure(tokens)} tokens; the window's size is not known`;

export const timeText = (iso: string): string => iso.slice(0, 16).replace("T", " ");
