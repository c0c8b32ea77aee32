import type { Cost } from "../wire/model.js";
import { costOf } from "../wire/model.js";
import type { Step } from "./format.js";

/** A running cost. */
export interface Spent extends Cost {
  /** How many requests it leaves out, because their price is unknown. */
  unpriced: number;
}

export const NOTHING_SPENT: Spent = { dollars: 0, saved: 0, unpriced: 0 };

export function withRequest(
  { dollars, saved, unpriced }: Spent,
  { request, renewed }: Pick<Step, "request" | "renewed">,
): Spent {
  if (renewed?.failure) return { dollars, saved, unpriced };
  const paid = request ?? renewed;
  const cost = paid && costOf(paid.model, paid.usage);
  if (!cost) return { dollars, saved, unpriced: unpriced + 1 };
  // With no cache, a renewal would not have been sent at all.
  return { dollars: dollars + cost.dollars, saved: saved + (request ? cost.saved : -cost.dollars), unpriced };
}

/** What was spent between two points. It is null where any of that has no known price, since a part would mislead. */
export function costBetween(before: Spent, after: Spent): Cost | null {
  return after.unpriced > before.unpriced
    ? null
    : { dollars: after.dollars - before.dollars, saved: after.saved - before.saved };
}

/** A caller that runs its own loop never says what its requests cost. */
export const sessionCost = ({ kind, spent }: { kind: { type: string }; spent: Spent }): Cost | null =>
  kind.type === "external" ? null : totalCost(spent);

export const totalCost = (spent: Spent): Cost | null => costBetween(NOTHING_SPENT, spent);
