import { setTimeout as sleep } from "node:timers/promises";
import type { Sources } from "../assemble/sources.js";
import { heartbeatEveryMs } from "../config/agents.js";
import type { Setup } from "../config/setup.js";
import { wallClock } from "../session/calendar.js";
import type { TurnFacts } from "../session/facts.js";
import { zoneOf } from "../session/facts.js";
import {
  type Agenda,
  agendaKey,
  distanceFromNow,
  readAgenda,
  SCHEDULER_REPORTS_EVERY_MS,
  updateAgenda,
} from "../session/jobs.js";
import { EMPTY } from "../session/state.js";
import type { Notice } from "../text/notice.js";
import { messageOf } from "../text/notice.js";
import { reasonToSkip } from "../turn/run.js";
import { sessionKey } from "../turn/session-key.js";
import type { Runtime } from "../turn/turn.js";
import { correctedTime, fireJob, isDue, isFor } from "./fire-job.js";
import { warmer } from "./warming.js";
import type { BackgroundWork } from "./work.js";

const TICK_MS = 500;

const minutesOf = (time: string): number => time.split(":").reduce((sum, part) => sum * 60 + Number(part), 0);

export function inActiveHours({ settings }: Setup, now: number): boolean {
  const { start = "00:00", end = "24:00", timezone = "user" } = settings.heartbeat?.activeHours ?? {};
  const zone = timezone === "user" ? settings.userTimezone : timezone === "local" ? undefined : timezone;
  const from = minutesOf(start);
  const to = minutesOf(end);
  const minute = minutesOf(wallClock(now, zone).slice(11));
  return from <= to ? from <= minute && minute < to : minute >= from || minute < to;
}

function heartbeatIsDue(setup: Setup, lastAt = Date.now()): boolean {
  const every = heartbeatEveryMs(setup.config, setup.agentId);
  return every > 0 && distanceFromNow(lastAt) >= every && inActiveHours(setup, Date.now());
}

async function heartbeatHasWork(runtime: Runtime, sources: Sources): Promise<boolean> {
  const state = sources.setup.settings.heartbeat?.isolatedSession
    ? EMPTY
    : await (await runtime.sessions()).read(await sessionKey(runtime, {}));
  return !reasonToSkip(sources, state, { trigger: "heartbeat" });
}

async function fireHeartbeat(
  runtime: Runtime,
  background: BackgroundWork,
  setup: Setup,
  defaults: TurnFacts,
): Promise<void> {
  const { store, users } = await runtime.sessions();
  await updateAgenda(store, setup.agentId + users.suffix, (agenda) =>
    Object.assign(agenda, { lastHeartbeatAt: Date.now() }),
  );
  const { isolatedSession, lightContext, model, target = "last", to } = setup.settings.heartbeat ?? {};
  const isolated = { session: `heartbeat:${Date.now()}`, light: lightContext, ...(model && { model }) };
  const session = await sessionKey(runtime, {});
  const channel = target === "last" || target === "owner" ? undefined : target;
  await background.turn(
    { ...defaults, session, ...(isolatedSession && isolated), trigger: "heartbeat" },
    target !== "none" && { session, channel, target: to },
  );
}

/** Gives a function that moves back the jobs which a wrong clock put too far ahead. */
function jobCorrector(): (agenda: Agenda, setup: Setup) => Promise<void> {
  const corrections = new Map<string, number>();
  let last = { at: 0, valid: new Set<string>() };
  return async ({ jobs }, setup) => {
    // A cron expression takes a millisecond to check, and a valid time stays so until the clock goes back.
    const known = last.at <= Date.now() ? last.valid : undefined;
    last = { at: Date.now(), valid: new Set() };
    for (const job of jobs.filter((one) => isFor(setup, one))) {
      const key = `${job.id} ${job.nextAt}`;
      const nextAt = known?.has(key) ? undefined : await correctedTime(job, zoneOf(job.origin.facts, setup.settings));
      if (nextAt === undefined) last.valid.add(key);
      // Each correction is made once. A scheduler whose clock is still ahead would fire the job after every one.
      else if (nextAt !== corrections.get(job.id)) {
        corrections.set(job.id, nextAt);
        job.nextAt = nextAt;
      }
    }
  };
}

/**
 * Fires heartbeats and jobs, and keeps caches warm, until the returned function is called. Any number of processes may
 * do so at once: each piece of work runs under the store's lock, and is looked up again there, so only one finds it due.
 */
export async function startScheduler(
  runtime: Runtime,
  background: BackgroundWork,
  defaults: Pick<TurnFacts, "model" | "harness"> = {},
): Promise<() => Promise<void>> {
  const { store, users } = await runtime.sessions();
  const { agentId } = (await runtime.sources.current()).setup;
  // Jobs are stored by agent, but the times of heartbeats and of this scheduler belong to one workspace.
  const here = agentId + users.suffix;
  const claimed = new Set<string>();
  const correctJobs = jobCorrector();
  const stopping = new AbortController();
  let checkedAt = 0;
  let lastError = "";
  let lastWarmingError = "";

  function claim(owner: string, id: string, work: (agenda: Agenda) => Promise<void> | undefined): void {
    if (claimed.has(id)) return;
    claimed.add(id);
    const locked = store.lock(
      `${agendaKey(owner)}:${id}`,
      async () => {
        // A job must stay due, and not use up its retries, while its run cannot be stored.
        await store.check?.();
        await work(await readAgenda(store, owner));
      },
      stopping.signal,
    );
    background.track(locked.catch(complain).finally(() => claimed.delete(id)));
  }

  /** An outage would otherwise be reported twice a second. */
  async function complain(error: unknown): Promise<void> {
    if (stopping.signal.aborted || messageOf(error) === lastError) return;
    lastError = messageOf(error);
    await background.report({ session: "", trigger: "cron", error: lastError });
  }

  const warm = warmer(runtime, stopping.signal, (error) => {
    if (stopping.signal.aborted || messageOf(error) === lastWarmingError) return;
    lastWarmingError = messageOf(error);
    const warnings: Notice[] = [
      {
        level: "warning",
        code: "warming-failed",
        message: lastWarmingError,
        fix: "If it goes on, set params.cacheWarming to false.",
      },
    ];
    void background.report({ session: "", trigger: "wake", error: lastWarmingError, warnings });
  });

  async function tick(): Promise<void> {
    warm();
    runtime.tidy(true);
    const sources = await runtime.sources.current();
    const { setup } = sources;
    const agenda = await readAgenda(store, agentId);
    const times = users.suffix ? await readAgenda(store, here) : agenda;
    if (distanceFromNow(times.schedulerSeenAt ?? 0) >= SCHEDULER_REPORTS_EVERY_MS) {
      if (agenda.jobs.length) await updateAgenda(store, agentId, (stored) => correctJobs(stored, setup));
      await updateAgenda(store, here, (stored) => {
        stored.schedulerSeenAt = Date.now();
        stored.lastHeartbeatAt ??= agenda.lastHeartbeatAt ?? Date.now();
      });
      lastError = "";
    }
    if (stopping.signal.aborted) return;
    for (const { id } of agenda.jobs.filter((job) => isDue(job) && isFor(setup, job))) {
      claim(agentId, id, ({ jobs }) => {
        const job = jobs.find((one) => one.id === id && isDue(one));
        return job && fireJob(runtime, background, setup, job);
      });
    }
    if (!heartbeatIsDue(setup, times.lastHeartbeatAt ?? agenda.lastHeartbeatAt) || !heartbeatIsDue(setup, checkedAt))
      return;
    // A heartbeat with nothing to do takes no lock and writes nothing, so only this process knows of it.
    checkedAt = Date.now();
    if (!(await heartbeatHasWork(runtime, sources))) return;
    claim(here, "heartbeat", ({ lastHeartbeatAt }) =>
      heartbeatIsDue(setup, lastHeartbeatAt) ? fireHeartbeat(runtime, background, setup, defaults) : undefined,
    );
  }

  const firstTick = tick().catch(complain);
  const ticking = firstTick.then(async () => {
    const { signal } = stopping;
    while (await sleep(TICK_MS, true, { signal }).catch(() => false)) await tick().catch(complain);
  });
  const stop = async (): Promise<void> => {
    if (stopping.signal.aborted) return;
    stopping.abort();
    await ticking;
    // Any other scheduler sets this again at its next tick.
    await updateAgenda(store, here, (agenda) => delete agenda.schedulerSeenAt).catch(() => undefined);
  };
  background.signal.addEventListener("abort", () => background.track(stop()), { once: true });
  await firstTick;
  return stop;
}
