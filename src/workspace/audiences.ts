import type { AgentSettings } from "../config/schema/index.js";
import { ProemError } from "../text/notice.js";
import { FILE_NAMES } from "./file.js";

/** Who reads the replies. */
export type Reader = "owner" | "guest" | "user" | "group";
export type Audience = Reader | "subagent" | "cron";

/** What an audience may have. */
interface Row {
  /** File names, `memory` for daily notes, `repository` for a repository's other rules and skills, and `extra` for files that hooks add. */
  files: string[];
  /** Names, groups and patterns, as in tool policy. Where this is absent, every tool is allowed. */
  tools?: string[];
}

const SHARED: Row = {
  files: ["AGENTS.md", "SOUL.md", "IDENTITY.md", "TOOLS.md", "HEARTBEAT.md", "extra"],
  tools: ["read", "skill_search", "session_status", "update_plan", "message"],
};

const AUDIENCES: Record<Audience, Row> = {
  owner: { files: [...FILE_NAMES, "memory", "repository", "extra"] },
  guest: SHARED,
  group: SHARED,
  user: {
    files: SHARED.files.filter((name) => name !== "HEARTBEAT.md"),
    tools: ["group:memory", "skill_get", "skill_search", "group:host"],
  },
  subagent: {
    files: ["AGENTS.md", "TOOLS.md", "repository"],
    tools: ["group:fs", "group:runtime", "skill_search", "update_plan", "sessions_spawn", "subagents"],
  },
  cron: { files: ["AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "TOOLS.md", "memory", "repository", "extra"] },
};

export const readerOf = ({ chat, sender }: { chat?: string; sender?: string }): Reader =>
  chat === "group" ? "group" : sender === "guest" || sender === "user" ? sender : "owner";

const plain = (name: string): string => name.toLowerCase().replace(/^memory\/.*/, "memory");

export function audienceRow(settings: AgentSettings, audience: Audience): Row {
  const { files, tools } = { ...AUDIENCES[audience], ...settings.audiences?.[audience] };
  const known = AUDIENCES.owner.files;
  const standard = files.map((name) => {
    const found = known.find((one) => plain(one) === plain(name));
    if (found) return found;
    throw new ProemError("bad-config", `audiences.${audience}.files has "${name}". Use any of: ${known.join(", ")}.`);
  });
  return { files: standard, tools };
}

/** A run that belongs to several audiences, such as a group's sub-agent, gets only what all of them get. */
export function allowedFiles(settings: AgentSettings, audiences: readonly Audience[]): Set<string> {
  const rows = audiences.map((audience) => audienceRow(settings, audience).files);
  return new Set(AUDIENCES.owner.files.filter((name) => rows.every((row) => row.includes(name))));
}
