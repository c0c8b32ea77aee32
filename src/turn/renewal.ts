import { setTimeout as sleep } from "node:timers/promises";
import type { Assembly } from "../assemble/assemble.js";
import { expiryOf } from "../ledger/advance.js";
import type { CacheTerms } from "../ledger/cost.js";
import { maxRenewals, renewalMs } from "../ledger/cost.js";
import { layoutOf } from "../ledger/layout.js";
import { renew } from "../models/renew.js";
import type { Step } from "../session/format.js";
import { exceeds } from "../session/request-size.js";
import type { SessionState } from "../session/state.js";
import { stateAfter } from "../session/state.js";
import { messageOf } from "../text/notice.js";
import { factsOf } from "../wire/model.js";
import { modelRequest, routeOf } from "./model-request.js";
import type { Turn } from "./turn.js";

/** When a session's cache should be renewed. */
export function renewalAt(state: SessionState, terms: CacheTerms): number {
  const lifeMs = (state.longAt === state.usedAt && terms.long?.ttlMs) || terms.ttlMs;
  return lifeMs ? state.usedAt + renewalMs(lifeMs) : Number.POSITIVE_INFINITY;
}

/** Whether a session's last request can be renewed at all. Claude takes no such request with a thinking budget. */
export async function isRenewable(state: SessionState, { model, inputs }: Assembly): Promise<boolean> {
  if (!model?.warming) return false;
  const { thinksByBudget, minCacheTokens = 0 } = factsOf(model.settings);
  return !(thinksByBudget && (inputs.thinking ?? "off") !== "off") && exceeds(state, [], minCacheTokens);
}

/** Renews a cache, and gives the step that records it. `long` asks for the long life. */
export async function renewal(
  turn: Parameters<typeof routeOf>[0],
  assembly: Assembly,
  state: SessionState,
  long: boolean,
  signal: AbortSignal,
): Promise<Step> {
  const at = Date.now();
  const request = modelRequest({ assembly, layout: { ...layoutOf(state), long } });
  const renewed = await renew(request, routeOf(turn, assembly), signal);
  return { sent: { at, renewal: true, long: long || undefined }, renewed };
}

const POLL_MS = 500;

/**
 * Keeps the cache alive while a tool runs, since the next request is sure to come. `state` is the session as its last
 * request had it.
 */
export async function renewingDuring<T>(
  turn: Turn,
  assembly: Assembly,
  state: SessionState,
  work: Promise<T>,
): Promise<T> {
  const terms = assembly.model?.warming && assembly.model.cache;
  if (!terms) return work;
  const done = new AbortController();
  const signal = AbortSignal.any([done.signal, turn.signal]);
  const steps: Step[] = [];

  async function keepAlive(terms: CacheTerms): Promise<void> {
    const scan = turn.sources.scan();
    for (let now = state; now.renewals < maxRenewals(terms) && !now.renewalMissed; ) {
      await sleep(POLL_MS, undefined, { signal, ref: false });
      if (Date.now() < renewalAt(now, terms)) continue;
      // After a change in the files, the old request may hold text that was deleted.
      if (
        Date.now() >= (expiryOf(now, terms) ?? 0) ||
        turn.sources.scan() !== scan ||
        !(await isRenewable(now, assembly))
      )
        return;
      const step = await renewal(turn, assembly, now, Boolean(now.asked?.long), turn.signal);
      steps.push(step);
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
