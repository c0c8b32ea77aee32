import { join } from "node:path";
import { toolSettings } from "../config/agents.js";
import type { Setup } from "../config/setup.js";
import { sha256 } from "../disk/hash.js";
import type { SandboxFacts } from "../prompt/facts.js";
import { isMainSession } from "../session/keys.js";
import type { ToolContext } from "./tool.js";

/** The scratch folder has one path inside every sandbox, so that all sessions share one prompt. */
export const SCRATCH = "/workspace";

export function sandboxFor({ config, settings, workspace }: Setup, session: string): SandboxFacts | undefined {
  const { mode = "off", workspaceAccess = "none", network = false } = settings.sandbox ?? {};
  if (mode === "off" || (mode === "non-main" && isMainSession(session))) return undefined;
  const elevated = toolSettings(config, settings).elevated?.enabled === true;
  return { workdir: workspaceAccess === "rw" ? workspace : SCRATCH, workspaceAccess, network, elevated };
}

/** The folder on this machine behind a sandbox's scratch folder. Two people never share one, whatever the scope. */
export function scratchFolder({ setup: { stateDir, settings, agentId }, session, reader }: ToolContext): string {
  const owner = { shared: [], agent: [agentId], session: [agentId, session.key] }[settings.sandbox?.scope ?? "agent"];
  const { channel, account, group } = session.facts as { channel?: string; account?: string; group?: { id?: string } };
  const id = reader === "group" ? group?.id : account;
  const person = reader === "owner" ? [] : id ? [channel, id] : [session.key];
  return join(stateDir, "sandboxes", sha256(JSON.stringify([reader, ...person, ...owner])).slice(0, 16));
}
