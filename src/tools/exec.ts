import { param, type Tool } from "./tool.js";

export interface ExecInput {
  command: string;
  workdir?: string;
  env?: Record<string, unknown>;
  yieldMs?: number;
  background?: boolean;
  timeout?: number;
  /** Newer skills use this name for `timeout`. */
  timeoutSeconds?: number;
  elevated?: boolean;
}

export const exec: Tool<ExecInput> = {
  name: "exec",
  description:
    "Run a shell command. After yieldMs (default 10000) it goes on in the background. timeout is in seconds.",
  parameters: param.object(
    {
      command: param.string(),
      workdir: param.string(),
      env: { type: "object" },
      yieldMs: param.number(),
      background: param.boolean(),
      timeout: param.number(),
      elevated: param.boolean("Run outside the sandbox."),
    },
    "command",
  ),
  run: async (input, context) => (await import("./shell/start.js")).runCommand(input, context),
};
