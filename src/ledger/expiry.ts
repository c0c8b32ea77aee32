import type { CacheTerms, Pause } from "./cost.js";
import { renewalMs, worthRenewing } from "./cost.js";
import type { Ledger, Sent } from "./types.js";

/** When the cache's stated life ends, where that is known. */
export function expiryOf(
  { usedAt, longAt }: Pick<Ledger, "usedAt" | "longAt">,
  { ttlMs, long }: CacheTerms,
): number | undefined {
  const longEnd = long && longAt !== undefined ? longAt + long.ttlMs : 0;
  return ttlMs === undefined ? undefined : Math.max(usedAt + ttlMs, longEnd);
}

/** When the cache is due to be renewed. */
export function renewalAt({ usedAt, longAt }: Ledger, { ttlMs, long }: CacheTerms): number {
  const lifeMs = (longAt === usedAt && long?.ttlMs) || ttlMs;
  return lifeMs ? usedAt + renewalMs(lifeMs) : Number.POSITIVE_INFINITY;
}

/** The renewal to send now, if one is due and is expected to pay. It is stored as an entry's `sent`. */
export function planRenewal(
  ledger: Ledger,
  terms: CacheTerms,
  { now, ...known }: { now: number } & Pick<Pause, "withinMs" | "shared" | "awayOdds">,
): Sent | undefined {
  const { asked, pauses, renewals } = ledger;
  const leftMs = (expiryOf(ledger, terms) ?? 0) - now;
  // Most sessions of one turn never have a second.
  if (!asked || !pauses.length || leftMs <= 0 || now < renewalAt(ledger, terms)) return undefined;
  const long = asked.long || (terms.long?.byRenewal && (terms.retention ?? "auto") === "auto") || undefined;
  const lifeMs = (long && terms.long?.ttlMs) || (terms.ttlMs ?? 0);
  const pause = { ...known, pauses, renewals, idleMs: now - asked.at, leftMs, lifeMs };
  return worthRenewing(terms, pause) ? { at: now, renewal: true, long } : undefined;
}
