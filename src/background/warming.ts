import { expiryOf } from "../ledger/advance.js";
import { worthRenewing } from "../ledger/cost.js";
import { layoutOf } from "../ledger/layout.js";
import type { OpenSession } from "../session/sessions.js";
import { messagesOf } from "../session/transcript.js";
import { previewTurn } from "../turn/preview.js";
import { isRenewable, renewal, renewalAt } from "../turn/renewal.js";
import type { Runtime } from "../turn/turn.js";
import { proseChars } from "../wire/messages.js";

const MAX_AT_ONCE = 16;

/** Renews one paused session's cache if that pays. It gives the time to look again, if there is one. */
async function warm(runtime: Runtime, session: OpenSession, signal: AbortSignal): Promise<number | undefined> {
  const { key, state } = session;
  // The next turn, as it would be now. If that rebases, the cache is of no use, and may hold deleted text.
  const { turn, assembly, decision } = await previewTurn(runtime, { session: key, trigger: "wake" }, { offline: true });
  const terms = assembly.model?.cache;
  if (!terms || !state.asked || state.thread || state.renewalMissed || decision.kind === "rebase") return undefined;
  const now = Date.now();
  // Another replica may have run a turn, or renewed the cache, while this one waited for the lock.
  if (renewalAt(state, terms) > now) return renewalAt(state, terms);

  // On Claude, a renewal can buy the long life for the price of the last reply.
  const upgrades = terms.retention === "auto" && assembly.model?.settings.api === "anthropic-messages";
  const long = Boolean(terms.long && (state.asked.long || upgrades));
  const layout = layoutOf(state);
  const whole = layout.system.text.length + proseChars(messagesOf(layout));
  const pause = {
    pauses: state.pauses,
    withinMs: turn.heartbeatMs,
    idleMs: now - state.asked.at,
    renewals: state.renewals,
    leftMs: (expiryOf(state, terms) ?? 0) - now,
    lifeMs: (long ? terms.long?.ttlMs : terms.ttlMs) ?? 0,
    shared: runtime.pauses.sharesHead(key) ? layout.system.stable.length / whole : 0,
    awayOdds: runtime.pauses.awayOdds,
  };
  if (
    pause.leftMs <= 0 ||
    !layout.slots.length ||
    !worthRenewing(terms, pause) ||
    !(await isRenewable(state, assembly))
  )
    return undefined;
  await (await runtime.sessions()).checkWritable(key);
  await session.commit(await renewal({ ...turn, runtime }, assembly, state, long, signal));
  return renewalAt(session.state, terms);
}

/** Gives a function that starts the renewals which are due. Nothing waits for them, and `signal` ends them. */
export function warmer(runtime: Runtime, signal: AbortSignal, onError: (error: unknown) => void): () => void {
  let running = 0;
  async function run(key: string): Promise<void> {
    const next = await (await runtime.sessions()).open(key, (session) => warm(runtime, session, signal), signal);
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
