import { type Command, Option } from "commander";
import { APIS } from "../../models/apis.js";
import { type PromptOptions, withAgent, withPromptOptions } from "../options.js";
import { print, printJson, printNotice } from "../output.js";

/** Short names for APIs. */
const FORMATS: Record<string, string> = {
  anthropic: "anthropic-messages",
  openai: "openai-completions",
  gemini: "google-generative-ai",
};

interface Options extends PromptOptions {
  json?: boolean;
  format?: string;
  message?: string;
}

export function register(program: Command): void {
  withPromptOptions(program.command("render"))
    .summary("print the system prompt")
    .description("Print the system prompt. It needs no key, server or model. Notices go to standard error.")
    .option("--json", "print { text, stable, dynamic, blocks, notices, tools }")
    .addOption(
      new Option("--format <api>", "print the exact request body for this API instead").choices([
        ...Object.keys(FORMATS),
        ...Object.keys(APIS),
      ]),
    )
    .option("-m, --message <text>", "with --format: the user's message")
    .addHelpText(
      "after",
      `
Examples:
  proem render --workspace ~/.openclaw/workspace
  proem render --channel discord --chat group
  proem render --model anthropic/claude-sonnet-5 --format anthropic -m "Hello"`,
    )
    .action(({ json, format, message, ...options }: Options) =>
      withAgent(options, async (agent, facts) => {
        if (format) {
          const { body, notices } = await agent.renderRequest({ ...facts, message, api: FORMATS[format] ?? format });
          notices.forEach(printNotice);
          return print(body);
        }
        const rendered = await agent.render(facts);
        if (json) return printJson(rendered);
        print(rendered.text);
        rendered.notices.forEach(printNotice);
      }),
    );
}
