import type { CacheTerms } from "../ledger/cost.js";
import { USUAL_TERMS } from "../ledger/cost.js";
import type { ModelId } from "../ledger/types.js";
import type { ModelFacts } from "./catalogue.js";
import { catalogueFacts } from "./catalogue.js";
import type { Usage } from "./wire.js";

/** All about a model that shapes a request's body. It holds no address and no key, so it can be stored. */
export interface ModelSettings extends ModelId {
  cacheRetention: "none" | "short" | "long";
  maxTokens?: number;
  temperature?: number;
  /** False where the config says that the model does not think. */
  reasoning?: boolean;
  /** For an API that has to be told the window. */
  window?: number;
  /** Set where the caller's AI SDK model writes the body: that model's `provider`. */
  sdk?: string;
  /** What the config says in place of the catalogue. */
  overrides?: ModelFacts;
}

export const factsOf = (model: ModelSettings): ModelFacts => ({ ...catalogueFacts(model), ...model.overrides });

/** The APIs that have the shape of Chat Completions, and none of OpenAI's own additions. */
export const isCompatible = ({ api }: ModelId): boolean => api === "openai-completions" || api === "openrouter";

/** What a model's route needs in order to cache. It gives nothing where that is nothing, or cannot be sent. */
export function cacheStyle(model: ModelSettings): ModelFacts["cache"] {
  const { cache } = factsOf(model);
  // Other vendors serve Anthropic's API too, and take its marks.
  if (model.api === "anthropic-messages") return "marks";
  if (cache === "marks") return isCompatible(model) || model.api === "bedrock" ? cache : undefined;
  if (model.api === "openai-responses" || model.api === "openai-chat") return cache ?? "key";
  return cache === "key" ? cache : undefined;
}

/** Whether Proem places the marks, in which case a caller's marks on tools or on the whole call have to make way. */
export const setsMarks = (model: ModelSettings): boolean =>
  model.cacheRetention !== "none" && cacheStyle(model) === "marks";

/** Whether a longer life than the usual one is asked for, and can be had. */
export function isLong(model: ModelSettings): boolean {
  const style = cacheStyle(model);
  if (model.cacheRetention !== "long" || !style) return false;
  // Chat Completions has no long life for breakpoints.
  return (
    style === "marks" || (Boolean(factsOf(model).longTtlSeconds) && (style === "key" || model.api !== "openai-chat"))
  );
}

/** What a write with the long life costs, as a multiple of plain input. Earlier GPT models charge nothing for it. */
const LONG_WRITE = { marks: 2, breakpoints: 2.5, key: 1 };
/** OpenAI's earlier models keep a prefix for at least about this long. */
const LEAST_TTL_SECONDS = 300;

/** A model's cache, as the ledger's cost model needs it. */
export function cacheTerms(model: ModelSettings, retention: CacheTerms["retention"]): CacheTerms {
  const { price, cache, longTtlSeconds, ttlSeconds = longTtlSeconds && LEAST_TTL_SECONDS } = factsOf(model);
  const style = cacheStyle(model);
  const { read, write } = price
    ? { read: price.cacheRead / price.input, write: price.cacheWrite / price.input }
    : USUAL_TERMS;
  if (model.cacheRetention === "none" && (cache === "marks" || style === "breakpoints"))
    return { read, write, ttlMs: 0 };
  const stated = model.overrides?.ttlSeconds;
  const longMs = (stated ?? longTtlSeconds ?? 0) * 1000;
  const hasLong = style && longMs && model.cacheRetention !== "none" && isLong({ ...model, cacheRetention: "long" });
  return {
    read,
    write,
    ttlMs: ttlSeconds && ttlSeconds * 1000,
    atLeast: cache !== "marks" && !stated,
    long: hasLong
      ? { write: LONG_WRITE[style], ttlMs: longMs, byRenewal: model.api === "anthropic-messages" }
      : undefined,
    retention,
  };
}

/** In dollars. `saved` is against sending the same with no cache, and is negative until a write has paid for itself. */
export interface Cost {
  dollars: number;
  saved: number;
}

/** It gives nothing where the price is unknown, or the provider gave no counts. */
export function costOf(model: ModelSettings, { input, cacheRead, cacheWrite, output }: Usage): Cost | undefined {
  // A harness may be paid for by subscription.
  const usual = input && model.api !== "harness" ? factsOf(model).price : undefined;
  const price = usual?.above && input > usual.above.tokens ? usual.above : usual;
  if (!price) return undefined;
  const write = isLong(model) ? price.input * LONG_WRITE[cacheStyle(model) ?? "key"] : price.cacheWrite;
  const saved = (cacheRead * (price.input - price.cacheRead) + cacheWrite * (price.input - write)) / 1e6;
  return { dollars: (input * price.input + output * price.output) / 1e6 - saved, saved };
}

/** Whether a model's API has a request that renews its cache and gives no output. */
export const canRenew = (model: ModelSettings): boolean =>
  model.cacheRetention !== "none" &&
  { "anthropic-messages": "marks", "openai-responses": "breakpoints" }[model.api] === (factsOf(model).cache ?? "");
