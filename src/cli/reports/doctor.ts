import type { DoctorReport } from "../../index.js";
import { paragraphs } from "../../text/join.js";
import { plural } from "../../text/notice.js";
import { noticeList } from "./layout.js";

export function formatDoctor({ ok, findings }: DoctorReport): string {
  const problems = findings.filter(({ level }) => level !== "info");
  const notes = findings.filter(({ level }) => level === "info");
  return paragraphs(
    problems.length && `Problems\n${noticeList(problems)}`,
    notes.length && `By design\n${noticeList(notes)}`,
    ok ? "Everything that is meant for the model reaches it." : `${plural(problems.length, "problem")} found.`,
  );
}
