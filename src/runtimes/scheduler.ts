import { heartbeatEveryMs } from "../config/agents.js";
import type { Setup } from "../config/setup.js";
import { wallClock } from "../session/calendar.js";
import {
  type Agenda,
  agendaKey,
  type Job,
  type JobRun,
  nextRun,
  readAgenda,
  SCHEDULER_REPORTS_EVERY_MS,
  updateAgenda,
} from "../session/jobs.js";
import type { Store } from "../session/store.js";
import { clip } from "../text/clip.js";
import { messageOf } from "../text/notice.js";
import type { BackgroundWork } from "./background.js";
import type { AgentCore } from "./core.js";
import type { TurnFacts, TurnResult } from "./options.js";

const TICK_MS = 500;
const RUNS_KEPT = 10;

const minutesOf = (time: string): number => time.split(":").reduce((sum, part) => sum * 60 + Number(part), 0);

export function inActiveHours({ settings }: Setup, now: number): boolean {
  const { start = "00:00", end = "24:00", timezone = "user" } = settings.heartbeat?.activeHours ?? {};
  const zone = timezone === "user" ? settings.userTimezone : timezone === "local" ? undefined : timezone;
  const [from, to, minute] = [minutesOf(start), minutesOf(end), minutesOf(wallClock(now, zone).slice(11))];
  return from <= to ? from <= minute && minute < to : minute >= from || minute < to;
}

const isDue = ({ enabled, nextAt }: Job): boolean => enabled && nextAt !== undefined && nextAt <= Date.now();

function heartbeatIsDue(setup: Setup, { lastHeartbeatAt = Date.now() }: Agenda): boolean {
  const every = heartbeatEveryMs(setup.config, setup.agentId);
  return every > 0 && Date.now() - lastHeartbeatAt >= every && inActiveHours(setup, Date.now());
}

function runOf(result: TurnResult | Error | undefined): JobRun {
  const at = Date.now();
  if (result instanceof Error) return { at, status: "error", detail: clip(result.message, 200) };
  return { at, status: "ok", detail: clip(result?.reply.text ?? "", 200) };
}

async function fireJob(setup: Setup, store: Store, background: BackgroundWork, job: Job): Promise<void> {
  const { payload, origin, delivery } = job;
  const address = delivery?.mode !== "none" && { channel: delivery?.channel, target: delivery?.to };
  let result: TurnResult | Error | undefined;
  if (payload.kind === "agentTurn") {
    const { chat, sender, group, channel, model, harness, toolsWithin } = origin.facts as TurnFacts;
    const facts = { chat, sender, group, channel, model, harness, toolsWithin };
    result = await background.turn(
      { ...facts, session: `cron:${job.id}:${job.nextAt}`, trigger: "cron", message: payload.text },
      address,
    );
    // Cut short by a shutdown, it stays due for the next scheduler.
    if (result instanceof Error && background.signal.aborted) return;
  } else await background.enqueue(origin.session, `A scheduled job is due: ${payload.text}`);

  await updateAgenda(store, setup.agentId, async (agenda) => {
    const stored = agenda.jobs.find(({ id }) => id === job.id);
    if (!stored) return;
    stored.runs = [...stored.runs, runOf(result)].slice(-RUNS_KEPT);
    // The run itself may have set a new time.
    if (stored.nextAt !== job.nextAt) return;
    stored.nextAt = await nextRun(stored.schedule, Date.now(), setup.settings.userTimezone);
    if (stored.deleteAfterRun && !(result instanceof Error)) agenda.jobs = agenda.jobs.filter((one) => one !== stored);
  });
  if (payload.kind === "systemEvent" && job.wakeMode === "now")
    await background.turn({ session: origin.session, trigger: "wake" }, address);
}

async function fireHeartbeat(
  setup: Setup,
  store: Store,
  background: BackgroundWork,
  defaults: TurnFacts,
): Promise<void> {
  await updateAgenda(store, setup.agentId, (agenda) => Object.assign(agenda, { lastHeartbeatAt: Date.now() }));
  const { isolatedSession, lightContext, model, target, to } = setup.settings.heartbeat ?? {};
  const isolated = { session: `heartbeat:${Date.now()}`, light: lightContext, ...(model && { model }) };
  const address = { channel: target && !["none", "last", "owner"].includes(target) ? target : undefined, target: to };
  await background.turn(
    { ...defaults, session: "main", ...(isolatedSession && isolated), trigger: "heartbeat" },
    address,
  );
}

/**
 * Fires heartbeats and jobs until the returned function is called. Any number of processes may do so at once: each
 * piece of work runs under the store's lock, and is looked up again there, so only one of them finds it due.
 */
export async function startScheduler(
  core: AgentCore,
  defaults: Pick<TurnFacts, "model" | "harness"> = {},
): Promise<() => Promise<void>> {
  const [{ store }, background] = await Promise.all([core.sessions(), core.background()]);
  const { agentId } = (await core.sources()).setup;
  const claimed = new Set<string>();
  const stopping = new AbortController();
  let [reportedAt, lastFault] = [0, ""];

  function claim(id: string, work: (agenda: Agenda) => Promise<void> | undefined): void {
    if (claimed.has(id)) return;
    claimed.add(id);
    const locked = store.lock(
      `${agendaKey(agentId)}:${id}`,
      async () => work(await readAgenda(store, agentId)),
      stopping.signal,
    );
    background.track(locked.catch(complain).finally(() => claimed.delete(id)));
  }

  /** An outage would otherwise be reported twice a second. */
  async function complain(error: unknown): Promise<void> {
    if (stopping.signal.aborted || messageOf(error) === lastFault) return;
    lastFault = messageOf(error);
    await background.report({ session: "", trigger: "cron", error: lastFault });
  }

  async function tick(): Promise<void> {
    const { setup } = await core.sources();
    if (Date.now() - reportedAt >= SCHEDULER_REPORTS_EVERY_MS) {
      await updateAgenda(store, agentId, (agenda) => {
        agenda.schedulerSeenAt = Date.now();
        agenda.lastHeartbeatAt ??= Date.now();
      });
      [reportedAt, lastFault] = [Date.now(), ""];
    }
    const agenda = await readAgenda(store, agentId);
    if (stopping.signal.aborted) return;
    for (const { id } of agenda.jobs.filter(isDue)) {
      claim(id, ({ jobs }) => {
        const job = jobs.find((one) => one.id === id && isDue(one));
        return job && fireJob(setup, store, background, job);
      });
    }
    if (heartbeatIsDue(setup, agenda)) {
      claim("heartbeat", (current) =>
        heartbeatIsDue(setup, current) ? fireHeartbeat(setup, store, background, defaults) : undefined,
      );
    }
  }

  let timer: NodeJS.Timeout | undefined;
  let ticking: Promise<void>;
  const loop = (): Promise<void> => {
    ticking = tick()
      .catch(complain)
      .then(() => {
        if (!stopping.signal.aborted) timer = setTimeout(loop, TICK_MS);
      });
    return ticking;
  };
  const stop = async (): Promise<void> => {
    if (stopping.signal.aborted) return;
    stopping.abort();
    clearTimeout(timer);
    await ticking;
    // Any other scheduler puts its own mark back within half a minute.
    await updateAgenda(store, agentId, (agenda) => delete agenda.schedulerSeenAt).catch(() => undefined);
  };
  background.signal.addEventListener("abort", () => background.track(stop()), { once: true });
  await loop();
  return stop;
}
