import type { Command } from "commander";
import { wholeNumber, withAgent, withPromptOptions } from "../options.js";
import { aside, print, printJson, printNotice } from "../output.js";
import type { ReportOptions } from "../report-command.js";

interface Options extends ReportOptions {
  turn?: number;
  request?: number;
}

export function register(program: Command): void {
  withPromptOptions(program.command("export"))
    .summary("print the exact request of a past turn")
    .description(
      "Print the exact request body of a past turn of a session, main by default, checked against the hash of what was sent.",
    )
    .option("--turn <number>", "the turn, from 1 (default: the latest)", wholeNumber)
    .option("--request <number>", "the request within the turn, from 1 (default: its last)", wholeNumber)
    .option("--json", "print { body, system, exact, sha256, usage, ... }")
    .action(({ json, ...options }: Options) =>
      withAgent(options, async (agent, wanted) => {
        const exported = await agent.export(wanted);
        const { turn, request, requests, model, exact } = exported;
        if (!exact) process.exitCode = 1;
        if (json) return printJson(exported);
        print(exported.body);
        if (exact) aside(`Turn ${turn}, request ${request} of ${requests}, exactly as sent to ${model}.`);
        exported.notices.forEach(printNotice);
      }),
    );
}
