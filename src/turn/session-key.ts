import { sha256 } from "../disk/hash.js";
import { realPathOf } from "../disk/read.js";
import { badFacts } from "../session/checks.js";
import type { TurnFacts } from "../session/facts.js";
import { checkFacts } from "../session/facts.js";
import { defaultSessionKey, resolveSpeaker } from "../session/speaker.js";
import type { Runtime } from "./turn.js";

/**
 * The stored session for a turn. A default key belongs to the config's workspace, or else to the first that used it.
 * Any other workspace gets a key of its own, so that one project's chat never goes on in another.
 */
export async function sessionKey(runtime: Runtime, given: TurnFacts): Promise<string> {
  checkFacts(given);
  if (given.session) return given.session;
  const { config, workspace, configuredWorkspace } = (await runtime.sources.current()).setup;
  const facts = resolveSpeaker(config, given);
  const key = defaultSessionKey(facts);
  if (!key) {
    const [who, id] =
      facts.chat === "group" ? ["group", "group: { id } (--group-id)"] : ["guest", "senderId (--sender-id)"];
    throw badFacts(`A ${who} with no id cannot be told from any other. Add ${id}, or name a session.`);
  }
  if (facts.user) return key + (await runtime.sessions()).users.suffix;
  const home = configuredWorkspace ?? (await (await runtime.sessions()).read(key)).latest.workspace ?? workspace;
  if (home === workspace || realPathOf(home) === realPathOf(workspace)) return key;
  return `${key}@${sha256(realPathOf(workspace)).slice(0, 8)}`;
}
