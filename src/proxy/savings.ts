// What a request would have cost without the proxy is never billed, so it is worked out: the client's requests and
// the repaired ones each meet a model of the provider's cache.

import { LRUCache } from "lru-cache";
import { MARK_LOOKBACK } from "../wire/marks.js";
import type { ModelSettings } from "../wire/model.js";
import { cacheStyle, cacheTerms, factsOf, isLong } from "../wire/model.js";
import type { Wire } from "../wire/wire.js";
import { listOf } from "../wire/wire.js";
import { chainOf, fingerprintOf, marksOf, quickHash } from "./fingerprint.js";
import { systemText } from "./head.js";
import type { RequestDraft } from "./marks.js";

const MAX_ENTRIES = 20_000;
/** A cache that needs no marks keeps any start of the system text, so that is compared in pieces of this size. */
const PIECE_CHARS = 1024;
/** Of a history, only the last few ends are likely to be asked for again. */
const LAST_ENDS = 4;
const CHARS_PER_TOKEN = 4;

/** A request's input, in characters. */
export interface Estimate {
  chars: number;
  read: number;
  /** What it costs, as so many characters of plain input. */
  price: number;
  /** It would have found more, had it come sooner. */
  expired: boolean;
  /** The entries that it reads or writes, each with its life. */
  entries: [key: number, lifeMs: number][];
}

export class CacheModel {
  readonly #entries = new LRUCache<number, { usedAt: number; lifeMs: number }>({ max: MAX_ENTRIES });

  /** Notes that a request, or a renewal of it, has reached the provider. */
  use({ entries }: Estimate): void {
    for (const [key, lifeMs] of entries) this.#entries.set(key, { usedAt: Date.now(), lifeMs });
  }

  /** `scope` tells caches apart. */
  estimate(
    scope: string,
    wire: Wire,
    model: ModelSettings,
    { tools, system, messages, fields }: RequestDraft,
    now: number,
  ): Estimate {
    const style = cacheStyle(model);
    const terms = cacheTerms(model, "auto");
    const byPiece = style !== "marks" && style !== "breakpoints";
    const text = !byPiece ? "" : systemText(wire, system);
    const pieces = Array.from({ length: Math.ceil(text.length / PIECE_CHARS) }, (_, at) => ({
      text: text.slice(at * PIECE_CHARS, (at + 1) * PIECE_CHARS),
    }));
    const parts = [...tools, ...(byPiece ? pieces : system), ...messages];
    const keys = chainOf(parts, quickHash(scope + model.id));
    const marks = parts.map((part, at) => {
      if (style === "marks")
        return marksOf(part).at(-1) ?? (at === parts.length - 1 ? listOf(fields.cache_control)[0] : undefined);
      const isKept = (at >= tools.length && at < parts.length - messages.length) || at >= parts.length - LAST_ENDS;
      return isKept ? { ttl: isLong(model) && "1h" } : undefined;
    });
    const reach = style === "marks" ? MARK_LOOKBACK : parts.length;
    const found = keys.map((key) => this.#entries.get(key));
    const isAlive = (at: number): boolean => now - (found[at]?.usedAt ?? 0) < (found[at]?.lifeMs ?? 0);
    const isReached = (at: number): boolean => Boolean(found[at]) && marks.slice(at, at + reach).some(Boolean);
    const hit = found.findLastIndex((_, at) => isAlive(at) && isReached(at));

    const estimate: Estimate = {
      chars: 0,
      read: 0,
      price: 0,
      expired: found.findLastIndex((_, at) => isReached(at)) > hit,
      entries: [],
    };
    const [longEnd, end] = [marks.findLastIndex((mark) => mark?.ttl === "1h"), marks.findLastIndex(Boolean)];
    const least = (factsOf(model).minCacheTokens ?? 0) * CHARS_PER_TOKEN;
    for (const [at, part] of parts.entries()) {
      const { chars } = fingerprintOf(part);
      const { write, ttlMs: lifeMs = Number.POSITIVE_INFINITY } = (at <= longEnd && terms.long) || terms;
      estimate.chars += chars;
      if (at <= hit) estimate.read += chars;
      estimate.price += chars * (at <= hit ? terms.read : at <= end ? write : 1);
      const life =
        at <= hit
          ? (at === hit || marks[at]) && isAlive(at) && found[at]?.lifeMs
          : marks[at] && estimate.chars >= least && lifeMs;
      if (life) estimate.entries.push([keys[at] as number, life]);
    }
    return estimate.chars < least ? { ...estimate, price: estimate.chars } : estimate;
  }
}
