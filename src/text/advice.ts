import { dollars, figure } from "./figures.js";

/** The words that the terminal and the map share. */
export const savingText = (one: { tokens: number; tokensPerDay: number; dollarsPerDay: number | null }): string =>
  one.dollarsPerDay === null
    ? `${figure(one.tokensPerDay)} tokens a day`
    : `${dollars(one.dollarsPerDay)} and ${figure(one.tokensPerDay)} tokens a day`;

export function rhythmText(rhythm: { requestsPerDay: number; uncachedPerDay: number; measured: boolean }): string {
  const [all, uncached] = [rhythm.requestsPerDay, rhythm.uncachedPerDay].map((count) => Number(count.toFixed(1)));
  const basis = rhythm.measured ? "as measured" : "assumed, since the session has sent nothing yet";
  return `Savings are at most these. Requests a day: ${all}, of which ${uncached} uncached (${basis}).`;
}
