import { heartbeatEveryMs } from "../config/agents.js";
import { nextRun, readAgenda, schedulerIsRunning } from "../session/jobs.js";
import { isMainSession } from "../session/keys.js";
import { hasHeartbeatWork } from "./heartbeats.js";
import type { Runtime, TurnInput } from "./turn.js";

/** How soon a heartbeat or a job's next run will send this prompt again, if one is really coming. */
export async function nextTurnWithin(
  runtime: Runtime,
  { sources, session, facts }: TurnInput,
): Promise<number | undefined> {
  const { config, agentId, settings } = sources.setup;
  if (facts.trigger === "cron") {
    const { jobs } = await readAgenda((await runtime.sessions()).store, agentId);
    const job = jobs.find(({ id }) => session.key.startsWith(`cron:${id}:`));
    const next = job && (await nextRun(job.schedule, Date.now(), settings.userTimezone, job.nextAt));
    if (next) return next - Date.now();
  }
  const every = heartbeatEveryMs(config, agentId);
  const isolated = settings.heartbeat?.isolatedSession;
  const getsHeartbeats = isolated ? facts.trigger === "heartbeat" : isMainSession(session.key);
  if (!every || !getsHeartbeats || !hasHeartbeatWork(sources)) return undefined;
  // The usual interval says nothing, but one that the config sets does, once the session is more than a single run.
  if (facts.trigger === "heartbeat" || (settings.heartbeat?.every && session.state.turns)) return every;
  return (await schedulerIsRunning(await runtime.sessions(), agentId)) ? every : undefined;
}
