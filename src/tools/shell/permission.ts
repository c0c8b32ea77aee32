import { type ToolSettings, toolLayers } from "../../config/agents.js";
import type { Setup } from "../../config/setup.js";
import { unlessAborted } from "../../text/abort.js";
import { word } from "../../text/quote.js";
import type { ApprovalRequest, CallContext, ToolContext } from "../tool.js";
import { isAllowlisted } from "./allowlist.js";

const MODES = {
  deny: { security: "deny", ask: "off" },
  allowlist: { security: "allowlist", ask: "off" },
  ask: { security: "allowlist", ask: "on-miss" },
  auto: { security: "allowlist", ask: "on-miss" },
  full: { security: "full", ask: "off" },
} as const;

type ExecSettings = NonNullable<ToolSettings["exec"]>;

/** Each block's `mode` is spelled out first, so that an agent's own mode beats the shared `ask` and `security`. */
export function execSettings({ config, agentId }: Setup): ExecSettings {
  const blocks = toolLayers(config, agentId).map(({ exec }) => ({ ...(exec?.mode && MODES[exec.mode]), ...exec }));
  return Object.assign({}, MODES.ask, ...blocks);
}

/** Returns once the owner has approved, and throws the reason otherwise. */
export async function requireApproval(
  context: Pick<CallContext, "approve" | "signal"> & Pick<ToolContext, "session">,
  request: Omit<ApprovalRequest, "session">,
  otherwise = "",
): Promise<void> {
  if (!context.approve)
    throw new Error(`This needs approval, and there is no one to ask in this run. ${otherwise}`.trim());
  const { signal, session } = context;
  const approved = await unlessAborted(context.approve({ ...request, session: session.key }, signal), signal);
  signal.throwIfAborted();
  if (approved !== true) throw new Error("The user did not approve this. Do not try it another way.");
}

interface CommandRequest {
  command: string;
  workdir: string;
  env: Record<string, string>;
  elevated: boolean;
  /** The call itself wants the owner asked. */
  asked: boolean;
}

/** Returns if a command may run, asking first where the rules say so. */
export async function permitCommand(context: CallContext, request: CommandRequest): Promise<void> {
  const { command, workdir, env, elevated, asked } = request;
  const { security, ask, allowlist = [], safeBins = [] } = execSettings(context.setup);
  if (security === "deny") throw new Error("Commands are switched off: tools.exec.security is deny.");
  // A variable such as PATH can turn an allowed command into any other.
  const variables = Object.entries(env)
    .map(([name, value]) => ` ${word(name)}=${word(value)}`)
    .join("");
  const allowed = security === "full" || (!variables && isAllowlisted(command, allowlist, safeBins));
  if (allowed && ask !== "always" && !elevated && !asked) return;
  if (!allowed && ask === "off")
    throw new Error("This command is not on tools.exec.allowlist, and tools.exec.ask is off.");
  const why = elevated
    ? "It would run outside the sandbox."
    : allowed
      ? `${asked ? "This" : "Every"} command needs approval.`
      : "It is not on the allowlist.";
  const detail = `In ${word(workdir)}${variables && ` with${variables}`}. ${why}`;
  await requireApproval(
    context,
    { tool: "exec", command, detail },
    allowed ? "" : "The user can add the command to tools.exec.allowlist.",
  );
}
