import type { ModelSettings } from "../session/record.js";
import { type Api, MINUTE_MS, THREE_EFFORTS } from "./api.js";

/** From GPT-5.6 on, a lifetime is set by `prompt_cache_options`; before it, by `prompt_cache_retention`. */
const hasCacheOptions = ({ id }: ModelSettings): boolean => /^gpt-(5\.[6-9]|[6-9])/.test(id);
const isOpenAiModel = ({ id }: ModelSettings): boolean => /^(gpt-\d|o\d)/.test(id);

const shared = {
  takesSystemNotes: isOpenAiModel,

  cacheTtlMs(model) {
    if (!isOpenAiModel(model)) return undefined;
    const long = model.cacheRetention === "long";
    if (hasCacheOptions(model)) return (long ? 720 : 30) * MINUTE_MS;
    return long || model.id.startsWith("gpt-5.5") ? 1440 * MINUTE_MS : undefined;
  },

  cacheOptions(model, promptCacheKey) {
    if (model.cacheRetention === "none") return { openai: {} };
    const lifetime = hasCacheOptions(model) ? { promptCacheOptions: { ttl: "12h" } } : { promptCacheRetention: "24h" };
    return { openai: { promptCacheKey, ...(model.cacheRetention === "long" && lifetime) } };
  },

  thinkingOptions: (_, level) => ({
    openai: { reasoningEffort: level === "xhigh" || level === "max" ? "xhigh" : THREE_EFFORTS[level] },
  }),
} satisfies Partial<Api>;

export const openaiResponses: Api = {
  ...shared,
  connect: async (model, connection) => (await import("@ai-sdk/openai")).createOpenAI(connection).responses(model.id),
  // With nothing stored at OpenAI, reasoning comes back encrypted and the history can be replayed whole.
  thinkingOptions: (model, level) => ({
    openai: {
      ...shared.thinkingOptions(model, level).openai,
      store: false,
      reasoningSummary: level === "off" ? undefined : "auto",
    },
  }),
};

export const openaiChat: Api = {
  ...shared,
  connect: async (model, connection) => (await import("@ai-sdk/openai")).createOpenAI(connection).chat(model.id),
};
