import { makerOf } from "../wire/catalogue.js";
import type { Api } from "./api.js";
import { withAddedTools } from "./changes.js";

export const openaiResponses: Api = {
  async connect(model, { fetch: post = fetch, ...connection }) {
    const { createOpenAI } = await import("@ai-sdk/openai");
    const withTools: typeof fetch = (url, init) => post(url, { ...init, body: withAddedTools(String(init?.body)) });
    return createOpenAI({ ...connection, fetch: withTools }).responses(model.id);
  },
  strictByDefault: true,
  options({ effort, facts }, { id }) {
    // The SDK knows only OpenAI's own models to think, and would give any other the developer role.
    const other = makerOf(id) !== "openai" &&
      Boolean(facts.efforts?.length) && { forceReasoning: true, systemMessageMode: "system" };
    // With nothing stored at OpenAI, reasoning comes back encrypted and the history can be replayed whole.
    return { openai: { reasoningEffort: effort, store: false, reasoningSummary: effort && "auto", ...other } };
  },
};

export const openaiChat: Api = {
  connect: async (model, connection) => (await import("@ai-sdk/openai")).createOpenAI(connection).chat(model.id),
  options: ({ effort }) => ({ openai: { reasoningEffort: effort } }),
};
