import { FORMAT } from "./record.js";
import { parseRecord } from "./sessions.js";
import type { Store } from "./store.js";

export type Schedule =
  { kind: "at"; at: string } | { kind: "every"; everyMs: number } | { kind: "cron"; expr: string; tz?: string };

export interface JobRun {
  at: number;
  status: "ok" | "error" | "skipped";
  detail?: string;
}

export interface Job {
  id: string;
  name: string;
  schedule: Schedule;
  /** A `systemEvent` goes to the session that made the job. An `agentTurn` runs in a fresh session. */
  payload: { kind: "systemEvent" | "agentTurn"; text: string };
  wakeMode: "now" | "next-heartbeat";
  delivery?: { mode?: "none" | "announce" | "webhook"; channel?: string; to?: string };
  enabled: boolean;
  deleteAfterRun: boolean;
  /** The session that made it, and the facts of that turn, so that the job has no more rights than its maker. */
  origin: { session: string; facts: Record<string, unknown> };
  /** Absent once it will never run again. */
  nextAt?: number;
  /** The latest few. */
  runs: JobRun[];
}

/** One agent's schedule, stored as a single document. */
export interface Agenda {
  v: typeof FORMAT;
  jobs: Job[];
  lastHeartbeatAt?: number;
  /** When a scheduler last said that it is running. */
  schedulerSeenAt?: number;
}

export const SCHEDULER_REPORTS_EVERY_MS = 30_000;

export const NO_SCHEDULER =
  'Jobs and heartbeats fire only while "proem chat" or "proem serve" runs, and neither is running.';

export const schedulerIsRunning = ({ schedulerSeenAt = 0 }: Agenda): boolean =>
  Date.now() - schedulerSeenAt < 2 * SCHEDULER_REPORTS_EVERY_MS;

export const agendaKey = (agentId: string): string => `agenda:${agentId}`;

export async function readAgenda(store: Store, agentId: string): Promise<Agenda> {
  const text = await store.get(agendaKey(agentId));
  return text === undefined
    ? { v: FORMAT, jobs: [] }
    : parseRecord(text, `The schedule in ${store.describe(agendaKey(agentId))}`);
}

/** Lets `change` alter the agenda in place, under its lock, and stores the result. */
export const updateAgenda = <T>(
  store: Store,
  agentId: string,
  change: (agenda: Agenda) => T | Promise<T>,
): Promise<T> =>
  store.lock(agendaKey(agentId), async (lease) => {
    const agenda = await readAgenda(store, agentId);
    const result = await change(agenda);
    await lease.put(JSON.stringify(agenda));
    return result;
  });

/** When a schedule is next due after `now`. A time with no offset is read in `timeZone`. */
export async function nextRun(schedule: Schedule, now: number, timeZone?: string): Promise<number | undefined> {
  if (schedule.kind === "every") return now + schedule.everyMs;
  const { Cron } = await import("croner");
  const [pattern, timezone] =
    schedule.kind === "at" ? [schedule.at, timeZone] : [schedule.expr, schedule.tz ?? timeZone];
  if (schedule.kind === "at" && /(Z|[+-]\d\d:?\d\d)$/i.test(pattern))
    return Date.parse(pattern) > now ? Date.parse(pattern) : undefined;
  return new Cron(pattern, { timezone }).nextRun(new Date(now))?.getTime();
}
