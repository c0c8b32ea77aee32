import { setTimeout as sleep } from "node:timers/promises";
import type { Assembly } from "../assemble/assemble.js";
import type { CacheTerms } from "../ledger/cost.js";
import { maxRenewals } from "../ledger/cost.js";
import { lifeOf, renewalAt } from "../ledger/expiry.js";
import { layoutOf } from "../ledger/layout.js";
import type { Sent } from "../ledger/types.js";
import { renew } from "../models/renew.js";
import type { Step } from "../session/format.js";
import { exceeds } from "../session/request-size.js";
import type { SessionState } from "../session/state.js";
import { NO_USAGE, stateAfter } from "../session/state.js";
import { messageOf } from "../text/notice.js";
import { factsOf } from "../wire/model.js";
import { modelRequest, routeOf } from "./model-request.js";
import { canWarm } from "./plan.js";
import type { Turn } from "./turn.js";

/** Whether a session's last request can be renewed, and is long enough to have been cached. */
export const isRenewable = async (state: SessionState, assembly: Assembly): Promise<boolean> =>
  canWarm(assembly) && exceeds(state, [], (assembly.model && factsOf(assembly.model.settings).minCacheTokens) ?? 0);

/** Renews a cache, and gives the step that records it, or its failure. */
export async function renewal(
  turn: Parameters<typeof routeOf>[0],
  assembly: Assembly,
  state: SessionState,
  sent: Sent,
  signal: AbortSignal,
): Promise<Step> {
  // The session's thinking level may have changed since, and the cache is the head's.
  const layout = { ...layoutOf(state), long: Boolean(sent.long), effort: state.head?.effort };
  const request = modelRequest({ assembly, layout });
  try {
    return { sent, renewed: await renew(request, routeOf(turn, assembly), signal) };
  } catch (error) {
    return { renewed: { model: request.model, usage: NO_USAGE, missed: true, failure: messageOf(error) } };
  }
}

const POLL_MS = 500;

/**
 * Keeps the cache alive while a tool runs, since the next request is sure to come. `state` and `scan` are the session
 * and the files as its last request had them.
 */
export async function renewingDuring<T>(
  turn: Turn,
  assembly: Assembly,
  { state, scan }: { state: SessionState; scan: unknown },
  work: Promise<T>,
): Promise<T> {
  const terms = assembly.model?.warming && assembly.model.cache;
  if (!terms) return work;
  const done = new AbortController();
  const signal = AbortSignal.any([done.signal, turn.signal]);
  const steps: Step[] = [];

  async function keepAlive(terms: CacheTerms): Promise<void> {
    for (let now = state; now.renewals < maxRenewals(terms) && !now.renewalMissed; ) {
      await sleep(POLL_MS, undefined, { signal, ref: false });
      if (Date.now() < renewalAt(now, terms)) continue;
      // After a change in the files, the old request may hold text that was deleted.
      if (
        Date.now() >= now.usedAt + (lifeOf(now, terms) ?? 0) ||
        turn.sources.scan() !== scan ||
        !(await isRenewable(now, assembly))
      )
        return;
      const sent: Sent = { at: Date.now(), renewal: true, long: now.asked?.long };
      const step = await renewal(turn, assembly, now, sent, turn.signal);
      steps.push(step);
      if (step.renewed?.failure) throw new Error(step.renewed.failure);
      now = stateAfter(now, step);
    }
  }

  const renewing = keepAlive(terms).catch((error) => {
    if (!signal.aborted) turn.notice({ level: "info", code: "warming-failed", message: messageOf(error) });
  });
  try {
    return await work;
  } finally {
    done.abort();
    await renewing;
    // A tool may commit too, and a session has one writer.
    for (const step of steps) await turn.session.commit(step);
  }
}
