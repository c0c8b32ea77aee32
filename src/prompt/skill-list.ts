import { escapeXml, oneLine } from "../text/quote.js";
import { assertOwnNames } from "./names.js";

export interface SkillEntry {
  name: string;
  description: string;
  /** The path of its SKILL.md, as the model should open it. */
  location: string;
  /** `sha256:` and 16 hex digits of the file's text. */
  version?: string;
}

export const LIST_START = "<available_skills>";
export const LIST_END = "</available_skills>";

const element = (tag: string, value = ""): string => value && `<${tag}>${escapeXml(value)}</${tag}>`;

const formatted = new WeakMap<SkillEntry, string>();

export function formatSkill(skill: SkillEntry): string {
  const { name, description, location, version } = skill;
  const line =
    formatted.get(skill) ??
    `<skill>${element("name", name)}${element("description", oneLine(description))}${element("location", location)}${element("version", version)}</skill>`;
  // The catalogue freezes its entries, and a rebuild would otherwise spend most of its time escaping them again.
  if (Object.isFrozen(skill)) formatted.set(skill, line);
  return line;
}

/** For a prompt that names no path on the server. */
export const formatSkillByName = (skill: SkillEntry): string =>
  formatSkill(skill).replace(/<location>.*<\/location>/, "");

/** The skill list as the model sees it, or nothing for no skills. */
export function formatSkillsForPrompt(skills: readonly SkillEntry[]): string {
  skills.forEach(assertOwnNames);
  return skills.length ? [LIST_START, ...skills.map(formatSkill), LIST_END].join("\n") : "";
}
