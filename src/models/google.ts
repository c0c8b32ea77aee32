import { type Api, THINKING_BUDGETS, THREE_EFFORTS } from "./api.js";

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
  thinkingOptions({ id }, level) {
    if (level === "off") return { google: {} };
    const effort = THREE_EFFORTS[level];
    // Gemini 3 Pro has no medium level.
    const thinkingLevel = effort === "medium" && id.includes("gemini-3-pro") ? "high" : effort;
    const amount = id.includes("gemini-2") ? { thinkingBudget: THINKING_BUDGETS[level] } : { thinkingLevel };
    return { google: { thinkingConfig: { ...amount, includeThoughts: true } } };
  },
};
