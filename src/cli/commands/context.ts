import type { Command } from "commander";
import { withPromptOptions } from "../options.js";
import { type ReportOptions, showReport } from "../report-command.js";
import { formatContext } from "../reports/context.js";

const VIEWS = {
  list: "Show each file's state and size, the cost of skills, tools and history, and how full the window is.",
  detail: "Show the same, and the cost of each section, skill, tool and message.",
} as const;

export function register(program: Command): void {
  const context = program.command("context").summary("show where the tokens of the next request go");
  for (const view of ["list", "detail"] as const) {
    withPromptOptions(context.command(view, { isDefault: view === "list" }))
      .description(VIEWS[view])
      .option("-m, --message <text>", "the next message, to count it too")
      .option("--json", "print { totalTokens, groups, parts, files, notices, ... }")
      .action((options: ReportOptions) =>
        showReport(
          options,
          (agent, facts) => agent.context(facts),
          (report) => formatContext(report, view),
        ),
      );
  }
}
