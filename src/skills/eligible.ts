import type { Setup } from "../config/setup.js";
import { findProgram } from "../disk/paths.js";
import { listSome, type Notice } from "../text/notice.js";
import { word } from "../text/quote.js";
import type { SkillRoot, SkillScan } from "./discover.js";
import { checkGates, type Machine, type Refusal } from "./gates.js";
import type { Skill } from "./skill.js";

export interface SkillRow {
  name: string;
  path: string;
  source: SkillRoot["source"];
  status: "listed" | "searchable" | "hidden" | "ineligible" | "shadowed" | "invalid";
  reason: string;
  description: string;
}

export interface Eligibility {
  /** Highest precedence first. */
  eligible: { skill: Skill; source: SkillRoot["source"] }[];
  /** A row for each other skill file. */
  refused: SkillRow[];
  notices: Notice[];
  /** Whether each program that a gate asked for was on PATH. */
  programs: Map<string, boolean>;
}

/** For each name, the highest root wins; within it, the folder of that name, else the last path. */
function winnersOf(scan: SkillScan): Map<string, Skill> {
  const winners = new Map<string, Skill>();
  for (const { skills } of scan.roots.toReversed()) {
    const matching = skills.filter((skill) => skill.folderName.toLowerCase() === skill.name.toLowerCase());
    for (const skill of [...skills, ...matching]) if (!skill.fault) winners.set(skill.name, skill);
  }
  return winners;
}

/** Decides which skills the agent may use. `hides` says whether a path leads to a file withheld from this audience. */
export function judgeSkills(scan: SkillScan, setup: Setup, hides: (path: string) => boolean): Eligibility {
  const { config, env, settings } = setup;
  const result: Eligibility = { eligible: [], refused: [], notices: [...scan.notices], programs: new Map() };
  const hasProgram = (name: string): boolean => {
    const found = result.programs.get(name) ?? Boolean(findProgram(name, env));
    result.programs.set(name, found);
    return found;
  };
  const machine: Machine = { config, env, hasProgram };
  const allowlist = settings.skills && new Set(settings.skills);
  const { entries = {}, allowBundled = [] } = config.skills ?? {};

  function refusal(skill: Skill, source: SkillRoot["source"]): Refusal | undefined {
    const entry = entries[skill.key];
    const isIn = (list: string[]): boolean => list.includes(skill.name) || list.includes(skill.key);
    if (entry?.enabled === false) return { reason: `skills.entries.${skill.key}.enabled is false` };
    if (source === "bundled" && allowBundled.length && !isIn(allowBundled))
      return { reason: "it is not in skills.allowBundled" };
    if (allowlist && !allowlist.has(skill.name)) return { reason: "it is not in the agent's skill allowlist" };
    return checkGates(skill.metadata, entry, machine);
  }

  const winners = winnersOf(scan);
  // Nobody chose a bundled skill, so those that cannot run here share one quiet notice.
  const idle: string[] = [];
  for (const { skills, source } of scan.roots) {
    const inRoot = new Set(skills);
    for (const skill of skills) {
      const { name, path, description } = skill;
      const refuse = (status: SkillRow["status"], { reason, fix }: Refusal): void => {
        result.refused.push({ name, path, source, status, reason, description });
        const message = `The skill ${word(name)} at ${path} is not listed: ${reason}.`;
        if (source === "bundled" && status === "ineligible") idle.push(name);
        else result.notices.push({ level: fix ? "warning" : "info", code: `skill-${status}`, message, path, fix });
      };
      const winner = winners.get(name);
      if (skill.fault) {
        result.refused.push({ name, path, source, status: "invalid", reason: skill.fault.message, description });
        result.notices.push(skill.fault);
      } else if (skill.linked && hides(path)) {
        const reason = "it is a link to a file that this audience does not get";
        result.refused.push({ name: skill.folderName, path, source, status: "hidden", reason, description: "" });
        result.notices.push({ level: "info", code: "withheld", message: `${path} is withheld: ${reason}.`, path });
      } else if (winner && winner !== skill) {
        // Overriding a lower root is what precedence is for, and an identical copy loses nothing.
        const accident = inRoot.has(winner) && winner.version !== skill.version;
        refuse("shadowed", {
          reason: `${winner.path} has the same name`,
          fix: accident ? "Rename or delete one of them." : undefined,
        });
      } else {
        const refused = refusal(skill, source);
        const fix = refused?.fix && `${refused.fix}, or set skills.entries.${word(skill.key)}.enabled to false.`;
        if (refused) refuse("ineligible", { reason: refused.reason, fix });
        else if (skill.hidden) refuse("hidden", { reason: "it has disable-model-invocation" });
        else {
          result.eligible.push({ skill, source });
          result.notices.push(...skill.notices);
        }
      }
    }
  }
  if (idle.length) {
    const message = `These bundled skills are switched off or cannot run here: ${listSome(idle.map(word))}.`;
    result.notices.push({
      level: "info",
      code: "skill-ineligible",
      message,
      fix: '"proem skills" says why.',
      names: idle,
    });
  }
  for (const name of allowlist ?? []) {
    if (winners.has(name)) continue;
    const message = `The agent's skill allowlist names ${word(name)}, but no skill has that name.`;
    result.notices.push({
      level: "warning",
      code: "skill-unknown",
      message,
      fix: "Check its spelling, or install it.",
    });
  }
  return result;
}
