import { dollars, figure } from "./figures.js";

/** What a piece of advice saves, in the words that the terminal and the context map share. */
export function savingText({
  tokensPerDay,
  dollarsPerDay,
}: {
  tokensPerDay: number;
  dollarsPerDay: number | null;
}): string {
  const savings = [dollarsPerDay !== null && dollars(dollarsPerDay), tokensPerDay && `${figure(tokensPerDay)} tokens`];
  return `${savings.filter(Boolean).join(" and ") || "An unknown sum"} a day`;
}

export function rhythmText(rhythm: { requestsPerDay: number; uncachedPerDay: number; measured: boolean }): string {
  const [all, uncached] = [rhythm.requestsPerDay, rhythm.uncachedPerDay].map((count) => Number(count.toFixed(1)));
  const basis = rhythm.measured ? "as measured" : "assumed, since the session has sent nothing yet";
  return `Savings are at most these. Requests a day: ${all}, of which ${uncached} uncached (${basis}).`;
}
