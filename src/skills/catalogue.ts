import { formatSkill, LIST_END, LIST_START, type SkillEntry } from "../prompt/skill-list.js";
import { clip } from "../text/clip.js";
import { listSome, type Notice, plural } from "../text/notice.js";
import { compare } from "../text/values.js";
import type { Eligibility, SkillRow } from "./eligible.js";
import type { Skill } from "./skill.js";

/** Lengths to try for descriptions. A shorter one than the last no longer says when to use a skill. */
const DESCRIPTION_CAPS = [Number.POSITIVE_INFINITY, 1024, 500, 300, 200];

/** The share of the budget past which the list counts as `crowded`. */
const CROWDED = 0.75;

export interface ListBudget {
  maxChars: number;
  maxCount: number;
  /** The size was lowered to fit the model's window. */
  byWindow?: boolean;
}

export interface Catalogue extends Eligibility {
  /** Sorted by name. */
  listed: SkillEntry[];
  unlisted: Skill[];
  /** A few more skills could overflow the list. */
  crowded: boolean;
  locate(skill: Skill): string;
}

export const entryOf = (skill: Skill, location: string, cap = Number.POSITIVE_INFINITY): SkillEntry =>
  Object.freeze({ name: skill.name, description: clip(skill.description, cap), location, version: skill.version });

function longestFit(skills: Skill[], budget: ListBudget, entry: (skill: Skill) => SkillEntry): SkillEntry[] {
  const entries: SkillEntry[] = [];
  let room = budget.maxChars - LIST_START.length - LIST_END.length - 1;
  for (const skill of skills.slice(0, budget.maxCount)) {
    const next = entry(skill);
    room -= formatSkill(next).length + 1;
    if (room < 0) break;
    entries.push(next);
  }
  return entries;
}

/** Fills the list in order of precedence, shortening descriptions only as far as that lists more skills. */
export function buildCatalogue(eligibility: Eligibility, budget: ListBudget, locate: Catalogue["locate"]): Catalogue {
  const skills = eligibility.eligible.map(({ skill }) => skill);
  let listed: SkillEntry[] = [];
  for (const cap of DESCRIPTION_CAPS) {
    const fit = longestFit(skills, budget, (skill) => entryOf(skill, locate(skill), cap));
    if (fit.length > listed.length) listed = fit;
    if (listed.length === Math.min(skills.length, budget.maxCount)) break;
  }
  const unlisted = skills.slice(listed.length);
  const shortened = listed
    .filter((entry, index) => entry.description !== skills[index]?.description)
    .map(({ name }) => name);

  const setting = listed.length === budget.maxCount ? "maxSkillsInPrompt" : "maxSkillsPromptChars";
  const limit = budget.byWindow ? "the context window" : `skills.limits.${setting}`;
  const fix = `Allow the agent fewer skills, or raise ${limit}.`;
  const notices: Notice[] = [...eligibility.notices];
  if (shortened.length) {
    const message = `${plural(shortened.length, "skill description")} had to be shortened to fit ${limit}: ${listSome(shortened)}.`;
    notices.push({ level: "info", code: "skills-shortened", message, fix, names: shortened });
  }
  if (unlisted.length) {
    const names = unlisted.map(({ name }) => name);
    const message = `The prompt lists ${listed.length} of ${skills.length} skills, to fit ${limit}. Left for search: ${listSome(names)}.`;
    notices.push({ level: "info", code: "skills-unlisted", message, fix, names });
  }
  const chars = listed.reduce((sum, entry) => sum + formatSkill(entry).length, 0);
  const crowded = chars > budget.maxChars * CROWDED || listed.length > budget.maxCount * CROWDED;
  listed.sort((a, b) => compare(a.name, b.name));
  return { ...eligibility, notices, listed, unlisted, crowded, locate };
}

/** One row for every skill file that was found. */
export function skillRows({ eligible, listed, refused }: Catalogue): SkillRow[] {
  const rows = eligible.map(({ skill: { name, path, description }, source }, index): SkillRow => {
    const [status, reason] =
      index < listed.length ? (["listed", ""] as const) : (["searchable", "the list is full"] as const);
    return { name, path, source, status, reason, description };
  });
  return [...rows, ...refused].sort((a, b) => compare(a.name, b.name) || compare(a.path, b.path));
}
