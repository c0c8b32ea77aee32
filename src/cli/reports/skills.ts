import type { SkillEntry, SkillRow } from "../../index.js";
import { clip } from "../../text/clip.js";
import { printable } from "../../text/quote.js";
import { wrap } from "./layout.js";

const WIDEST_NAME = 24;

function about({ status, path, reason, description }: SkillRow): string {
  if (status === "listed" || status === "searchable") return clip(description, 80);
  return status === "shadowed" ? `${path} is not used: ${reason}` : reason;
}

export function formatSkills(rows: readonly SkillRow[]): string {
  const width = rows.reduce((widest, { name }) => Math.max(widest, Math.min(name.length, WIDEST_NAME)), 0);
  return rows
    .map((row) => wrap(about(row), `${row.status.padEnd(10)}  ${printable(row.name).padEnd(width)}  `))
    .join("\n");
}

export const formatMatches = (found: readonly SkillEntry[]): string =>
  found
    .map(({ name, description, location }) => `${name}\n${wrap(clip(description, 150), "  ")}\n  ${location}`)
    .join("\n");
