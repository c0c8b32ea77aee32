import { ProemCommand, type PromptOptions, showReport } from "../options.js";
import { formatStatus } from "../reports/status.js";

export const command = new ProemCommand("status")
  .promptOptions()
  .summary("show a session's model, window use, cache hits and jobs")
  .description("Show the model, window use, cache hits, cut files and pending jobs of a session, main by default.")
  .option("--json", "print { model, totalTokens, cacheHitRate, tokensSaved, ... }")
  .action((options: PromptOptions) => showReport(options, (agent, facts) => agent.status(facts), formatStatus));
