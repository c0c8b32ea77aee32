import type { DoctorReport } from "../../index.js";
import { dollars, figure } from "../../text/figures.js";
import { lines, paragraphs } from "../../text/join.js";
import { plural } from "../../text/notice.js";
import { printable } from "../../text/quote.js";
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

export function formatDoctor({ ok, findings, live }: DoctorReport): string {
  const problems = findings.filter(({ level }) => level !== "info");
  const notes = findings.filter(({ level }) => level === "info");
  return paragraphs(
    problems.length && `Problems\n${noticeList(problems)}`,
    notes.length && `By design\n${noticeList(notes)}`,
    live && formatLive(live),
    ok ? "Everything that is meant for the model reaches it." : `${plural(problems.length, "problem")} found.`,
  );
}
