import { planRenewal, renewalAt } from "../ledger/expiry.js";
import { layoutOf } from "../ledger/layout.js";
import type { OpenSession } from "../session/sessions.js";
import { ProemError } from "../text/notice.js";
import { previewTurn } from "../turn/preview.js";
import { isRenewable, renewal } from "../turn/renewal.js";
import type { Runtime } from "../turn/turn.js";
import { proseChars } from "../wire/messages.js";

const MAX_AT_ONCE = 16;

/** Renews one paused session's cache if that pays. It gives the time to look again, if there is one. */
async function warm(runtime: Runtime, session: OpenSession, signal: AbortSignal): Promise<number | undefined> {
  const { key, state } = session;
  // The next turn, as it would be now. If that rebases, the cache is of no use, and may hold deleted text.
  const { turn, assembly, decision } = await previewTurn(runtime, { session: key, trigger: "wake" }, { offline: true });
  const terms = assembly.model?.cache;
  if (!terms || state.thread || state.renewalMissed || decision.kind === "rebase") return undefined;
  const now = Date.now();
  // Another replica may have run a turn, or renewed the cache, while this one waited for the lock.
  if (renewalAt(state, terms) > now) return renewalAt(state, terms);

  const layout = layoutOf(state);
  const headChars = layout.system.text.length + JSON.stringify(layout.tools).length;
  const charsUpTo = (items: number): number => headChars + proseChars(state.items.slice(0, items));
  const whole = charsUpTo(state.items.length);
  const sent = planRenewal(state, terms, {
    now,
    withinMs: turn.nextWithinMs,
    shared: runtime.pauses.sharesHead(key) ? (headChars - layout.system.dynamic.length) / whole : 0,
    shareOf: (items) => charsUpTo(items) / whole,
    awayOdds: runtime.pauses.awayOdds,
  });
  if (!sent || !layout.slots.length || !(await isRenewable(state, assembly))) return undefined;
  await (await runtime.sessions()).checkWritable(key);
  const step = await renewal({ ...turn, runtime }, assembly, state, sent, signal);
  await session.commit(step);
  if (step.renewed?.failure) throw new ProemError("warming-failed", step.renewed.failure);
  return renewalAt(session.state, terms);
}

/** Gives a function that starts the renewals which are due. Nothing waits for them, and `signal` ends them. */
export function warmer(runtime: Runtime, signal: AbortSignal, onError: (error: unknown) => void): () => void {
  let running = 0;
  runtime.pauses.warmers++;
  signal.addEventListener("abort", () => runtime.pauses.warmers--, { once: true });
  async function run(key: string): Promise<void> {
    const sessions = await runtime.sessions();
    const next = await sessions.openForUpkeep(
      key,
      (session, wanted) => warm(runtime, session, AbortSignal.any([signal, wanted])),
      signal,
    );
    if (next) runtime.pauses.postpone(key, next);
  }
  return () => {
    for (const key of runtime.pauses.takeDue(Date.now(), MAX_AT_ONCE - running)) {
      running++;
      void run(key)
        .catch(onError)
        .finally(() => running--);
    }
  };
}
