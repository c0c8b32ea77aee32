import type { Command } from "commander";
import type { Notice } from "../../text/notice.js";
import { type PromptOptions, withAgent, withPromptOptions } from "../options.js";
import { printNotice } from "../output.js";
import { formatContext } from "../reports/context.js";

async function serve(options: PromptOptions): Promise<void> {
  const { serveMcp } = await import("../../server/mcp.js");
  // Standard output belongs to the protocol, whatever a plugin logs.
  globalThis.console = new console.Console(process.stderr);
  const shown = new Set<string>();
  const onNotice = (notice: Notice): void => {
    if (!shown.has(notice.message)) printNotice(notice);
    shown.add(notice.message);
  };
  await withAgent(options, (agent, facts) =>
    serveMcp(agent, { facts, onNotice, formatContext: (report) => formatContext(report, "detail") }),
  );
}

export function register(program: Command): void {
  withPromptOptions(program.command("mcp"))
    .summary("serve the prompt, skills and memory to an MCP client")
    .description(
      "Serve the prompt, the skills, the memory tools, session_status and the context report over MCP, on standard input and output.",
    )
    .addHelpText(
      "after",
      `
Examples:
  proem mcp --workspace ~/.openclaw/workspace
  proem mcp --sender guest`,
    )
    .action(serve);
}
