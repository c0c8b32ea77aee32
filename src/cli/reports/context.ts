import type { ContextReport, Usage } from "../../index.js";
import { figure, share } from "../../text/figures.js";
import { paragraphs } from "../../text/join.js";
import type { Group } from "../../text/labels.js";
import { GROUPS, runByNote, tokenizerNote } from "../../text/labels.js";
import { plural } from "../../text/notice.js";
import { formatGuidance } from "./guidance.js";
import { fields, noticeList, table, windowUse, wrap } from "./layout.js";

const usageText = ({ input, cacheRead, cacheUnreported, output }: Usage): string =>
  `${figure(input)} in, ${cacheUnreported ? "cache not reported" : `of which ${figure(cacheRead)} cached`}; ${figure(output)} out`;

function overview({ workspace, model, audience, session, totalTokens, stableTokens, window }: ContextReport): string {
  return fields({
    Workspace: workspace,
    Model: model ?? "none is set",
    Audience: audience,
    Session: session && `${session.key}, ${plural(session.turns, "turn")}`,
    Window: windowUse(totalTokens, window),
    Stable: `${figure(stableTokens)} tokens lie above the cache boundary`,
  });
}

function groupTable({ groups, totalTokens, skills, parts }: ContextReport): string {
  const counted = (group: Group, noun: string): string =>
    plural(parts.filter((part) => part.group === group).length, noun);
  const about: Partial<Record<Group, string>> = {
    tools: counted("tools", "tool"),
    skills: `${skills.listed} listed, ${skills.searchable} left for search, ${skills.unused} unused`,
    updates: counted("updates", "note"),
    history: counted("history", "item"),
  };
  const rows = (Object.keys(GROUPS) as Group[])
    .filter((group) => groups[group] || group === "skills" || group === "tools")
    .map((group) => [GROUPS[group], figure(groups[group]), share(groups[group], totalTokens), about[group] ?? ""]);
  return table("lrr", [...rows, ["Total", figure(totalTokens)]]);
}

function fileTable({ files }: ContextReport): string {
  const rows = files.map(({ name, state, reason, rawChars, injectedChars, tokens }) => [
    state,
    ...[rawChars, injectedChars, tokens].map(figure),
    state === "withheld" ? `${name} (${reason})` : name,
  ]);
  return table("lrrr", [["state", "raw chars", "injected", "tokens", "file"], ...rows]);
}

function partTables({ parts, totalTokens }: ContextReport): string[] {
  return Object.entries(GROUPS).flatMap(([group, title]) => {
    const rows = parts
      .filter((part) => part.group === group)
      .map(({ tokens, chars, placement, name }) => [
        figure(tokens),
        share(tokens, totalTokens),
        figure(chars),
        placement,
        name,
      ]);
    return rows.length ? `${title}\n${table("rrrl", [["tokens", " share", " chars", "place", "name"], ...rows])}` : [];
  });
}

/** The report as plain text for 80 columns. */
export function formatContext(report: ContextReport, view: "list" | "detail"): string {
  const { session, files, estimate } = report;
  // The file table already gives these.
  const notices = report.notices.filter(
    ({ code, path }) => code !== "withheld" || !files.some((file) => file.path === path),
  );
  return paragraphs(
    `Context\n${overview(report)}`,
    `Tokens in the next request\n${groupTable(report)}`,
    session?.usage.input &&
      `Reported by the provider\n${fields({
        "Last request": session.lastUsage && usageText(session.lastUsage),
        "Whole session": usageText(session.usage),
      })}`,
    files.length && `Files\n${fileTable(report)}`,
    ...(view === "detail" ? partTables(report) : []),
    notices.length && `Notices\n${noticeList(notices)}`,
    formatGuidance(report),
    report.runBy && wrap(runByNote(report.runBy)),
    tokenizerNote(estimate),
  );
}
