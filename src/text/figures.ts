/** `toLocaleString` would load locale data, which takes longer than a whole report. */
export const figure = (value: number): string => String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ",");

export const share = (part: number, whole: number): string => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;

/** A turn costs a fraction of a cent, so small sums get four places. */
export const dollars = (sum: number): string =>
  `${sum <= -0.00005 ? "-" : ""}$${Math.abs(sum).toFixed(Math.abs(sum) < 1 ? 4 : 2)}`;

export function costText(cost: { dollars: number; saved: number } | null): string {
  if (!cost) return "price unknown";
  const against = cost.saved < 0 ? `${dollars(-cost.saved)} more than with no cache` : `${dollars(cost.saved)} saved`;
  return `${dollars(cost.dollars)}, ${against}`;
}

/** The share of input that was read from the cache. */
export const cachedShare = (usage: { input: number; cacheRead: number; cacheUnreported?: true }): string =>
  usage.cacheUnreported ? "not reported" : share(usage.cacheRead, usage.input);
