import { heartbeatEveryMs } from "../config/agents.js";
import type { Setup } from "../config/setup.js";
import { realPathOf } from "../disk/read.js";
import { isGone } from "../disk/stamps.js";
import { wallClock } from "../session/calendar.js";
import type { TurnFacts } from "../session/facts.js";
import { factsIn, zoneOf } from "../session/facts.js";
import { type Agenda, type Job, type JobRun, nextRun, updateAgenda } from "../session/jobs.js";
import { isMainSession } from "../session/keys.js";
import type { SessionState } from "../session/state.js";
import { clip } from "../text/clip.js";
import type { Runtime } from "../turn/turn.js";
import type { TurnResult } from "../turn/types.js";
import { readerOf } from "../workspace/audiences.js";
import type { BackgroundWork } from "./work.js";

const RUNS_KEPT = 10;
const RETRY_AFTER_MS = [30_000, 300_000, 1_800_000];
const LATE_MS = 120_000;

type JobOutcome = TurnResult | Error | undefined;

const isOnSchedule = ({ enabled, nextAt }: Job): boolean => enabled && nextAt !== undefined && nextAt <= Date.now();

export const isDue = (job: Job): boolean => job.requestedAt !== undefined || isOnSchedule(job);

/**
 * The right time for a job that a wrong clock put too far ahead, or undefined. A job that is only one run ahead is left
 * alone: that run has happened, a little early, and to go back would repeat it.
 */
export async function correctedTime({ schedule, nextAt, retries }: Job, zone?: string): Promise<number | undefined> {
  const now = Date.now();
  if (nextAt === undefined || nextAt <= now) return undefined;
  if (retries && nextAt - now > Math.max(...RETRY_AFTER_MS)) return (await nextRun(schedule, now, zone)) ?? now;
  const beat = schedule.kind === "every" ? nextAt % schedule.everyMs : undefined;
  const first = await nextRun(schedule, now, zone, beat);
  const second = first && (await nextRun(schedule, first, zone, beat));
  return second && nextAt > second ? first : undefined;
}

/** A job waits for a scheduler in the workspace where it was made. If the config's has moved, its jobs follow it. */
export function isFor({ workspace, configuredWorkspace = workspace }: Setup, { origin }: Job): boolean {
  const unmoved = origin.configured && !isGone(origin.configured) ? origin.configured : undefined;
  return realPathOf(origin.workspace ?? unmoved ?? configuredWorkspace) === realPathOf(workspace);
}

/** Whether a session has gained rights since it made a job, which the job's text must not get. */
function hasGrown({ facts: now = {} }: SessionState, then: TurnFacts): boolean {
  const { tools, mode } = now;
  const moreTools = then.tools && !tools?.every((name) => then.tools?.includes(name));
  return Boolean(moreTools) || readerOf(now) !== readerOf(then) || (then.mode === "minimal" && mode !== "minimal");
}

/** Whether a heartbeat will come to pass an event on. If none will, the event cannot wait for one. */
function heartbeatWillCome({ config, agentId, settings: { heartbeat } }: Setup, session: string): boolean {
  const runs = heartbeatEveryMs(config, agentId) > 0;
  return runs && isMainSession(session) && !heartbeat?.isolatedSession && heartbeat?.target !== "none";
}

function runOf(outcome: JobOutcome): JobRun {
  const at = Date.now();
  if (outcome instanceof Error) return { at, status: "error", detail: clip(outcome.message, 200) };
  return { at, status: "ok", detail: clip(outcome?.reply.text ?? "", 200) };
}

/** Notes a run, and sets the next. `untouched` is true of a run that failed before the model did anything. */
async function settle(
  agenda: Agenda,
  fired: Job,
  run: { outcome: JobOutcome; scheduled: boolean; untouched: boolean },
  setup: Setup,
): Promise<void> {
  const job = agenda.jobs.find(({ id }) => id === fired.id);
  if (!job) return;
  job.runs = [...job.runs, runOf(run.outcome)].slice(-RUNS_KEPT);
  if (job.requestedAt === fired.requestedAt) job.requestedAt = undefined;
  // The run itself may have set a new time.
  if (!run.scheduled || job.nextAt !== fired.nextAt) return;
  const next = await nextRun(job.schedule, Date.now(), zoneOf(job.origin.facts, setup.settings), job.nextAt);
  const wait = run.untouched && next === undefined && RETRY_AFTER_MS[job.retries ?? 0];
  job.nextAt = wait ? Date.now() + wait : next;
  job.retries = wait ? (job.retries ?? 0) + 1 : undefined;
  if (job.deleteAfterRun && !(run.outcome instanceof Error)) agenda.jobs = agenda.jobs.filter((one) => one !== job);
}

/** Runs a job that is due, with no right that its maker lacked. Its lock must be held. */
export async function fireJob(runtime: Runtime, background: BackgroundWork, setup: Setup, job: Job): Promise<void> {
  const sessions = await runtime.sessions();
  const { payload, origin, delivery = {} } = job;
  const scheduled = isOnSchedule(job);
  const dueAt = (scheduled ? job.nextAt : job.requestedAt) ?? Date.now();
  const address = delivery.mode !== "none" && {
    session: origin.session,
    channel: delivery.channel,
    target: delivery.to,
  };
  const note = (outcome?: JobOutcome, untouched = false): Promise<void> =>
    updateAgenda(sessions.store, setup.agentId, (agenda) =>
      settle(agenda, job, { outcome, scheduled, untouched }, setup),
    );
  const late = Date.now() - dueAt > LATE_MS && `was due at ${wallClock(dueAt, setup.settings.userTimezone)}`;
  const event = `A scheduled job ${late || "is due"}: ${payload.text}`;

  if (payload.kind === "systemEvent" && !hasGrown(await sessions.read(origin.session), origin.facts)) {
    // The event is stored, so the session's next turn gets it even if this wake-up fails.
    await background.enqueue(origin.session, event);
    await note();
    const waits = job.wakeMode === "next-heartbeat" && heartbeatWillCome(setup, origin.session);
    if (!waits) await background.turn({ session: origin.session, trigger: "wake" }, address);
    return;
  }

  // What the maker's turn said of its own chat does not describe the job's session.
  const { capabilities, delivery: _, extraContext, instructions, reasoning, ...made } = origin.facts as TurnFacts;
  const { model = made.model, thinking, lightContext: light } = payload;
  const facts = {
    ...factsIn(made),
    model,
    window: payload.model ? undefined : made.window,
    thinking,
    light,
  };
  const session = `cron:${job.id}:${dueAt}`;
  const message = payload.kind === "agentTurn" ? payload.text : event;
  const outcome = await background.turn({ ...facts, session, trigger: "cron", message }, address);
  // Cut short by a shutdown, it stays due for the next scheduler.
  if (outcome instanceof Error && background.signal.aborted) return;
  await note(outcome, outcome instanceof Error && !(await sessions.read(session)).turns);
}
