import type { AgentCore } from "../runtimes/core.js";
import { storedSessionKey } from "../runtimes/default-session.js";
import type { FileReport } from "../runtimes/gather-files.js";
import { type Agenda, type Job, readAgenda, schedulerIsRunning } from "../session/jobs.js";
import type { Usage } from "../session/record.js";
import type { Notice } from "../text/notice.js";
import { measure } from "./context.js";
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
  /** The share of input that was read from the cache, from 0 to 1. It is absent until there is any input. */
  cacheHitRate?: number;
  /** Input that was read from the cache, and so not processed again. */
  tokensSaved: number;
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

export async function statusReport(core: AgentCore, facts: ReportFacts): Promise<StatusReport> {
  const session = await storedSessionKey(core, facts);
  const turn = await nextTurn(core, { ...facts, session });
  const { agent, workspace, model, audience, totalTokens, estimate, window, notices } = await measure(turn);
  const { usage, turns, values } = turn.before;
  const agenda = await readAgenda((await core.sessions()).store, agent);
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
    cacheHitRate: usage.input ? usage.cacheRead / usage.input : undefined,
    tokensSaved: usage.cacheRead,
    cutFiles: turn.assembly.files.filter(({ state }) => state === "cut"),
    jobs: pendingJobs(agenda)
      .filter(({ origin }) => audience === "owner" || origin.session === session)
      .map(({ id, name, nextAt }) => ({ id, name, nextAt: new Date(nextAt).toISOString() })),
    schedulerRunning: schedulerIsRunning(agenda),
    pendingEvents: values.pending?.length ?? 0,
    notices,
  };
}
