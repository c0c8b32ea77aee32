import { type Command, Option } from "commander";
import { type Agent, coreOf, type Rendered } from "../../agent/agent.js";
import { FORMATS } from "../../models/apis.js";
import type { TurnRequest } from "../../runtimes/options.js";
import { printNotices } from "../notice-list.js";
import { type PromptOptions, withAgent, withHarnessOption, withPromptOptions } from "../options.js";
import { print, printJson } from "../output.js";

interface Options extends PromptOptions {
  json?: boolean;
  format?: string;
  message?: string;
}

/** What to print as text, and what as JSON. Another harness gets the prompt in several layers. */
async function preview(agent: Agent, request: TurnRequest): Promise<{ shown: string; rendered: Rendered }> {
  const core = coreOf(agent);
  const harness = request.harness ?? (await core.sources()).setup.settings.harness ?? "embedded";
  if (harness === "embedded") {
    const rendered = await agent.render(request);
    return { shown: rendered.text, rendered };
  }
  const { previewHarness, formatLayers } = await import("../../runtimes/harness/preview.js");
  const { promptSent } = await import("../../runtimes/preview.js");
  const previewed = await previewHarness(core, request, harness);
  const { layers, parameters } = previewed;
  const rendered = { ...promptSent(previewed), layers, parameters };
  return { shown: formatLayers(layers), rendered };
}

export function register(program: Command): void {
  withHarnessOption(withPromptOptions(program.command("render")))
    .summary("print the system prompt")
    .description("Print the system prompt. It needs no key, server or model. Notices go to standard error.")
    .option("--json", "print { text, stable, dynamic, blocks, notices, tools }")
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
        const { shown, rendered } = await preview(agent, request);
        if (json) return printJson(rendered);
        print(shown);
        printNotices(rendered.notices);
      }),
    );
}
