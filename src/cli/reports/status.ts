import type { StatusReport } from "../../index.js";
import { cachedShare, costText, dollars, figure } from "../../text/figures.js";
import { paragraphs } from "../../text/join.js";
import { plural } from "../../text/notice.js";
import { fields, table, timeText, windowUse } from "./layout.js";

export function formatStatus(report: StatusReport): string {
  const { session, turns, runBy, usage, cutFiles, jobs, pendingEvents } = report;
  const problems = report.notices.filter(({ level }) => level !== "info").length;
  const overview = fields({
    Workspace: report.workspace,
    Model: report.model ?? "none is set",
    Session: `${session}, ${plural(turns, "turn")}${runBy ? `, run by ${runBy}` : ""}`,
    Window: `${report.estimate ? "about " : ""}${windowUse(report.totalTokens, report.window)}`,
    "Cache hits": usage.input
      ? `${cachedShare(usage)}${usage.cacheUnreported ? "," : ""} of ${figure(usage.input)} input tokens`
      : "no usage has been reported yet",
    Saved: !usage.cacheUnreported && `${figure(report.tokensSaved)} tokens read from the cache`,
    Cost: usage.input > 0 && costText(report.cost),
    Warmings:
      report.warmings.count > 0 &&
      `${report.warmings.count}${report.warmings.cost ? `, for ${dollars(report.warmings.cost.dollars)} of that` : ""}`,
    "Cut files":
      cutFiles
        .map((file) => `${file.name} (${figure(file.injectedChars)} of ${figure(file.rawChars)} characters)`)
        .join(", ") || "none",
    Jobs: `${jobs.length || "none"} pending; ${report.schedulerRunning ? "a" : "no"} scheduler is running`,
    Events: pendingEvents > 0 && `${pendingEvents} waiting for the next turn`,
    Problems: problems > 0 && `${problems}; "proem doctor" has the fixes`,
  });
  const rows = jobs.map(({ nextAt, name }) => [timeText(nextAt), name]);
  return paragraphs(`Status\n${overview}`, rows.length && `Pending jobs (UTC)\n${table("l", rows)}`);
}
