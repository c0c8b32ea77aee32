import type { Sources } from "../assemble/sources.js";
import { heartbeatEveryMs } from "../config/agents.js";
import { countMessages } from "../ledger/state.js";
import { readAgenda, schedulerIsRunning } from "../session/jobs.js";
import { isMainSession } from "../session/keys.js";
import type { OpenSession } from "../session/sessions.js";
import type { SessionState } from "../session/state.js";
import { closingItems, lastTurnOf, turnStart } from "../session/transcript.js";
import { hasHeartbeatTask } from "../workspace/heartbeat.js";
import type { Runtime, TurnInput } from "./turn.js";

/** What a heartbeat would have to do. With no file at all, a prompt of the operator's own is the task. */
export function hasHeartbeatWork({ scan, setup }: Sources): boolean {
  return hasHeartbeatTask(
    scan().files.find(({ name }) => name === "HEARTBEAT.md")?.text ?? setup.settings.heartbeat?.prompt,
  );
}

/** The time between a session's heartbeats, if they are really coming. */
export async function heartbeatInterval(
  runtime: Runtime,
  { sources, session, facts }: TurnInput,
): Promise<number | undefined> {
  const { config, agentId, settings } = sources.setup;
  const every = heartbeatEveryMs(config, agentId);
  if (!every || !isMainSession(session.key) || settings.heartbeat?.isolatedSession || !hasHeartbeatWork(sources))
    return undefined;
  // The usual interval says nothing, but one that the config sets does, once the session is more than a single run.
  if (facts.trigger === "heartbeat" || (settings.heartbeat?.every && session.state.turns)) return every;
  return schedulerIsRunning(await readAgenda((await runtime.sessions()).store, agentId)) ? every : undefined;
}

/** The conversation would not know later that the agent had called one of these. */
const SPEAKING_TOOLS = ["message", "cron", "sessions_spawn", "subagents"];

/**
 * Takes a heartbeat that had nothing to say out of the history, so that idle ones do not pile up. The log keeps it.
 * `before` is the session as the turn found it.
 */
export async function dropIdleHeartbeat(session: OpenSession, before: SessionState): Promise<void> {
  const { items, thread } = session.state;
  const start = turnStart(items);
  const own = items.slice(start);
  // A turn that brought news stays, so that the news is cached.
  const hadNews =
    Boolean(before.inbox.events?.length || before.inbox.opening) || own.some(({ kind }) => kind === "update");
  const spoke = lastTurnOf(own).some(
    ({ role, content }) =>
      role === "tool" && content.some((part) => "toolName" in part && SPEAKING_TOOLS.includes(part.toolName)),
  );
  const whole =
    countMessages(items.slice(0, start)) === countMessages([...before.items, ...closingItems(before.items)]);
  if (!thread && whole && !hadNews && !spoke)
    await session.commit({ keep: start, set: { latest: { date: before.latest.date ?? null } } });
}
