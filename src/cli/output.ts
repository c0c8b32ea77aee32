import type { Notice } from "../text/notice.js";
import { printable } from "../text/quote.js";

type Style = Parameters<typeof import("node:util").styleText>[0];

/** Colour only on a terminal, and never under NO_COLOR. */
export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  if (!stream.isTTY || process.env.NO_COLOR || process.env.TERM === "dumb") return text;
  const { styleText } = process.getBuiltinModule("node:util");
  return (styleText as (style: Style, text: string, options: object) => string)(style, text, { validateStream: false });
}

/** A pipe gets the exact bytes. A terminal must not be steered by what a file or a model says. */
export const write = (text: string): void => void process.stdout.write(process.stdout.isTTY ? printable(text) : text);

export const print = (text: string): void => write(`${text}\n`);

export const printJson = (value: unknown): void => print(JSON.stringify(value, null, 2));

/** A quiet line on standard error. */
export const aside = (text: string): void =>
  void process.stderr.write(`${paint("dim", printable(text), process.stderr)}\n`);

const COLOURS = { info: "dim", warning: "yellow", error: "red" } as const;

export function printNotice({ level, message, fix }: Notice): void {
  process.stderr.write(
    `${paint(COLOURS[level], `${level}:`, process.stderr)} ${printable(fix ? `${message} ${fix}` : message)}\n`,
  );
}

const printed = new Set<string>();

/** For a notice that would otherwise come again with every turn or request. */
export function printNoticeOnce(notice: Notice): void {
  if (!printed.has(notice.message)) printNotice(notice);
  printed.add(notice.message);
}

const MOST_OF_A_KIND = 20;

/** A thousand notices of one kind, as a large skill library gives, would bury the few of any other. */
export function printNotices(notices: readonly Notice[]): void {
  const counts = new Map<string, number>();
  for (const notice of notices) {
    const kind = `${notice.level} notices with the code ${notice.code}`;
    const count = (counts.get(kind) ?? 0) + 1;
    counts.set(kind, count);
    if (count <= MOST_OF_A_KIND) printNotice(notice);
  }
  for (const [kind, count] of counts) {
    if (count > MOST_OF_A_KIND) aside(`There are ${count} ${kind} in all. --json gives every one.`);
  }
}

/** Prints a report from reports/. Colour is added only here, so that the same text suits a chat or a tool result. */
export function printReport(text: string): void {
  const painted = printable(text)
    .replace(/^\S.*(?=\n {2})/gm, (heading) => paint("bold", heading))
    .replace(/(?<=^ {2})(info|warning|error)(?= )/gm, (level) => paint(COLOURS[level as Notice["level"]], level));
  process.stdout.write(`${painted}\n`);
}

export const printResult = <Report>(report: Report, format: (report: Report) => string, json?: boolean): void =>
  json ? printJson(report) : printReport(format(report));

/** Progress on standard error: one line that is rewritten on a terminal, else a line now and then. Quick work has none. */
export function progress(): { show(text: string): void; end(): void } {
  const inPlace = process.stderr.isTTY && process.env.TERM !== "dumb";
  let due = Date.now() + 1000;
  let shown = false;
  return {
    show(text) {
      if (Date.now() < due) return;
      due = Date.now() + (inPlace ? 200 : 5000);
      shown = true;
      process.stderr.write(inPlace ? `\r\x1b[K${text}` : `${text}\n`);
    },
    end: () => void (inPlace && shown && process.stderr.write("\r\x1b[K")),
  };
}
