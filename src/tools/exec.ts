import { defineTool, param, withAliases } from "./tool.js";

export const exec = defineTool({
  name: "exec",
  description:
    "Run a shell command. After yieldMs (default 10000) it goes on in the background. timeout is in seconds.",
  parameters: param.object(
    {
      command: param.string(),
      workdir: param.string(),
      env: param.record(),
      yieldMs: param.number(),
      background: param.boolean(),
      timeout: param.number(),
      elevated: param.boolean("Run outside the sandbox."),
    },
    "command",
  ),
  adapt(input, { sandbox }) {
    // To ignore these would run the command in a place other than the one that was asked for.
    if (input.host === "node" || input.node) throw new Error("There are no nodes here. Commands run on this machine.");
    if (input.host === "sandbox" && !sandbox) throw new Error("This session has no sandbox.");
    return withAliases(input, { command: ["cmd"], workdir: ["cwd"], timeout: ["timeoutSeconds", "timeoutSec"] });
  },
  run: async (input, context) => (await import("./shell/start.js")).runCommand(input, context),
});
