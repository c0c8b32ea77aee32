import type { Entry } from "../../session/format.js";
import { figure } from "../../text/figures.js";
import { ProemError } from "../../text/notice.js";
import { loadTokenCounter } from "../../tokens/count.js";
import { sessionKey } from "../../turn/session-key.js";
import type { Runtime } from "../../turn/turn.js";
import { factsOf } from "../../wire/model.js";
import { heartbeatCost, heartbeatNotice } from "../heartbeat-cost.js";
import type { Measurement } from "../measure.js";
import type { NextTurn, ReportFacts } from "../next-turn.js";
import { timelineOf } from "../timeline.js";
import { fileTips } from "./files.js";
import { dollarsPerDay, type Rhythm, rhythmOf } from "./rhythm.js";
import type { Tip } from "./tip.js";
import { unusedTips } from "./unused.js";

const MAX_SESSIONS = 30;
const MAX_MISSES = 5;

export interface Advice extends Tip {
  /** The most that it saves. Dollars are null where the model's price is unknown. */
  tokensPerDay: number;
  dollarsPerDay: number | null;
}

/** What `context`, its map and `doctor` all say about the bill. */
export interface Guidance {
  /** What saves most comes first. */
  advice: Advice[];
  rhythm: Rhythm;
  /** The session's latest turns that missed the cache, with the cause that `explain` gives. */
  misses: { turn: number; at: string; cause: string }[];
}

type Priced = Parameters<typeof dollarsPerDay>[0];

export const priced = (tip: Tip, model: Priced, rhythm: Omit<Rhythm, "measured">): Advice => ({
  ...tip,
  tokensPerDay: Math.round(tip.tokens * rhythm.requestsPerDay),
  dollarsPerDay: dollarsPerDay(model, tip.tokens, rhythm),
});

export const bySaving = (a: Advice, b: Advice): number =>
  (b.dollarsPerDay ?? 0) - (a.dollarsPerDay ?? 0) || b.tokensPerDay - a.tokensPerDay;

const leastCached = (model: Priced): number => (model && factsOf(model.settings).minCacheTokens) ?? 0;

/** To cut a request to less than the model caches would raise the bill. */
const losesCache = (model: Priced, total: number, cut: number): boolean =>
  total >= leastCached(model) && total - cut < leastCached(model);

function tooShort(model: Priced, tokens: number, rhythm: Rhythm): Advice[] {
  const least = leastCached(model);
  if (!model || tokens >= least) return [];
  const { requestsPerDay } = rhythm;
  const uncached = { settings: { ...model.settings, cacheRetention: "none" } } as const;
  const now = dollarsPerDay(uncached, tokens, { requestsPerDay, uncachedPerDay: requestsPerDay });
  // Nothing has been cached yet, so there is no record of how often the cache would be cold.
  const then = dollarsPerDay(model, least, { requestsPerDay, uncachedPerDay: Math.max(1, requestsPerDay / 5) });
  return [
    {
      code: "too-short",
      message: `The request has ${figure(tokens)} tokens, and this model caches nothing under ${figure(least)}.`,
      fix: "Cutting it further brings no cache. Add the rules or examples that you have been leaving out, or use a model with a lower minimum.",
      tokens,
      tokensPerDay: 0,
      dollarsPerDay: now === null ? null : Math.max(0, now - (then ?? 0)),
    },
  ];
}

/** What is said of a session must not fail because it cannot be read, or because the facts lead to none. */
const orNothing = <T>(work: Promise<T>): Promise<T | undefined> =>
  work.catch((error) => (error instanceof ProemError ? undefined : Promise.reject(error)));

/** The logs of the owner's latest sessions in this workspace. */
async function ownersLogs(runtime: Runtime, workspace: string): Promise<Entry[][]> {
  const sessions = await runtime.sessions();
  const logs: Entry[][] = [];
  for (const { key } of (await sessions.list()).slice(0, MAX_SESSIONS)) {
    const { party, latest } = (await orNothing(sessions.read(key))) ?? {};
    if (party?.reader === "owner" && (latest?.workspace ?? workspace) === workspace)
      logs.push(await sessions.entries(key));
  }
  return logs;
}

/** Without a session among the facts, the rhythm and the misses are those of the audience's usual one. */
export async function guidanceFor(
  runtime: Runtime,
  { message: _, ...facts }: ReportFacts,
  { assembly: { model, access } }: NextTurn,
  { parts, totalTokens }: Measurement,
): Promise<Guidance & { heartbeat?: Awaited<ReturnType<typeof heartbeatCost>> }> {
  const count = await loadTokenCounter();
  const own = async (): Promise<Entry[]> => (await runtime.sessions()).entries(await sessionKey(runtime, facts));
  const entries = (await orNothing(own())) ?? [];
  const rhythm = rhythmOf(entries);
  // Other sessions and heartbeats are the owner's business.
  const isOwner = access.reader === "owner";
  const logs = (isOwner && (await orNothing(ownersLogs(runtime, access.setup.workspace)))) || [entries];
  const heartbeat = isOwner ? await orNothing(heartbeatCost(runtime, facts)) : undefined;

  const advice = [...fileTips(parts, count), ...unusedTips(parts, logs)]
    .map((tip) => priced(tip, model, rhythm))
    .filter(({ tokens }) => !losesCache(model, totalTokens, tokens));
  advice.push(...tooShort(model, totalTokens, rhythm));
  if (heartbeat) {
    const { perDay, tokensEach, uncached } = heartbeat.cost;
    const { message, fix = "" } = heartbeatNotice(heartbeat.cost);
    const beats = { requestsPerDay: perDay, uncachedPerDay: uncached ? perDay : Math.min(1, perDay) };
    advice.push(priced({ code: "heartbeats", message, fix, tokens: tokensEach }, heartbeat.model, beats));
  }
  const misses = timelineOf(entries, () => 0).flatMap(({ turn, at, miss }) => (miss ? { turn, at, cause: miss } : []));
  return { advice: advice.sort(bySaving), rhythm, misses: misses.slice(-MAX_MISSES), heartbeat };
}
