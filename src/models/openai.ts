import type { Api } from "./api.js";
import { THREE_EFFORTS } from "./api.js";

const shared = {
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
