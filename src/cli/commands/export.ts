import { ProemCommand, type PromptOptions, wholeNumber, withAgent } from "../options.js";
import { aside, print, printJson, printNotice } from "../output.js";

export const command = new ProemCommand("export")
  .promptOptions()
  .summary("print the exact request of a past turn")
  .description(
    "Print the exact request body of a past turn of a session, main by default, checked against the hash of what was sent.",
  )
  .option("--turn <number>", "the turn, from 1 (default: the latest)", wholeNumber)
  .option("--request <number>", "the request within the turn, from 1 (default: its last)", wholeNumber)
  .option("--json", "print { body, system, exact, sha256, usage, ... }")
  .action(({ turn, request, ...options }: PromptOptions & { turn?: number; request?: number }) =>
    withAgent(options, async (agent, facts) => {
      const exported = await agent.export({ ...facts, turn, request });
      const { requests, model, exact } = exported;
      if (!exact) process.exitCode = 1;
      if (options.json) return printJson(exported);
      print(exported.body);
      if (exact)
        aside(`Turn ${exported.turn}, request ${exported.request} of ${requests}, exactly as sent to ${model}.`);
      exported.notices.forEach(printNotice);
    }),
  );
