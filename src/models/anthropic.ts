import type { JSONObject, SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { Api, Thinking } from "./api.js";
import { THINKING_BUDGETS } from "./api.js";

/** Older models, and other vendors', take a number of tokens to think with, which comes on top of the reply's limit. */
function thinkingOf({ level, effort, facts }: Thinking): { thinking?: JSONObject; effort?: string } {
  if (level === "off" && !facts.thinksAlways) return {};
  if (facts.thinksByBudget || facts.cache !== "marks")
    return { thinking: { type: "enabled", budgetTokens: THINKING_BUDGETS[level] } };
  // It is always asked for, since a change in it would cost the cache. The summary itself costs nothing.
  const display = facts.hidesThinking ? "summarized" : undefined;
  return { thinking: { type: "adaptive", display }, effort: level === "adaptive" ? undefined : effort };
}

export const anthropic: Api = {
  async connect(model, { baseURL, apiKey, bearer, ...rest }) {
    const { createAnthropic } = await import("@ai-sdk/anthropic");
    // Configs give this API's address without its version.
    const address = `${baseURL.replace(/\/+$/, "").replace(/\/v1$/, "")}/v1`;
    return createAnthropic({ ...rest, baseURL: address, ...(bearer ? { authToken: apiKey } : { apiKey }) })(model.id);
  },

  maxTokens: 16_000,
  // Tool input is used only once it is whole, and streaming it would add a field to every tool.
  options: (thinking) => ({ anthropic: { toolStreaming: false, ...thinkingOf(thinking) } }),
};

/** Amazon Bedrock's Converse API. */
export const bedrock: Api = {
  options(asked): SharedV3ProviderOptions {
    const { thinking, effort } = asked.facts.cache === "marks" ? thinkingOf(asked) : {};
    return thinking ? { bedrock: { reasoningConfig: { ...thinking, maxReasoningEffort: effort } } } : {};
  },
};
