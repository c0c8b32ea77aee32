import type { Cost, ModelSettings } from "../wire/model.js";
import { costOf } from "../wire/model.js";
import type { Usage } from "../wire/wire.js";

/** A running cost. */
export interface Spent extends Cost {
  /** How many requests it leaves out, because their price is unknown. */
  unpriced: number;
}

export const NOTHING_SPENT: Spent = { dollars: 0, saved: 0, unpriced: 0 };

export function withRequest(
  { dollars, saved, unpriced }: Spent,
  { model, usage }: { model: ModelSettings; usage: Usage },
): Spent {
  const cost = costOf(model, usage);
  return cost
    ? { dollars: dollars + cost.dollars, saved: saved + cost.saved, unpriced }
    : { dollars, saved, unpriced: unpriced + 1 };
}

/** What was spent between two points. It is null where any of that has no known price, since a part would mislead. */
export function costBetween(before: Spent, after: Spent): Cost | null {
  return after.unpriced > before.unpriced
    ? null
    : { dollars: after.dollars - before.dollars, saved: after.saved - before.saved };
}

export const totalCost = (spent: Spent): Cost | null => costBetween(NOTHING_SPENT, spent);
