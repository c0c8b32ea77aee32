import type { Command } from "commander";
import { withPromptOptions } from "../options.js";
import { type ReportOptions, showReport } from "../report-command.js";
import { formatStatus } from "../reports/status.js";

export function register(program: Command): void {
  withPromptOptions(program.command("status"))
    .summary("show a session's model, window use, cache hits and jobs")
    .description("Show the model, window use, cache hits, cut files and pending jobs of a session, main by default.")
    .option("--json", "print { model, totalTokens, cacheHitRate, tokensSaved, ... }")
    .action((options: ReportOptions) => showReport(options, (agent, facts) => agent.status(facts), formatStatus));
}
