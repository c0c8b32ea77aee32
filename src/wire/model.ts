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

/** How long an unused cache lives, where that is known. */
export function cacheTtlMs(model: ModelSettings): number | undefined {
  const { ttlSeconds, longTtlSeconds, cache } = factsOf(model);
  if (model.cacheRetention === "none" && (cache === "marks" || cacheStyle(model) === "breakpoints")) return 0;
  const seconds = model.overrides?.ttlSeconds ?? (isLong(model) ? longTtlSeconds : ttlSeconds);
  return seconds && seconds * 1000;
}

/** In dollars, where the price is known. */
export function costOf(model: ModelSettings, { input, cacheRead, cacheWrite, output }: Usage): number | undefined {
  const { price: usual } = factsOf(model);
  const price = usual?.above && input > usual.above.tokens ? usual.above : usual;
  if (!price) return undefined;
  const fresh = input - cacheRead - cacheWrite;
  return (
    (fresh * price.input + cacheRead * price.cacheRead + cacheWrite * price.cacheWrite + output * price.output) / 1e6
  );
}
