import { ProemCommand, type PromptOptions, withAgent } from "../options.js";
import { printNoticeOnce } from "../output.js";
import { formatContext } from "../reports/context.js";

async function serve(options: PromptOptions): Promise<void> {
  const { serveMcp } = await import("../../server/mcp.js");
  // Standard output belongs to the protocol, whatever a plugin logs.
  globalThis.console = new console.Console(process.stderr);
  await withAgent(options, (agent, facts) =>
    serveMcp(agent, {
      facts,
      onNotice: printNoticeOnce,
      formatContext: (report) => formatContext(report, "detail"),
    }),
  );
}

export const command = new ProemCommand("mcp")
  .promptOptions()
  .summary("serve the prompt, skills and memory to an MCP client")
  .description(
    "Serve the prompt, the skills, the memory tools, session_status and the context report over MCP, on standard input and output.",
  )
  .examples("proem mcp --workspace ~/.openclaw/workspace", "proem mcp --sender guest")
  .action(serve);
