import { figure, share } from "../../text/figures.js";
import type { Notice } from "../../text/notice.js";
import { printable } from "../../text/quote.js";

const WIDTH = 80;

/** Chinese, Japanese and Korean characters take two columns, as those with two code units already do by length. */
const WIDE = /[\u2e80-\ud7a3\uf900-\ufaff\uff01-\uff60]/g;
const BEFORE_WIDE = new RegExp(`(?=${WIDE.source})`);

const columns = (text: string): number => text.length + (text.match(WIDE)?.length ?? 0);

/** Wraps text after `lead`, under its own first word. A long path stays whole, so that it can be copied. */
export function wrap(text: string, lead = ""): string {
  const indent = columns(lead);
  const rows: string[] = [];
  for (const word of printable(text.trim().replace(/[\n\t]+/g, " ")).split(" ")) {
    for (const [index, piece] of (word.includes("/") || !word ? [word] : word.split(BEFORE_WIDE)).entries()) {
      const longer = `${rows.at(-1)}${index ? "" : " "}${piece}`;
      if (rows.length && indent + columns(longer) <= WIDTH) rows[rows.length - 1] = longer;
      else rows.push(piece);
    }
  }
  return (lead + rows.join(`\n${" ".repeat(indent)}`)).trimEnd();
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
