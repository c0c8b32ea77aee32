import type { Api } from "./api.js";
import { THINKING_BUDGETS, THREE_EFFORTS } from "./api.js";

/** Older models, and other vendors', take a number of tokens to think with, which comes on top of the reply's limit. */
const isBudgeted = (id: string): boolean =>
  !id.includes("claude") || /claude-3|claude-(sonnet|opus|haiku)-4(-[015])?([-@]\d{8}|$)/.test(id);

export const anthropic: Api = {
  async connect(model, { baseURL, apiKey, bearer, ...rest }) {
    const { createAnthropic } = await import("@ai-sdk/anthropic");
    // Configs give this API's address without its version.
    const address = `${baseURL.replace(/\/+$/, "").replace(/\/v1$/, "")}/v1`;
    return createAnthropic({ ...rest, baseURL: address, ...(bearer ? { authToken: apiKey } : { apiKey }) })(model.id);
  },

  maxTokens: (id) => (isBudgeted(id) ? 16_000 : 32_000),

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
