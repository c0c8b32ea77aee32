import { type Command, Option } from "commander";
import { FORMATS } from "../../index.js";
import { formatLayers } from "../../text/labels.js";
import { printNotices } from "../notice-list.js";
import { type PromptOptions, withAgent, withHarnessOption, withPromptOptions } from "../options.js";
import { print, printJson } from "../output.js";

interface Options extends PromptOptions {
  json?: boolean;
  format?: string;
  message?: string;
}

export function register(program: Command): void {
  withHarnessOption(withPromptOptions(program.command("render")))
    .summary("print the system prompt")
    .description("Print the system prompt. It needs no key, server or model. Notices go to standard error.")
    .option("--json", "print { text, stable, dynamic, blocks, notices, audience, tools }")
    .addOption(
      new Option(
        "--format <api>",
        "print the exact request body for this API, of a new session unless --session names one",
      )
        .choices(FORMATS)
        .conflicts("harness"),
    )
    .option("-m, --message <text>", "the user's message, for --format or another harness")
    .addHelpText(
      "after",
      `
Examples:
  proem render --workspace ~/.openclaw/workspace
  proem render --channel discord --chat group
  proem render --harness codex
  proem render --model anthropic/claude-sonnet-5 --format anthropic -m "Hello"`,
    )
    .action(({ json, format, ...options }: Options) =>
      withAgent(options, async (agent, request) => {
        if (format) {
          const { body, notices } = await agent.renderRequest({ ...request, api: format });
          print(body);
          return printNotices(notices);
        }
        const rendered = await agent.render(request);
        if (json) return printJson(rendered);
        print(rendered.layers ? formatLayers(rendered.layers) : rendered.text);
        printNotices(rendered.notices);
      }),
    );
}
