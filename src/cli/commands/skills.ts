import type { Command } from "commander";
import { clip } from "../../text/clip.js";
import { plural } from "../../text/notice.js";
import { printNotices } from "../notice-list.js";
import { type PromptOptions, wholeNumber, withAgent, withPromptOptions } from "../options.js";
import { aside, print, printJson } from "../output.js";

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
        const width = Math.min(
          30,
          report.skills.reduce((widest, { name }) => Math.max(widest, name.length), 0),
        );
        for (const { name, status, reason, description } of report.skills) {
          const start = `${status.padEnd(10)}  ${name.padEnd(width)}  `;
          print(
            start + (status === "listed" || status === "searchable" ? clip(description, 80 - start.length) : reason),
          );
        }
        if (!report.skills.length) aside(`No skills were found. Add one as ${agent.workspace}/skills/<name>/SKILL.md.`);
        else
          aside(
            `${plural(report.skills.length, "skill file")}, ${report.skills.filter(({ status }) => status === "listed").length} listed.`,
          );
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
        for (const { name, description, location } of found)
          print(`${name}\n  ${clip(description, 78)}\n  ${location}`);
        if (!found.length) aside("No skill matches. Try other words.");
      });
    });
}
