import type { ModelSettings } from "../wire/model.js";
import { costOf, factsOf } from "../wire/model.js";
import type { Usage } from "../wire/wire.js";
import type { Estimate } from "./savings.js";

/** What became of one request for a reply, or of one renewal. */
export interface ProxyReport {
  model: string;
  /** `noted` has earlier system text with notes, and `marked` differs from the client's only in smaller ways. */
  sent: "unchanged" | "marked" | "noted" | "renewal";
  status: number;
  /** As the provider reported it. Some do not, and a reply that was cut short may lack it. */
  usage?: Usage;
  /** The bill in dollars, and an estimate of how much higher the client's own request would have made it. */
  dollars: number | null;
  saved: number | null;
  /** Why it could not read all that an earlier request had cached. */
  miss?: string;
}

/** Claude says how much of a write had the long life, which matters where a request has marks of both kinds. */
export type Billed = Usage & { longWrite?: number };

function dollarsOf(model: ModelSettings, { longWrite, ...usage }: Billed): number | null {
  const at = (cacheRetention: ModelSettings["cacheRetention"]): number | undefined =>
    costOf({ ...model, cacheRetention }, usage)?.dollars;
  if (longWrite === undefined) return at(model.cacheRetention) ?? null;
  const [short, long] = [at("short"), at("long")];
  return short === undefined || long === undefined
    ? null
    : short + ((long - short) * longWrite) / (usage.cacheWrite || 1);
}

/** All that is known of a request before its reply. */
export interface RequestForecast extends Pick<ProxyReport, "sent" | "miss"> {
  model: ModelSettings;
  /** Of the client's request, and of the repaired one. */
  estimates?: { client: Estimate; repaired: Estimate };
  /** The client's request was sent, and the repaired one only worked out. */
  observed?: boolean;
}

function missOf(
  { model, miss, estimates, observed }: RequestForecast,
  usage?: Usage,
): { miss?: string; unforeseen?: boolean } {
  if (!estimates) return { miss };
  const { client, repaired } = estimates;
  const { read, chars } = observed ? client : repaired;
  if (usage && read > chars / 2 && usage.cacheRead < (usage.input * read) / chars / 2)
    return { miss: "the provider reported less in its cache than had been sent to it", unforeseen: !observed };
  if (usage && usage.input < (factsOf(model).minCacheTokens ?? 0))
    return { miss: "the prompt is shorter than this model caches" };
  return { miss: miss ?? (repaired.expired ? "the cache had expired" : undefined) };
}

export function reportOf(forecast: RequestForecast, status: number, billed?: Billed): ProxyReport {
  const usage = billed && {
    input: billed.input,
    cacheRead: billed.cacheRead,
    cacheWrite: billed.cacheWrite,
    output: billed.output,
  };
  const { model, sent, estimates, observed } = forecast;
  const { miss, unforeseen } = missOf(forecast, usage);
  const dollars = billed ? dollarsOf(model, billed) : null;
  const report = { model: model.id, sent, status, usage, dollars, miss };
  if (!usage || dollars === null) return { ...report, saved: null };
  if (!estimates) return { ...report, saved: sent === "renewal" ? -dollars : 0 };
  const { client, repaired } = estimates;
  const plain = costOf(model, { input: usage.input, cacheRead: 0, cacheWrite: 0, output: 0 })?.dollars ?? 0;
  const saved = (plain * (client.price - repaired.price)) / ((observed ? client : repaired).chars || 1);
  return { ...report, saved: unforeseen ? Math.min(0, saved) : saved };
}
