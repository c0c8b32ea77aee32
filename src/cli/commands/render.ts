import { Option } from "commander";
import { FORMATS } from "../../index.js";
import { formatLayers } from "../../text/labels.js";
import { ProemCommand, type PromptOptions, withAgent } from "../options.js";
import { print, printJson, printNotices } from "../output.js";

export const command = new ProemCommand("render")
  .harnessOptions()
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
  .examples(
    "proem render --workspace ~/.openclaw/workspace",
    "proem render --channel discord --chat group",
    "proem render --harness codex",
    'proem render --model anthropic/claude-sonnet-5-6 --format anthropic -m "Hello"',
  )
  .action(({ format, ...options }: PromptOptions & { format?: string }) =>
    withAgent(options, async (agent, request) => {
      if (format) {
        const { body, notices } = await agent.renderRequest({ ...request, api: format });
        print(body);
        return printNotices(notices);
      }
      const rendered = await agent.render(request);
      if (options.json) return printJson(rendered);
      print(rendered.layers ? formatLayers(rendered.layers) : rendered.text);
      printNotices(rendered.notices);
    }),
  );
