import type { DoctorReport } from "../../index.js";
import { paragraphs } from "../../text/join.js";
import { plural } from "../../text/notice.js";
import { noticeList } from "./layout.js";

export function formatDoctor({ ok, findings }: DoctorReport): string {
  const losses = findings.filter(({ level }) => level !== "info");
  const notes = findings.filter(({ level }) => level === "info");
  return paragraphs(
    losses.length && `Problems\n${noticeList(losses)}`,
    notes.length && `By design\n${noticeList(notes)}`,
    ok ? "Everything that is meant for the model reaches it." : `${plural(losses.length, "problem")} found.`,
  );
}
