import type { CacheTerms, Pause } from "./cost.js";
import { renewalMs, worthRenewing } from "./cost.js";
import type { Ledger, Sent } from "./types.js";

type CacheUse = Pick<Ledger, "usedAt" | "longAt">;

/** How long the last request stays cached as a whole. A start of it may have a longer life from before. */
export const lifeOf = ({ usedAt, longAt }: CacheUse, { ttlMs, long }: CacheTerms): number | undefined =>
  (longAt === usedAt && long?.ttlMs) || ttlMs;

/** When the stated life of the last part of the cache ends, where that is known. */
export function expiryOf({ usedAt, longAt }: CacheUse, { ttlMs, long }: CacheTerms): number | undefined {
  const longEnd = long && longAt !== undefined ? longAt + long.ttlMs : 0;
  return ttlMs === undefined ? undefined : Math.max(usedAt + ttlMs, longEnd);
}

/** When the cache is due to be renewed. */
export function renewalAt(ledger: Ledger, terms: CacheTerms): number {
  const lifeMs = lifeOf(ledger, terms);
  return lifeMs ? ledger.usedAt + renewalMs(lifeMs) : Number.POSITIVE_INFINITY;
}

export interface RenewalInput extends Pick<Pause, "withinMs" | "shared" | "awayOdds"> {
  now: number;
  /** The share of the conversation that its head and this many items make up. Default: all of it. */
  shareOf?(items: number): number;
}

/** The renewal to send now, if one is due and is expected to pay. It is stored as an entry's `sent`. */
export function planRenewal(
  ledger: Ledger,
  terms: CacheTerms,
  { now, shareOf = () => 1, ...known }: RenewalInput,
): Sent | undefined {
  const { asked, askedItems, longItems, pauses, renewals, usedAt } = ledger;
  const leftMs = usedAt + (lifeOf(ledger, terms) ?? 0) - now;
  // Most sessions of one turn never have a second.
  if (!asked || !pauses.length || leftMs <= 0 || now < renewalAt(ledger, terms)) return undefined;
  const long = asked.long || (terms.long?.byRenewal && (terms.retention ?? "auto") === "auto") || undefined;
  const { ttlMs: lifeMs = 0, write } = (long && terms.long) || terms;
  const pause: Pause = {
    ...known,
    pauses,
    renewals,
    idleMs: now - asked.at,
    leftMs,
    lifeMs,
    lasting: { share: shareOf(longItems), leftMs: (expiryOf(ledger, terms) ?? 0) - now },
    reply: terms.long?.byRenewal ? { share: 1 - shareOf(askedItems), write } : undefined,
  };
  return worthRenewing(terms, pause) ? { at: now, renewal: true, long } : undefined;
}
