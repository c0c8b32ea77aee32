import { formatSkill, formatSkillByName } from "../prompt/skill-list.js";
import { defineTool, param } from "./tool.js";

export const skillSearch = defineTool({
  name: "skill_search",
  description: "Find skills by keywords, including those that the list leaves out.",
  parameters: param.object({ query: param.string() }, "query"),
  offered: ({ skillsOverflow }) => skillsOverflow,
  async run({ query }, { skills, hasHost }) {
    const { searchSkills } = await import("../skills/search.js");
    return (
      searchSkills(skills, query)
        .map(hasHost ? formatSkill : formatSkillByName)
        .join("\n") || "No skill matches. Try other words."
    );
  },
});
