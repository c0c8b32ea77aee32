// The cost model. Prices are multiples of the price of plain input, and costs are for a prefix of size 1.

/** How one model's cache is charged, and how long it lives. */
export interface CacheTerms {
  read: number;
  write: number;
  /** How long an unused cache lives. Where that is unknown, the cache counts as warm. */
  ttlMs?: number;
  /** The lifetime is only a minimum, so the cache may be there still. */
  atLeast?: boolean;
  /** A longer life that can be asked for. With `byRenewal`, a renewal can buy it for the price of the last reply. */
  long?: { write: number; ttlMs: number; byRenewal?: boolean };
  /** Default: `auto`, which is whichever life is cheaper for the conversation's own pauses. */
  retention?: "auto" | "short" | "long";
}

export const USUAL_TERMS: CacheTerms = { read: 0.1, write: 1.25 };

/** What is known of when a conversation's next turn will come. */
export interface PauseHistory {
  /** The pauses before its last turns, the latest last. */
  pauses: readonly number[];
  /** A turn, such as a heartbeat, is sure to come within this long of the last. */
  withinMs?: number;
}

const MINUTE_MS = 60_000;
/** Each pause counts for this much of the one after it. */
const FADING = 0.9;

type Sample = { ms: number; weight: number };

const sum = (samples: Sample[], value: (ms: number) => number): number =>
  samples.reduce((total, { ms, weight }) => total + weight * value(ms), 0);

const ownSamples = ({ pauses }: PauseHistory): Sample[] =>
  pauses.map((ms, index) => ({ ms, weight: FADING ** (pauses.length - 1 - index) }));

/** How long after its last use a cache is renewed. The rest of its life is for the request to get there. */
export const renewalMs = (ttlMs: number): number => ttlMs - Math.min(ttlMs / 4, 3 * MINUTE_MS);

/** What the choice of a lifetime turns on, besides the pauses. */
export interface Outlook extends PauseHistory {
  /** The share of this request that has to be written. Only that part pays for the long life. */
  written(): number;
  /** The cache will be renewed in the next pause, where that pays. */
  renews?: boolean;
}

/** Whether to ask for the long life. Until a conversation has paused or is known to, it does not. */
export function prefersLong(terms: CacheTerms, outlook: Outlook): boolean {
  const { read, write, ttlMs, long, retention = "auto" } = terms;
  if (!long || retention !== "auto" || ttlMs === undefined) return Boolean(long) && retention === "long";
  const { withinMs, renews, written } = outlook;
  const samples = [...ownSamples(outlook), ...(withinMs ? [{ ms: withinMs, weight: 1 }] : [])];
  const saving = sum(samples, (pause) => {
    const ms = Math.min(pause, withinMs ?? pause);
    if (ms < ttlMs || ms >= long.ttlMs) return 0;
    const renewals = long.byRenewal ? 1 : Math.floor(ms / renewalMs(ttlMs));
    // After a miss, the same pauses call for the long life again.
    return Math.min(long.write - read, renews ? renewals * read : Number.POSITIVE_INFINITY);
  });
  return saving > 0 && saving > (long.write - write) * written() * sum(samples, () => 1);
}

/** The most renewals in one pause: together with what they write, they cost no more than one miss. */
export const maxRenewals = ({ read, write }: CacheTerms, written = 0): number =>
  Math.floor((write - read - written) / read);

/** People's pauses follow a power law: twice as long is about 0.7 times as common. These count as two pauses. */
const USUAL_PAUSES: Sample[] = Array.from({ length: 40 }, (_, step) => ({
  ms: 2 ** (step / 4) * MINUTE_MS,
  weight: 0.17 * 2 ** (-step / 8),
}));
/** The weight of never coming back, where people are as likely to stay away after a pause as to return. */
const NEVER = 0.3;

/** A pause that is under way. */
export interface Pause extends PauseHistory {
  idleMs: number;
  renewals: number;
  /** How long the cache lasts without a renewal, and how long a renewal gives it. */
  leftMs: number;
  lifeMs: number;
  /** The start of the prefix that an earlier request gave a longer life. */
  lasting: { share: number; leftMs: number };
  /** Set where the first renewal writes the last reply: its share of the prefix, and the price of that write. */
  reply?: { share: number; write: number };
  /** The share of the prefix that other conversations keep cached anyway. */
  shared?: number;
  /** Of the pauses seen in all conversations, those with no return for each one with a return. Default: 1. */
  awayOdds?: number;
}

/** Whether some number of renewals from now is expected to save more than it costs. */
export function worthRenewing(terms: CacheTerms, pause: Pause): boolean {
  const { idleMs, leftMs, lifeMs, shared = 0, awayOdds = 1, withinMs = Number.POSITIVE_INFINITY } = pause;
  const waits = [...ownSamples(pause), ...USUAL_PAUSES, { ms: Number.POSITIVE_INFINITY, weight: NEVER * awayOdds }]
    .map(({ ms, weight }) => ({ ms: Math.min(ms, withinMs > idleMs ? withinMs : ms) - idleMs, weight }))
    .filter(({ ms }) => ms > 0);
  const { lasting, renewals, reply = { share: 0, write: 0 } } = pause;
  const written = reply.share * reply.write;
  // A reply that is written now need not be written at the next turn, so it counts in the saving too.
  const saving = (ms: number): number =>
    (terms.write - terms.read) * (1 - Math.max(shared, ms < lasting.leftMs ? lasting.share : 0));
  const period = renewalMs(lifeMs);
  for (let count = 1; count <= maxRenewals(terms, written) - renewals; count++) {
    const reach = (count - 1) * period + lifeMs;
    const gain = (ms: number): number =>
      (ms >= leftMs && ms < reach ? saving(ms) : 0) -
      terms.read * Math.min(count, Math.ceil(ms / period)) -
      (renewals ? 0 : written);
    if (sum(waits, gain) > 0) return true;
  }
  return false;
}

/**
 * Whether to fold the notes into a new head. That is so once rereading their needless text has cost as much as the
 * rewrite would, which is the cheapest interval when notes come at a steady rate. Sizes are in any one unit.
 */
export const worthRebasing = ({ read, write }: CacheTerms, reread: number, rewritten: number): boolean =>
  reread * read > rewritten * (write - read);
