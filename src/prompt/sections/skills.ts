import { sentences } from "../../text/join.js";
import { plural } from "../../text/notice.js";
import { anyOf, type SectionPart, stableSection } from "../section.js";
import { formatSkill, formatSkillByName, LIST_END, LIST_START } from "../skill-list.js";

export const skills = stableSection({
  id: "skills",
  title: "Skills",
  render: (facts) =>
    facts.skills.length + facts.unlistedSkills &&
    sentences(
      anyOf(facts, "skill_get")
        ? "When a skill fits the task, first call `skill_get` with its name. Then follow it."
        : `When a skill fits the task, load the SKILL.md at its location${anyOf(facts, "read") && " with `read`"} and follow it.`,
      "Load it again if its version differs from an earlier turn. Paths in a skill start from its folder.",
    ),
  parts(facts) {
    const frame = (id: string, text: string): SectionPart => ({ id, kind: "section", text, tight: true });
    const format = facts.host.name ? formatSkill : formatSkillByName;
    const entries = facts.skills.map(
      (skill): SectionPart => ({
        id: `skill:${skill.name}`,
        kind: "skill",
        text: format(skill),
        source: skill.location,
        tight: true,
      }),
    );
    const search = anyOf(facts, "skill_search");
    const rest =
      facts.unlistedSkills &&
      sentences(
        `This list leaves out ${plural(facts.unlistedSkills, "skill")}.`,
        search && `Use ${search} when no listed skill fits.`,
      );
    return [
      ...(entries.length ? [frame("skills_start", LIST_START), ...entries, frame("skills_end", LIST_END)] : []),
      ...(rest ? [frame("skills_unlisted", rest)] : []),
    ];
  },
});
