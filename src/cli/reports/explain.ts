import type { Cost, Forecast, LedgerStep, LogBreak, LogExplanation, SessionExplanation, Usage } from "../../index.js";
import { clip } from "../../text/clip.js";
import { costText, dollars, figure, share } from "../../text/figures.js";
import { paragraphs } from "../../text/join.js";
import { tokenizerNote } from "../../text/labels.js";
import { plural } from "../../text/notice.js";
import { fields, noticeList, table, timeText, wrap } from "./layout.js";

const why = ({ cause, noteTokens }: LedgerStep): string =>
  noteTokens ? `${cause} (${figure(noteTokens)} tokens)` : cause;

const nextFields = (next: Forecast): string =>
  fields({
    Ledger: `${next.kind}: ${why(next)}`,
    Cached: `${figure(next.cachedTokens)} tokens${next.cold ? ", since the cache has expired" : ""}`,
    Processed: `${figure(next.processedTokens)} tokens`,
  });

const price = (cost: Cost | null): string => (cost ? dollars(cost.dollars) : "?");

const sizes = ({ input, cacheRead, cacheUnreported }: Usage): string[] =>
  input ? [cacheUnreported ? "not reported" : figure(cacheRead), figure(input - cacheRead)] : ["-", "-"];

export function formatExplanation({ session, turns, usage, cost, next, runBy, estimate }: SessionExplanation): string {
  const rows = turns.map((row) => {
    const [first] = row.inputs;
    const cause = [
      why(row),
      row.miss && `it was sent at ${timeText(row.at)} UTC`,
      first &&
        row.requests > 1 &&
        `${row.requests} requests${row.usage.cacheUnreported ? "" : `, the first with ${figure(first.cacheRead)} of ${figure(first.input)} cached`}`,
    ];
    return [
      String(row.turn),
      row.trigger,
      ...sizes(row.usage),
      row.usage.input ? price(row.cost) : "-",
      row.kind,
      cause.filter(Boolean).join("; "),
    ];
  });
  const total = ["", "total", ...sizes(usage), price(cost)];
  const header = ["turn", "trigger", "cached", "processed", "cost", "ledger", "why"];
  return paragraphs(
    `Session ${session}, with the provider's counts\n${table("rlrrrl", [header, ...rows, ...(usage.input ? [total] : [])])}`,
    usage.input > 0 && `Cost: ${costText(cost)}.`,
    next && `Next turn, with the files as they are now\n${nextFields(next)}`,
    runBy && wrap(`This session is run by ${runBy}, so Proem cannot tell what its next request will cost.`),
    next && estimate && "The sizes of updates and of the next turn are estimates, counted with o200k.",
  );
}

const quoted = (sign: string, text: string): string[] =>
  text ? [wrap(clip(text, 140).replaceAll("\n", "\\n"), `    ${sign} `)] : [];

/** Text that differs on line after line is shown only the first time. */
function breakList(breaks: readonly LogBreak[]): string {
  const seen = new Set<string>();
  const texts = breaks.map(({ line, previousLine, lostTokens, changes }) => [
    `Line ${line}, against line ${previousLine}: ${figure(lostTokens)} tokens lost`,
    ...changes.flatMap(({ cause, before, after }, index) => {
      const shown = [...quoted("-", before), ...quoted("+", after)];
      const again = shown.length > 0 && seen.has(shown.join());
      seen.add(shown.join());
      return [
        wrap(again ? `${cause} (text as above)` : cause, index ? "  Also:  " : "  Cause: "),
        ...(again ? [] : shown),
      ];
    }),
  ]);
  return texts.map((rows) => rows.join("\n")).join("\n\n");
}

export function formatLog(report: LogExplanation): string {
  const { breaks, breakCount, causes, sentTokens, notices } = report;
  const tokens = (count: number): string => `${figure(count)} tokens (${share(count, sentTokens)})`;
  const rows = causes.map(({ cause, breaks, lostTokens }) => [figure(lostTokens), figure(breaks), cause]);
  const totals = fields({
    Requests: `${figure(report.requests)} in ${plural(report.conversations, "conversation")}`,
    Breaks: figure(breakCount),
    Sent: `${figure(sentTokens)} tokens`,
    Cached: tokens(report.cachedTokens),
    Processed: tokens(report.processedTokens),
    Lost: `${tokens(report.lostTokens)}, processed again after being sent once`,
  });
  return paragraphs(
    breakList(breaks),
    breakCount > breaks.length && `Not listed: ${figure(breakCount - breaks.length)} more. Raise --limit to see them.`,
    rows.length && `Causes\n${table("rr", [["tokens lost", "breaks", "cause"], ...rows])}`,
    `Totals\n${totals}`,
    notices.length && `Notices\n${noticeList(notices)}`,
    tokenizerNote(report.estimate),
  );
}
