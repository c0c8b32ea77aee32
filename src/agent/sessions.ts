import type { PruneOptions } from "../background/prune.js";
import type { TranscriptMessage } from "../inspect/transcript.js";
import { badFacts, checkEach, must } from "../session/checks.js";
import type { TurnFacts } from "../session/facts.js";
import { checkFacts } from "../session/facts.js";
import type { Party, SessionKind } from "../session/format.js";
import { resolveSpeaker, saysWho } from "../session/speaker.js";
import type { SessionState } from "../session/state.js";
import { checkUserId } from "../session/user.js";
import { messageOf, ProemError } from "../text/notice.js";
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

export interface ListedSession extends Partial<Pick<SessionSummary, "kind" | "party" | "turns">> {
  key: string;
  /** As an ISO 8601 time. */
  updatedAt: string;
  /** Why it cannot be read. It can still be deleted. */
  error?: string;
}

/** With facts that say who is asking, a session that is someone else's is refused. */
export interface AgentSessions {
  /** The key of the session that `run` would use with these facts. */
  keyFor(facts?: TurnFacts): Promise<string>;
  /** It throws if there is no such session. */
  get(key: string, facts?: TurnFacts): Promise<SessionSummary>;
  /** The most recently used first. */
  list(options?: { user?: string | number; limit?: number }): Promise<ListedSession[]>;
  messages(key: string, facts?: TurnFacts): Promise<TranscriptMessage[]>;
  /** It gives false if there was no such session. */
  delete(key: string, facts?: TurnFacts): Promise<boolean>;
  /** It gives the keys of the sessions that it deleted. */
  prune(options?: PruneOptions): Promise<string[]>;
}

async function stored(runtime: Runtime, key: string, who?: TurnFacts): Promise<SessionState> {
  // An empty key would stand for the default session.
  if (typeof key !== "string" || !key) throw badFacts("Name a session by its key.");
  return (await import("../inspect/stored-session.js")).storedSession(runtime, key, who);
}

export const sessionsOf = (runtime: Runtime): AgentSessions => ({
  keyFor: async (facts = {}) => (await import("../turn/session-key.js")).sessionKey(runtime, facts),
  async get(key, who) {
    const { kind, party, facts, client, turns } = await stored(runtime, key, who);
    return structuredClone({ key, kind, party, facts, account: client.account, turns });
  },
  async list(options = {}) {
    checkEach(options, { user: checkUserId, limit: must((limit) => Number(limit) >= 1, "a number above 0") });
    // An id that a program failed to find must not list everyone's.
    if ("user" in options) checkUserId(options.user, "user");
    const sessions = await runtime.sessions();
    const listed: ListedSession[] = [];
    for (const { key, updatedAt } of (await sessions.list(options.user)).slice(0, options.limit)) {
      const about = await sessions.read(key).then(
        ({ kind, party, turns }) => structuredClone({ kind, party, turns }),
        (error) => ({ error: messageOf(error) }),
      );
      listed.push({ key, updatedAt: new Date(updatedAt).toISOString(), ...about });
    }
    return listed;
  },
  async messages(key, who) {
    if ((await stored(runtime, key, who)).kind.type === "external")
      throw new ProemError(
        "bad-session",
        `Session "${key}" belongs to a program that keeps its own messages. Ask that.`,
      );
    return (await import("../inspect/transcript.js")).transcriptOf(await (await runtime.sessions()).entries(key));
  },
  async delete(key, who = {}) {
    checkFacts(who);
    const { config } = (await runtime.sources.current()).setup;
    const sessions = await runtime.sessions();
    const mayDelete = async (): Promise<boolean> =>
      !saysWho(who) || Boolean(resolveSpeaker(config, { ...who, session: key }, await sessions.read(key)));
    return (await import("./forget.js")).deleteSession(runtime, key, mayDelete);
  },
  async prune(options = {}) {
    if ("user" in options) checkUserId(options.user, "user");
    return (await import("../background/prune.js")).prune(runtime, options);
  },
});
