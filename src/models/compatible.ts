import { type Api, THREE_EFFORTS } from "./api.js";

/** Chat Completions as llama.cpp, Ollama, vLLM and others serve it. Many of their templates drop a later system message. */
export const compatible: Api = {
  async connect(model, connection) {
    const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
    return createOpenAICompatible({ ...connection, name: "compatible", includeUsage: true }).chatModel(model.id);
  },
  thinkingOptions: (_, level) => ({ compatible: { reasoningEffort: THREE_EFFORTS[level] } }),
  rawArguments: true,
};

export const ollama: Api = {
  ...compatible,
  connect: (model, connection) =>
    compatible.connect(model, { ...connection, baseURL: `${connection.baseURL.replace(/(\/v1|\/api)?\/*$/, "")}/v1` }),
};
