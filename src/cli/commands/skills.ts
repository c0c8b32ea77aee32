import { plural } from "../../text/notice.js";
import { ProemCommand, type PromptOptions, wholeNumber, withAgent } from "../options.js";
import { aside, print, printJson, printNotices } from "../output.js";
import { formatMatches, formatSkills } from "../reports/skills.js";

/** Each row already gives these. */
const IN_ROWS = /^skill-(shadowed|ineligible|hidden)$/;

export const command = new ProemCommand("skills")
  .promptOptions()
  .summary("list every skill and what became of it, or search them")
  .description("List every skill file with its status: listed, searchable, hidden, ineligible, shadowed or invalid.")
  .option("--json", "print { skills: [{ name, path, status, reason }] }")
  .action((options: PromptOptions) =>
    withAgent(options, async (agent, facts) => {
      const report = await agent.skills(facts);
      if (options.json) return printJson(report);
      const rows = report.skills;
      if (rows.length) {
        print(formatSkills(rows));
        aside(
          `${plural(rows.length, "skill file")}, ${rows.filter(({ status }) => status === "listed").length} listed.`,
        );
      } else aside(`No skills were found. Add one as ${agent.workspace}/skills/<name>/SKILL.md.`);
      printNotices(report.notices.filter(({ code }) => !IN_ROWS.test(code)));
    }),
  );

command
  .command("search <words...>")
  .description("Find eligible skills by keywords, in any language. It takes the options of `proem skills`.")
  .option("--limit <count>", "the most results (default: 8)", wholeNumber)
  .action((words: string[], { limit }: { limit?: number }) => {
    const options = command.opts<PromptOptions>();
    return withAgent(options, async (agent, facts) => {
      const found = await agent.searchSkills(words.join(" "), { ...facts, limit });
      if (options.json) return printJson({ skills: found });
      if (found.length) print(formatMatches(found));
      else aside("No skill matches. Try other words.");
    });
  });
