import { diffLines } from "diff";
import { clip } from "../text/clip.js";
import { parseJson } from "../text/json.js";
import { plural } from "../text/notice.js";
import { printable } from "../text/quote.js";
import { isRecord } from "../text/values.js";
import { paint } from "./output.js";

const MAX_LINES = 20;
const COLOURS = { "+": "green", "-": "red" } as const;

/** Models spell these arguments in many ways, such as oldText and old_string. */
const argument = (given: unknown, start: string): string =>
  String(Object.entries(isRecord(given) ? given : {}).find(([key]) => key.startsWith(start))?.[1] ?? "");

function diffOf(before: string, after: string): string[] {
  const ended = (text: string): string => text.replace(/(?<=[^\n])$/, "\n");
  const changes = diffLines(ended(before), ended(after), { timeout: 200 }) ?? [];
  return changes.flatMap(({ added, removed, value }) =>
    added || removed
      ? value
          .slice(0, -1)
          .split("\n")
          .map((line) => `${added ? "+" : "-"} ${line}`)
      : [],
  );
}

/** Shows what a command printed, or what an edit changed. Other tools' results are for the model alone. */
export function printResultOf(name: string, input: string | undefined, result: string): void {
  const given = parseJson(input ?? "");
  const edits = name === "edit" && isRecord(given) ? [given.edits ?? given].flat() : [];
  const diff = edits.flatMap((one) => diffOf(argument(one, "old"), argument(one, "new")));
  const lines = ["exec", "process"].includes(name) ? result.trimEnd().split("\n") : diff;
  const rest = lines.length - MAX_LINES;
  for (const line of [...lines.slice(0, MAX_LINES), ...(rest > 0 ? [`… and ${plural(rest, "more line")}`] : [])]) {
    const colour = (lines === diff && COLOURS[line[0] as "+"]) || "dim";
    process.stderr.write(`  ${paint(colour, printable(clip(line, 200)), process.stderr)}\n`);
  }
}
