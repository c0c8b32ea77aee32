import type { ModelSettings } from "../session/record.js";
import { type Api, MINUTE_MS, THREE_EFFORTS } from "./api.js";

/** From GPT-5.6 on, a lifetime is set by `prompt_cache_options`; before it, by `prompt_cache_retention`. */
const hasCacheOptions = ({ id }: ModelSettings): boolean => /^gpt-(5\.[6-9]|[6-9])/.test(id);
const isOpenAiModel = ({ id }: ModelSettings): boolean => /^(gpt-\d|o\d)/.test(id);

/** The AI SDK takes the 12-hour lifetime on Responses only. */
const isLong = (model: ModelSettings): boolean =>
  model.cacheRetention === "long" && !(hasCacheOptions(model) && model.api === "openai-chat");

const shared = {
  takesSystemNotes: isOpenAiModel,

  cacheTtlMs(model) {
    if (!isOpenAiModel(model)) return undefined;
    if (hasCacheOptions(model)) return (isLong(model) ? 720 : 30) * MINUTE_MS;
    return isLong(model) || model.id.startsWith("gpt-5.5") ? 1440 * MINUTE_MS : undefined;
  },

  cacheOptions(model, promptCacheKey) {
    if (model.cacheRetention === "none") return { openai: {} };
    const lifetime = hasCacheOptions(model) ? { promptCacheOptions: { ttl: "12h" } } : { promptCacheRetention: "24h" };
    return { openai: { promptCacheKey, ...(isLong(model) && lifetime) } };
  },

  thinkingOptions({ id }, level) {
    // A model refuses an effort that it does not have.
    if (/^gpt-[34]/.test(id)) return { openai: {} };
    const extra = (level === "xhigh" || level === "max") && /^gpt-(5\.[2-9]|[6-9])/.test(id);
    return { openai: { reasoningEffort: extra ? "xhigh" : THREE_EFFORTS[level] } };
  },
} satisfies Partial<Api>;

export const openaiResponses: Api = {
  ...shared,
  connect: async (model, connection) => (await import("@ai-sdk/openai")).createOpenAI(connection).responses(model.id),
  strictByDefault: true,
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
