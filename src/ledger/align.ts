import type { Item } from "./types.js";

export interface Alignment {
  /** How many of the caller's messages the history holds. */
  messages: number;
  /** Set where the history goes on with something that the caller's does not: the number of items to keep. */
  keep?: number;
}

/**
 * Finds how much of a caller's history a ledger's items hold. `hashes[n]` covers the caller's messages up to and
 * including number n, so one match vouches for all that came before it.
 */
export function align(items: readonly Item[], hashes: readonly string[]): Alignment {
  let counts: Map<string, number> | undefined;
  let found: Alignment = { messages: 0 };
  for (const [index, item] of items.entries()) {
    if (!("hash" in item)) continue;
    // Most often it is simply the next one.
    const isNext = item.hash === hashes[found.messages];
    if (!isNext) counts ??= new Map(hashes.map((hash, index) => [hash, index + 1]));
    const messages = isNext ? found.messages + 1 : counts?.get(item.hash);
    if (messages && messages >= found.messages) found = { messages };
    else found.keep ??= index;
  }
  return found;
}
