import type { LanguageModelV3Message } from "@ai-sdk/provider";
import type { ModelSettings } from "../session/record.js";
import { merge } from "../text/values.js";
import { type Api, MINUTE_MS, THINKING_BUDGETS, THREE_EFFORTS } from "./api.js";

/** Older models, and other vendors', take a number of tokens to think with, which comes on top of the reply's limit. */
const isBudgeted = (id: string): boolean =>
  !id.includes("claude") || /claude-3|claude-(sonnet|opus|haiku)-4(-[015])?([-@]\d{8}|$)/.test(id);

export const cacheControl = ({ cacheRetention }: ModelSettings): { type: string; ttl?: string } =>
  cacheRetention === "long" ? { type: "ephemeral", ttl: "1h" } : { type: "ephemeral" };

export const anthropic: Api = {
  async connect(model, { baseURL, apiKey, bearer, ...rest }) {
    const { createAnthropic } = await import("@ai-sdk/anthropic");
    // Configs give this API's address without its version.
    const address = `${baseURL.replace(/\/+$/, "").replace(/\/v1$/, "")}/v1`;
    return createAnthropic({ ...rest, baseURL: address, ...(bearer ? { authToken: apiKey } : { apiKey }) })(model.id);
  },

  maxTokens: (id) => (isBudgeted(id) ? 16_000 : 32_000),

  takesSystemNotes: ({ id }) => /claude-(opus-(4-8|5)|fable-5)/.test(id),

  // Other vendors serve this API too, with caches of their own.
  cacheTtlMs: ({ id, cacheRetention }) =>
    id.includes("claude") ? { none: 0, short: 5, long: 60 }[cacheRetention] * MINUTE_MS : undefined,

  arrange(model, { stable, dynamic }, history) {
    const system = [stable, dynamic]
      .filter(Boolean)
      .map((content): LanguageModelV3Message => ({ role: "system", content }));
    const prompt = [...system, ...history];
    if (model.cacheRetention === "none") return prompt;
    // A mark looks back only 20 blocks, so one stays where the last request ended, however much has come since.
    const previousEnd = prompt.findLastIndex(({ role }) => role === "assistant") - 1;
    const marked = new Set([0, system.length - 1, previousEnd, prompt.length - 1]);
    const mark = { providerOptions: { anthropic: { cacheControl: cacheControl(model) } } };
    return prompt.map((message, index) => (marked.has(index) ? merge(message, mark) : message));
  },

  thinkingOptions({ id }, level) {
    // Tool input is used only once it is whole, and streaming it would add a field to every tool.
    const shared = { toolStreaming: false };
    if (level === "off") return { anthropic: shared };
    if (isBudgeted(id)) {
      return { anthropic: { ...shared, thinking: { type: "enabled", budgetTokens: THINKING_BUDGETS[level] } } };
    }
    const effort = level === "adaptive" ? undefined : level === "max" ? level : THREE_EFFORTS[level];
    return { anthropic: { ...shared, thinking: { type: "adaptive" }, effort } };
  },
};
