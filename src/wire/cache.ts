import type { SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { Prompt } from "../ledger/blocks.js";
import type { ModelId } from "../ledger/types.js";
import { merge } from "../text/values.js";
import type { ModelMessage } from "./ai-sdk.js";

/** All about a model that shapes a request's body. It holds no address and no key, so it can be stored. */
export interface ModelSettings extends ModelId {
  cacheRetention: "none" | "short" | "long";
  maxTokens?: number;
  temperature?: number;
  /** False where the model is known not to think. */
  reasoning?: boolean;
}

/** How one API caches. An API with no rule matches prefixes by itself, for an unknown time. */
interface CacheRule {
  /** How long an unused cache lives, where that is known. */
  ttlMs?(model: ModelSettings): number | undefined;
  /** Whether the model is known to take a system message in mid-conversation. */
  takesSystemNotes?(model: ModelSettings): boolean;
  /** The system text and the history as one prompt, with cache marks. */
  mark?(model: ModelSettings, system: Omit<Prompt, "blocks">, history: ModelMessage[]): ModelMessage[];
  /** `key` is the same for every request that shares a head. */
  options?(model: ModelSettings, key: string): SharedV3ProviderOptions;
}

/** One of Anthropic's marks finds an earlier one that ends at most this many blocks before it. */
export const MARK_LOOKBACK = 20;
/** A change in these fields of a body costs Anthropic's cache of the messages. */
export const MARKED_SETTINGS = ["thinking", "tool_choice"];

const MINUTE_MS = 60_000;

/** Whether a model caches only up to a request's marks. */
export const needsMarks = (modelId: string): boolean => /claude/i.test(modelId);

const cacheControl = ({ cacheRetention }: ModelSettings): { type: string; ttl?: string } =>
  cacheRetention === "long" ? { type: "ephemeral", ttl: "1h" } : { type: "ephemeral" };

/** Anthropic takes four marks. A caller's own would use them up before the one at the end, which matters most. */
function unmarked<T extends { providerOptions?: SharedV3ProviderOptions; content?: unknown }>(value: T): T {
  const own = Array.isArray(value.content) ? { ...value, content: value.content.map(unmarked) } : value;
  if (!value.providerOptions?.anthropic) return own;
  const { cacheControl: _, cache_control: __, ...anthropic } = value.providerOptions.anthropic;
  return { ...own, providerOptions: { ...value.providerOptions, anthropic } };
}

const anthropic: CacheRule = {
  // Other vendors serve this API too, with caches of their own.
  ttlMs: ({ id, cacheRetention }) =>
    needsMarks(id) ? { none: 0, short: 5, long: 60 }[cacheRetention] * MINUTE_MS : undefined,
  takesSystemNotes: ({ id }) => /claude-(opus-(4-8|5)|fable-5)/.test(id),
  mark(model, { stable, dynamic }, history) {
    const system = [stable, dynamic].filter(Boolean).map((content): ModelMessage => ({ role: "system", content }));
    const prompt = [...system, ...history];
    if (model.cacheRetention === "none") return prompt;
    // A mark looks back only so far, so one stays where the last request ended, however much has come since.
    const previousEnd = prompt.findLastIndex(({ role }) => role === "assistant") - 1;
    const marked = new Set([0, system.length - 1, previousEnd, prompt.length - 1]);
    const mark = { providerOptions: { anthropic: { cacheControl: cacheControl(model) } } };
    return prompt.map(unmarked).map((message, index) => (marked.has(index) ? merge(message, mark) : message));
  },
};

/** From GPT-5.6 on, a lifetime is set by `prompt_cache_options`; before it, by `prompt_cache_retention`. */
const hasCacheOptions = ({ id }: ModelSettings): boolean => /^gpt-(5\.[6-9]|[6-9])/.test(id);
const isOpenAiModel = ({ id }: ModelSettings): boolean => /^(gpt-\d|o\d)/.test(id);
/** The AI SDK takes the 12-hour lifetime on Responses only. */
const isLong = (model: ModelSettings): boolean =>
  model.cacheRetention === "long" && !(hasCacheOptions(model) && model.api === "openai-chat");

const openai: CacheRule = {
  ttlMs(model) {
    if (!isOpenAiModel(model)) return undefined;
    if (hasCacheOptions(model)) return (isLong(model) ? 720 : 30) * MINUTE_MS;
    return isLong(model) || model.id.startsWith("gpt-5.5") ? 1440 * MINUTE_MS : undefined;
  },
  takesSystemNotes: isOpenAiModel,
  options(model, promptCacheKey) {
    if (model.cacheRetention === "none") return { openai: {} };
    const lifetime = hasCacheOptions(model) ? { promptCacheOptions: { ttl: "12h" } } : { promptCacheRetention: "24h" };
    return { openai: { promptCacheKey, ...(isLong(model) && lifetime) } };
  },
};

const openrouter: CacheRule = {
  mark(model, { text }, history) {
    const marks = model.cacheRetention !== "none" && /^(anthropic|qwen)\//.test(model.id);
    const content = [{ type: "text", text, cache_control: cacheControl(model) }];
    const providerOptions = marks ? { openaiCompatible: { content } } : undefined;
    return [{ role: "system", content: text, providerOptions }, ...history];
  },
  options(model, key) {
    const marks = model.cacheRetention !== "none" && model.id.startsWith("anthropic/");
    return { compatible: { session_id: key, cache_control: marks ? cacheControl(model) : undefined } };
  },
};

const RULES: Record<string, CacheRule> = {
  "anthropic-messages": anthropic,
  "openai-responses": openai,
  "openai-chat": openai,
  openrouter,
};

export const cacheTtlMs = (model: ModelSettings): number | undefined => RULES[model.api]?.ttlMs?.(model);

export const takesSystemNotes = (model: ModelSettings): boolean => RULES[model.api]?.takesSystemNotes?.(model) ?? false;

/** An AI SDK prompt with the cache marks and keys that its model's API takes. */
export function withCaching(
  model: ModelSettings,
  system: Omit<Prompt, "blocks">,
  history: ModelMessage[],
  key: string,
): { prompt: ModelMessage[]; providerOptions: SharedV3ProviderOptions } {
  const rule = RULES[model.api];
  return {
    prompt: rule?.mark?.(model, system, history) ?? [{ role: "system", content: system.text }, ...history],
    providerOptions: rule?.options?.(model, key) ?? {},
  };
}
