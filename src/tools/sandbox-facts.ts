import { join } from "node:path";
import { toolSettings } from "../config/agents.js";
import type { Setup } from "../config/setup.js";
import { sha256 } from "../disk/hash.js";
import type { TurnFacts } from "../session/facts.js";
import { isMainSession } from "../session/keys.js";
import { partyOf } from "../session/speaker.js";
import type { Sandbox } from "./tool.js";

/** The scratch folder has one path inside every sandbox, so that all sessions share one prompt. */
export const SCRATCH = "/workspace";

export const isSandboxed = ({ settings: { sandbox } }: Setup, session: string): boolean =>
  sandbox?.mode === "all" || (sandbox?.mode === "non-main" && !isMainSession(session));

const scratchOf = ({ stateDir }: Setup, sharers: unknown[]): string =>
  join(stateDir, "sandboxes", sha256(JSON.stringify(sharers)).slice(0, 16));

/** A user has one scratch folder, whatever the scope, so that it can be deleted with them. */
export const scratchOfUser = (setup: Setup, id: string): string =>
  scratchOf(setup, ["user", id, setup.agentId, setup.workspace]);

/** A turn's sandbox. Two people never share a scratch folder, whatever the scope. */
export function sandboxFor(setup: Setup, session: string, facts: TurnFacts): Sandbox | undefined {
  if (!isSandboxed(setup, session)) return undefined;
  const { config, settings, workspace, agentId } = setup;
  const { workspaceAccess = "none", network = false, scope = "agent" } = settings.sandbox ?? {};
  const { reader, id } = partyOf(facts);
  const person = reader === "owner" ? [] : id ? [facts.channel, id] : [session];
  const sharers = [reader, ...person, ...{ shared: [], agent: [agentId], session: [agentId, session] }[scope]];
  return {
    workdir: workspaceAccess === "rw" ? workspace : SCRATCH,
    scratch: facts.user ? scratchOfUser(setup, String(facts.user.id)) : scratchOf(setup, sharers),
    workspaceAccess,
    network,
    elevated: toolSettings(config, settings).elevated?.enabled === true,
  };
}
