import type { Command } from "commander";
import { plural } from "../../text/notice.js";
import { printNotices } from "../notice-list.js";
import { type PromptOptions, wholeNumber, withAgent, withPromptOptions } from "../options.js";
import { aside, print, printJson } from "../output.js";
import { formatMatches, formatSkills } from "../reports/skills.js";

interface Options extends PromptOptions {
  json?: boolean;
  limit?: number;
}

/** Each row already gives these. */
const IN_ROWS = /^skill-(shadowed|ineligible|hidden)$/;

export function register(program: Command): void {
  const skills = withPromptOptions(program.command("skills"))
    .summary("list every skill and what became of it, or search them")
    .description("List every skill file with its status: listed, searchable, hidden, ineligible, shadowed or invalid.")
    .option("--json", "print { skills: [{ name, path, status, reason }] }")
    .action(({ json, ...options }: Options) =>
      withAgent(options, async (agent, facts) => {
        const report = await agent.skills(facts);
        if (json) return printJson(report);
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

  skills
    .command("search <words...>")
    .description("Find eligible skills by keywords, in any language. It takes the options of `proem skills`.")
    .option("--limit <count>", "the most results (default: 8)", wholeNumber)
    .action((words: string[], _: unknown, command: Command) => {
      const { json, ...options } = command.optsWithGlobals<Options>();
      return withAgent(options, async (agent, facts) => {
        const found = await agent.searchSkills(words.join(" "), facts);
        if (json) return printJson({ skills: found });
        if (found.length) print(formatMatches(found));
        else aside("No skill matches. Try other words.");
      });
    });
}
