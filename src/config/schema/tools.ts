import * as z from "zod/mini";
import { count, flag, key, names, positive, text } from "./keys.js";

const policyKeys = {
  profile: key(z.enum(["minimal", "messaging", "coding", "full"]), "The base set of tools. Default: full."),
  allow: key(names, "Only these tools. Takes names, `group:` names and `*` patterns, in any letter case."),
  alsoAllow: key(names, "Tools to add to the profile."),
  deny: key(names, "Tools to remove. It wins over every allow list."),
};

const exec = z.object({
  ask: key(z.enum(["off", "on-miss", "always"]), "When a command needs approval. Default: on-miss."),
  security: key(z.enum(["deny", "allowlist", "full"]), "Which commands may run unasked. Default: allowlist."),
  mode: key(z.enum(["deny", "allowlist", "ask", "auto", "full"]), "Sets `ask` and `security` together."),
  allowlist: key(
    names,
    'Commands that need no approval, each a program and its first arguments, such as "git status".',
  ),
  safeBins: key(names, "Programs that need no approval while they only filter standard input."),
  timeoutSec: key(positive, "Seconds before a command is ended. Default: 1800."),
  timeoutSeconds: key(positive, "The same as `timeoutSec`."),
  backgroundMs: key(count, "Milliseconds before a running command moves to the background. Default: 10000."),
  notifyOnExit: key(flag, "Wake the session when a background command ends. Default: true."),
});

export const tools = z.object({
  ...policyKeys,
  byProvider: key(z.record(text, z.object(policyKeys)), "A further policy for one provider or `provider/model`."),
  subagents: key(z.object({ tools: key(z.object(policyKeys), "The policy.") }), "A further policy for sub-agents."),
  exec: key(exec, "Rules for commands."),
  bash: key(exec, "The old name of `exec`."),
  fs: key(
    z.object({ workspaceOnly: key(flag, "Keep file tools within the workspace and skill folders. Default: true.") }),
    "Rules for file tools.",
  ),
  elevated: key(
    z.object({ enabled: key(flag, "Let an approved command run outside the sandbox. Default: false.") }),
    "Commands that leave the sandbox.",
  ),
  experimental: key(z.object({ planTool: key(flag, "Offer `update_plan`. Default: false.") }), "Tools on trial."),
  updatePlan: key(flag, "The same as `experimental.planTool`."),
  maxSteps: key(positive, "Model requests in one turn before it is stopped. Default: 100."),
});
