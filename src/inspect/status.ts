import type { FileReport } from "../assemble/files.js";
import { type Agenda, type Job, readAgenda, schedulerIsRunning } from "../session/jobs.js";
import { sessionCost, totalCost } from "../session/spent.js";
import type { Notice } from "../text/notice.js";
import { sessionKey } from "../turn/session-key.js";
import type { Runtime } from "../turn/turn.js";
import type { Cost } from "../wire/model.js";
import type { Usage } from "../wire/wire.js";
import { measure } from "./measure.js";
import { nextTurn, type ReportFacts } from "./next-turn.js";

export interface StatusReport {
  agent: string;
  workspace: string;
  model?: string;
  session: string;
  turns: number;
  /** Who builds the requests, where Proem does not. */
  runBy?: string;
  /** The next request, in o200k tokens. */
  totalTokens: number;
  estimate: boolean;
  window?: number;
  /** What the provider reported for the whole session. */
  usage: Usage;
  /** The share of input that was read from the cache, from 0 to 1. It is absent until the provider has reported any. */
  cacheHitRate?: number;
  /** Input that was read from the cache, and so not processed again. */
  tokensSaved: number;
  /** Of the whole session, in dollars. It is null where a price is unknown. */
  cost: Cost | null;
  /** The requests that only kept the cache alive. They count in `cost`, and not in `usage`. */
  warmings: { count: number; cost: Cost | null };
  cutFiles: FileReport[];
  /** The soonest first. `nextAt` is an ISO 8601 time. */
  jobs: { id: string; name: string; nextAt: string }[];
  schedulerRunning: boolean;
  /** Events that wait for the session's next turn. */
  pendingEvents: number;
  notices: Notice[];
}

/** The jobs that are still to run, the soonest first. A run that was asked for comes before the schedule's. */
export const pendingJobs = ({ jobs }: Agenda): (Job & { nextAt: number })[] =>
  jobs
    .flatMap((job) => {
      const nextAt = job.requestedAt ?? (job.enabled ? job.nextAt : undefined);
      return nextAt === undefined ? [] : { ...job, nextAt };
    })
    .sort((a, b) => a.nextAt - b.nextAt);

export async function statusReport(runtime: Runtime, facts: ReportFacts): Promise<StatusReport> {
  const session = await sessionKey(runtime, facts);
  const turn = await nextTurn(runtime, { ...facts, session });
  const { agent, workspace, model, audience, totalTokens, estimate, window, notices } = await measure(turn);
  const { usage, turns, inbox, warmings } = turn.before;
  const agenda = await readAgenda((await runtime.sessions()).store, agent);
  return {
    agent,
    workspace,
    model,
    session,
    turns,
    runBy: turn.runBy,
    totalTokens,
    estimate,
    window,
    usage,
    cacheHitRate: usage.input && !usage.cacheUnreported ? usage.cacheRead / usage.input : undefined,
    tokensSaved: usage.cacheRead,
    cost: sessionCost(turn.before),
    warmings: { count: warmings.count, cost: totalCost(warmings.spent) },
    cutFiles: turn.assembly.report.files.filter(({ state }) => state === "cut"),
    jobs: pendingJobs(agenda)
      .filter(({ origin }) => audience === "owner" || origin.session === session)
      .map(({ id, name, nextAt }) => ({ id, name, nextAt: new Date(nextAt).toISOString() })),
    schedulerRunning: await schedulerIsRunning(await runtime.sessions(), agent),
    pendingEvents: inbox.events?.length ?? 0,
    notices,
  };
}
