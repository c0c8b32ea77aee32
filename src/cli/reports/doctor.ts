import type { DoctorReport } from "../../index.js";
import { dollars, figure } from "../../text/figures.js";
import { lines, paragraphs } from "../../text/join.js";
import { plural } from "../../text/notice.js";
import { printable } from "../../text/quote.js";
import { formatGuidance } from "./guidance.js";
import { noticeList, table } from "./layout.js";

function formatLive({ model, requests, note, cost }: NonNullable<DoctorReport["live"]>): string {
  const rows = requests.map(({ step, usage }) => [
    step,
    ...[usage.input, usage.cacheRead, usage.cacheWrite].map(figure),
  ]);
  return lines(
    `Live check of ${printable(model)}`,
    table("lrrr", [["", "Tokens in", "Cached", "Written"], ...rows]),
    note && `  The note was accepted as a ${note.role} message, and was ${note.followed ? "" : "not "}followed.`,
    cost === undefined ? "  The model's price is not known." : `  The check cost ${dollars(cost)}.`,
  );
}

/** These notices are not errors, but they name something that the model does not get, so the summary must say so. */
const UNAVAILABLE = /^(openclaw-|other-rules|plugin-missing|no-key|bad-secret)/;

export function formatDoctor(report: DoctorReport): string {
  const { ok, workspace, findings, live } = report;
  const problems = findings.filter(({ level }) => level !== "info");
  // The advice gives the cost of heartbeats.
  const notes = findings.filter(({ level, code }) => level === "info" && code !== "heartbeat-cost");
  const unavailable = notes.filter(({ code }) => UNAVAILABLE.test(code));
  const rest = notes.filter((note) => !unavailable.includes(note));
  return paragraphs(
    workspace && `Workspace: ${workspace}`,
    problems.length && `Problems\n${noticeList(problems)}`,
    unavailable.length && `Not available to the model\n${noticeList(unavailable)}`,
    rest.length && `By design\n${noticeList(rest)}`,
    formatGuidance(report),
    live && formatLive(live),
    !ok
      ? `${plural(problems.length, "problem")} found.`
      : unavailable.length
        ? "No problem was found, apart from what is named above as not available."
        : "Everything that is meant for the model reaches it.",
  );
}
