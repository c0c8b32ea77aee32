import type { Api } from "./api.js";
import { THINKING_BUDGETS } from "./api.js";

/** Gemini caches prefixes by itself, and has no system role after the start. */
export const google: Api = {
  async connect(model, connection) {
    const { createGoogleGenerativeAI } = await import("@ai-sdk/google");
    const baseURL = connection.baseURL.replace(/\/+$/, "");
    return createGoogleGenerativeAI({
      ...connection,
      baseURL: /\/v1\w*$/.test(baseURL) ? baseURL : `${baseURL}/v1beta`,
    })(model.id);
  },
  options({ level, effort, facts }) {
    if (!effort) return { google: {} };
    const amount = facts.thinksByBudget ? { thinkingBudget: THINKING_BUDGETS[level] } : { thinkingLevel: effort };
    return { google: { thinkingConfig: { ...amount, includeThoughts: true } } };
  },
};
