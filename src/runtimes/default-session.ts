import { sha256 } from "../disk/hash.js";
import { realPathOf } from "../disk/read.js";
import type { AgentCore } from "./core.js";
import { sessionKeyOf } from "./facts.js";
import type { TurnFacts } from "./options.js";

/**
 * The stored session for a turn. A default key belongs to the config's workspace, or else to the first that used it.
 * Any other workspace gets a key of its own, so that one project's chat never goes on in another.
 */
export async function storedSessionKey(core: AgentCore, facts: TurnFacts): Promise<string> {
  const key = sessionKeyOf(facts);
  if (facts.session) return key;
  const { workspace, configuredWorkspace } = (await core.sources()).setup;
  const home = configuredWorkspace ?? (await (await core.sessions()).read(key)).values.workspace ?? workspace;
  if (home === workspace || realPathOf(home) === realPathOf(workspace)) return key;
  return `${key}@${sha256(realPathOf(workspace)).slice(0, 8)}`;
}
