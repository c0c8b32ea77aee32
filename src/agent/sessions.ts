import type { TurnFacts } from "../session/facts.js";
import type { Party, SessionKind } from "../session/format.js";
import type { Runtime } from "../turn/turn.js";

export interface SessionSummary {
  key: string;
  kind: SessionKind;
  /** Whose it is. It is absent until its first turn. */
  party?: Party;
  /** The lasting facts of its last turn, such as the channel. */
  facts?: TurnFacts;
  /** The `account` that was last given to `converse`. */
  account?: string;
  turns: number;
}

export interface AgentSessions {
  /** The key of the session that `run` would use with these facts. */
  keyFor(facts?: TurnFacts): Promise<string>;
  /** It throws if there is no such session, or if the facts name someone whose session it is not. */
  get(key: string, facts?: TurnFacts): Promise<SessionSummary>;
}

export const sessionsOf = (runtime: Runtime): AgentSessions => ({
  keyFor: async (facts = {}) => (await import("../turn/session-key.js")).sessionKey(runtime, facts),
  async get(key, who) {
    const { storedSession } = await import("../inspect/stored-session.js");
    const { kind, party, facts, client, turns } = await storedSession(runtime, key, who);
    return structuredClone({ key, kind, party, facts, account: client.account, turns });
  },
});
