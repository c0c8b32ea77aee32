import { dirname, join } from "node:path";
import { isInside } from "../disk/paths.js";
import { messageOf } from "../text/notice.js";
import { read } from "./read.js";
import { defineTool, param } from "./tool.js";

/** For a model that has no `read` tool of Proem's, and need not know where skills are kept. */
export const skillGet = defineTool({
  name: "skill_get",
  description: "Load a skill's SKILL.md by the skill's name, or another file in its folder. offset is the first line.",
  parameters: param.object({ name: param.string(), file: param.string(), offset: param.number() }, "name"),
  offered: ({ product, hasSkills }) => product && hasSkills,
  async run({ name, file, offset }, context) {
    const { skill } = context.skills.eligible.find((one) => one.skill.name === name) ?? {};
    if (!skill) throw new Error(`There is no skill "${name}".`);
    const path = file ? join(dirname(skill.path), file) : skill.path;
    if (!isInside(path, dirname(skill.path))) throw new Error(`${file} is outside the skill's folder.`);
    try {
      return await read.run({ path, offset }, context);
    } catch (error) {
      throw new Error(messageOf(error).replaceAll(dirname(skill.path), name));
    }
  },
});
