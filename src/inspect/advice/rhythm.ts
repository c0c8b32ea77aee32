import type { Model } from "../../models/resolve.js";
import type { Entry } from "../../session/format.js";
import { costOf, factsOf, type ModelSettings } from "../../wire/model.js";

const DAY_MS = 86_400_000;
const RECENT_MS = 7 * DAY_MS;
const ASSUMED = { requestsPerDay: 20, uncachedPerDay: 4, measured: false };

/** How often a prompt is sent. */
export interface Rhythm {
  requestsPerDay: number;
  /** Those of them that found the prompt in no cache. */
  uncachedPerDay: number;
  /** False where the session has sent nothing yet, so that the figures are assumed. */
  measured: boolean;
}

/** The average day of a session's last week of use. Less than a day counts as one. */
export function rhythmOf(entries: readonly Entry[]): Rhythm {
  const paid = entries.flatMap(({ at, request, renewed }) => {
    const usage = (request ?? renewed)?.usage;
    return usage ? { at, cached: usage.cacheRead > 0 } : [];
  });
  const last = paid.at(-1)?.at;
  if (last === undefined) return ASSUMED;
  const recent = paid.filter(({ at }) => last - at < RECENT_MS);
  const days = Math.max(1, (last - (recent[0]?.at ?? last)) / DAY_MS);
  const uncached = recent.filter(({ cached }) => !cached);
  return { requestsPerDay: recent.length / days, uncachedPerDay: uncached.length / days, measured: true };
}

/** What it costs to send a number of tokens at a rhythm, for a day. It is null where the price is unknown. */
export function dollarsPerDay(
  model: Pick<Model, "settings"> | undefined,
  tokens: number,
  { requestsPerDay, uncachedPerDay }: Omit<Rhythm, "measured">,
): number | null {
  const price = (settings: ModelSettings, cacheRead: number, cacheWrite: number): number =>
    costOf(settings, { input: 1, cacheRead, cacheWrite, output: 0 })?.dollars ?? 0;
  if (!model || !factsOf(model.settings).price) return null;
  const { settings } = model;
  const writes = Number(settings.cacheRetention !== "none" && Boolean(factsOf(settings).price?.cacheWrite));
  return (
    tokens * (uncachedPerDay * price(settings, 0, writes) + (requestsPerDay - uncachedPerDay) * price(settings, 1, 0))
  );
}
