import { THINKING_LEVELS } from "../prompt/facts.js";
import { wallClock } from "../session/calendar.js";
import type { TurnFacts } from "../session/facts.js";
import { zoneOf } from "../session/facts.js";
import {
  type Agenda,
  type Job,
  NO_SCHEDULER,
  nextRun,
  readAgenda,
  type Schedule,
  schedulerIsRunning,
  updateAgenda,
} from "../session/jobs.js";
import { clip } from "../text/clip.js";
import { lines } from "../text/join.js";
import { messageOf, plural } from "../text/notice.js";
import { literal } from "../text/quote.js";
import { isSandboxed } from "./sandbox-facts.js";
import { permittedModel } from "./session-status.js";
import type { CallContext } from "./tool.js";

interface JobInput {
  name?: string;
  schedule?: { kind?: "at" | "every" | "cron"; at?: string; everyMs?: number; expr?: string; tz?: string };
  /** The last three work without being in the schema. */
  payload?: {
    kind?: "systemEvent" | "agentTurn";
    text?: string;
    model?: unknown;
    thinking?: unknown;
    lightContext?: unknown;
  };
  wakeMode?: "now" | "next-heartbeat";
  delivery?: { mode?: "none" | "announce"; channel?: string; to?: string };
  enabled?: boolean;
  deleteAfterRun?: boolean;
}

interface CronInput {
  action: "status" | "list" | "get" | "add" | "update" | "remove" | "run" | "runs" | "wake";
  jobId?: string;
  job?: JobInput;
  text?: string;
  /** For `wake`. It works without being in the schema. */
  mode?: unknown;
}

const MAX_JOBS = 500;
const MIN_INTERVAL_MS = 1000;

function scheduleFrom({ kind, at, everyMs, expr, tz }: NonNullable<JobInput["schedule"]> = {}): Schedule {
  if ((kind ?? "at") === "at" && at) {
    // Date.parse would take February 31 for a day in March.
    const day = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d/.exec(at)?.[1];
    if (!day || Number.isNaN(Date.parse(at)) || !new Date(day).toISOString().startsWith(day))
      throw new Error('schedule.at must be an ISO time, such as "2030-05-01T09:00:00".');
    return { kind: "at", at: at.replace(" ", "T").replace(/T(\d\d:\d\d)(?!:)/, "T$1:00"), tz };
  }
  if ((kind ?? "every") === "every" && everyMs && everyMs >= MIN_INTERVAL_MS) return { kind: "every", everyMs };
  if ((kind ?? "cron") === "cron" && expr) return { kind: "cron", expr, tz };
  throw new Error(`job.schedule needs at, everyMs (at least ${MIN_INTERVAL_MS}) or expr, to match its kind.`);
}

function payloadFrom(
  { kind, text, model, thinking, lightContext }: JobInput["payload"] = {},
  before: Job["payload"] | undefined,
  context: CallContext,
): Job["payload"] {
  const words = text ?? before?.text;
  if (!words) throw new Error("job.payload needs text.");
  return {
    kind: kind ?? before?.kind ?? "systemEvent",
    text: words,
    model: model ? (permittedModel(String(model), context) ?? undefined) : before?.model,
    thinking: THINKING_LEVELS.find((level) => level === thinking) ?? before?.thinking,
    lightContext: typeof lightContext === "boolean" ? lightContext : before?.lightContext,
  };
}

function originOf({ session: { key: session, facts }, setup, sessions }: CallContext): Job["origin"] {
  const { workspace, configuredWorkspace } = setup;
  if (workspace !== configuredWorkspace) return { session, facts, workspace };
  return { session, facts, configured: sessions.store.shared ? workspace : undefined };
}

async function jobFrom(input: JobInput, before: Job | undefined, context: CallContext): Promise<Job> {
  const { session, setup, reader } = context;
  const schedule = input.schedule || !before ? scheduleFrom(input.schedule) : before.schedule;
  const payload = payloadFrom(input.payload, before?.payload, context);
  const { to, channel = session.facts.channel } = input.delivery ?? {};
  if (reader !== "owner" && (to || channel !== session.facts.channel)) {
    throw new Error("From this chat a job can deliver only to this chat. Leave out channel and to.");
  }
  const zone = zoneOf(session.facts, setup.settings);
  const enabled = input.enabled ?? before?.enabled ?? true;
  let nextAt = before?.nextAt;
  if (input.schedule || (enabled && !before?.enabled)) {
    nextAt = await nextRun(schedule, Date.now(), zone).catch((error) => {
      throw new Error(`job.schedule is not valid: ${messageOf(error)}`);
    });
    if (!nextAt) throw new Error(`That schedule never comes due. It is now ${wallClock(Date.now(), zone)}.`);
  }
  return {
    id: before?.id ?? crypto.randomUUID().slice(0, 8),
    name: input.name ?? before?.name ?? clip(payload.text, 40),
    schedule,
    payload,
    wakeMode: input.wakeMode ?? before?.wakeMode ?? "now",
    delivery: input.delivery ? { ...before?.delivery, ...input.delivery } : before?.delivery,
    enabled,
    deleteAfterRun:
      input.deleteAfterRun ??
      (before?.schedule.kind === schedule.kind ? before.deleteAfterRun : schedule.kind === "at"),
    // New text runs with the rights of whoever wrote it.
    origin: input.payload?.text || !before ? originOf(context) : before.origin,
    nextAt,
    requestedAt: before?.requestedAt,
    runs: before?.runs ?? [],
  };
}

/** To run a job, or to change when it runs or where its reply goes, is to use the rights of its maker. */
function assertRights({ origin }: Job, { session, sandbox, setup }: CallContext): void {
  const toolsOf = (facts: TurnFacts): string[] => facts.toolsWithin ?? [];
  // That tool comes and goes with the number of skills, and gives no right.
  const lacks = toolsOf(origin.facts).some((name) => name !== "skill_search" && !toolsOf(session.facts).includes(name));
  if (lacks || (sandbox && !isSandboxed(setup, origin.session))) {
    throw new Error(
      "That job was made with rights that this session lacks. Give it a new payload to make it your own.",
    );
  }
}

export async function runCronAction(input: CronInput, context: CallContext): Promise<string> {
  const { sessions, setup, session, reader, background } = context;
  const { action } = input;
  if (action === "wake") {
    if (!input.text) throw new Error("wake needs text.");
    background.track(background.wake(session.key, input.text, input.mode !== "next-heartbeat"));
    return "The event is queued for this session.";
  }

  const time = (at: number): string => wallClock(at, zoneOf(session.facts, setup.settings));
  const summary = (job: Job): string =>
    `${job.id} ${literal(job.name)}: ${job.enabled && job.nextAt ? `next at ${time(job.nextAt)}` : "not scheduled"}`;
  const visible = ({ jobs }: Agenda): Job[] =>
    jobs.filter(({ origin }) => reader === "owner" || origin.session === session.key);
  const chosen = (agenda: Agenda): Job => {
    const job = visible(agenda).find(({ id }) => id === input.jobId);
    if (job) return job;
    throw new Error(`Give the jobId of a job. ${visible(agenda).map(summary).join("; ") || "There are none."}`);
  };
  const warning = !(await schedulerIsRunning(sessions, setup.agentId)) && `${NO_SCHEDULER} Tell the user.`;

  if (action === "status" || action === "list" || action === "get" || action === "runs") {
    const agenda = await readAgenda(sessions.store, setup.agentId);
    if (action === "status")
      return lines(`${plural(visible(agenda).length, "job")}.`, warning || "The scheduler is running.");
    if (action === "list") return lines(visible(agenda).map(summary).join("\n") || "There are no jobs.", warning);
    const { origin: _, requestedAt: __, runs, ...job } = chosen(agenda);
    if (action === "get") return JSON.stringify({ ...job, nextAt: job.nextAt && time(job.nextAt) });
    return (
      runs.map((run) => `${time(run.at)} ${run.status} ${run.detail ?? ""}`.trim()).join("\n") || "It has not run yet."
    );
  }

  return updateAgenda(sessions.store, setup.agentId, async (agenda) => {
    const before = action === "add" ? undefined : chosen(agenda);
    const others = agenda.jobs.filter((job) => job !== before);
    if (others.length >= MAX_JOBS) throw new Error(`There are already ${MAX_JOBS} jobs. Remove one first.`);
    if (action === "remove") {
      agenda.jobs = others;
      return "Removed.";
    }
    const changes = input.job ?? {};
    const harmless = action === "update" && (changes.payload?.text || (changes.enabled === false && !changes.delivery));
    if (before && !harmless) assertRights(before, context);
    const job =
      action === "run" && before ? { ...before, requestedAt: Date.now() } : await jobFrom(changes, before, context);
    agenda.jobs = [...others, job];
    if (warning && (job.enabled || job.requestedAt)) {
      context.notice({ level: "warning", code: "no-scheduler", message: NO_SCHEDULER, fix: "Start one of them." });
    }
    return lines(action === "run" ? `${job.id} is queued to run now.` : summary(job), warning);
  });
}
