import { parseRecord } from "../disk/record.js";
import type { ThinkingLevel } from "../prompt/facts.js";
import type { Store } from "../store/store.js";
import type { TurnFacts } from "./facts.js";
import { FORMAT } from "./format.js";

export type Schedule =
  | { kind: "at"; at: string; tz?: string }
  | { kind: "every"; everyMs: number }
  | { kind: "cron"; expr: string; tz?: string };

export interface JobRun {
  at: number;
  status: "ok" | "error";
  detail?: string;
}

/** How a job runs in a fresh session. */
interface FreshTurn {
  model?: string;
  thinking?: ThinkingLevel;
  lightContext?: boolean;
}

export interface Job {
  id: string;
  name: string;
  schedule: Schedule;
  /** A `systemEvent` goes to the session that made the job. An `agentTurn` runs in a fresh session. */
  payload: { kind: "systemEvent" | "agentTurn"; text: string } & FreshTurn;
  wakeMode: "now" | "next-heartbeat";
  delivery?: { mode?: "none" | "announce"; channel?: string; to?: string };
  enabled: boolean;
  deleteAfterRun: boolean;
  /** The session that made it, and the facts of that turn, so that the job has no more rights than its maker. */
  origin: {
    session: string;
    facts: TurnFacts;
    /** Set where that is not the config's. */
    workspace?: string;
    /** The config's workspace when the job was made. It is set only in a store that other projects share. */
    configured?: string;
  };
  /** Absent once it will never run again. */
  nextAt?: number;
  /** When a run outside the schedule was asked for, until it has happened. */
  requestedAt?: number;
  /** Tries in a row that failed before the model did anything. */
  retries?: number;
  /** The latest few. */
  runs: JobRun[];
}

/** One agent's schedule. In a shared store, each workspace's times are in a document of their own, with no jobs. */
export interface Agenda {
  v: number;
  jobs: Job[];
  lastHeartbeatAt?: number;
  /** When a scheduler last said that it is running. */
  schedulerSeenAt?: number;
}

export const SCHEDULER_REPORTS_EVERY_MS = 30_000;

export const NO_SCHEDULER =
  'Jobs and heartbeats fire only while "proem chat" or "proem serve" runs, and neither is running.';

/** How far a time is from now, either way. One that a wrong clock put far ahead must not pass for recent. */
export const distanceFromNow = (at: number): number => Math.abs(Date.now() - at);

export async function schedulerIsRunning(
  { store, users }: { store: Store; users: { suffix: string } },
  agentId: string,
): Promise<boolean> {
  const { schedulerSeenAt = 0 } = await readAgenda(store, agentId + users.suffix);
  return distanceFromNow(schedulerSeenAt) < 2 * SCHEDULER_REPORTS_EVERY_MS;
}

export const agendaKey = (agentId: string): string => `agenda:${agentId}`;

export async function readAgenda(store: Store, agentId: string): Promise<Agenda> {
  const text = await store.get(agendaKey(agentId));
  return text === undefined
    ? { v: FORMAT, jobs: [] }
    : parseRecord(text, `The schedule in ${store.describe(agendaKey(agentId))}`, FORMAT);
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
    await lease.put(JSON.stringify({ ...agenda, v: FORMAT }));
    return result;
  });

/**
 * When a schedule is next due after `now`. A time with no offset is read in the schedule's zone, else in `timeZone`.
 * An interval keeps the beat of `last`, however long its runs take.
 */
export async function nextRun(
  schedule: Schedule,
  now: number,
  timeZone?: string,
  last = now,
): Promise<number | undefined> {
  if (schedule.kind === "every") return now + schedule.everyMs - (Math.max(0, now - last) % schedule.everyMs);
  const pattern = schedule.kind === "at" ? schedule.at : schedule.expr;
  if (schedule.kind === "at" && /(Z|[+-]\d\d:?\d\d)$/i.test(pattern))
    return Date.parse(pattern) > now ? Date.parse(pattern) : undefined;
  const { Cron } = await import("croner");
  return new Cron(pattern, { timezone: schedule.tz ?? timeZone }).nextRun(new Date(now))?.getTime();
}
