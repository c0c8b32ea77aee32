import type { MetadataExtractor } from "@ai-sdk/openai-compatible";
import type { JSONObject } from "@ai-sdk/provider";
import { valueAt } from "../text/values.js";
import { listOf } from "../wire/wire.js";
import type { Api } from "./api.js";

/** Adds one streamed piece of OpenRouter's `reasoning_details`. A text comes in pieces, and its signature after them. */
function addDetail(details: JSONObject[], piece: JSONObject): void {
  const last = details.at(-1);
  const field = { "reasoning.text": "text", "reasoning.summary": "summary" }[String(piece.type)];
  if (!last || !field || last.type !== piece.type || last.index !== piece.index) details.push({ ...piece });
  else {
    const text = `${last[field] ?? ""}${piece[field] ?? ""}`;
    for (const [key, value] of Object.entries(piece)) last[key] ||= value;
    last[field] = text;
  }
}

/** The upstream model checks these when they come back, and the SDK does not keep them. */
const reasoningDetails: MetadataExtractor = {
  extractMetadata: async () => undefined,
  createStreamExtractor() {
    const details: JSONObject[] = [];
    return {
      processChunk(chunk) {
        for (const piece of listOf(valueAt(chunk, ["choices", 0, "delta", "reasoning_details"])))
          addDetail(details, piece as JSONObject);
      },
      buildMetadata: () => (details.length ? { openrouter: { reasoning_details: details } } : undefined),
    };
  },
};

/** Chat Completions as llama.cpp, vLLM, DeepSeek, OpenRouter and many others serve it. */
export const compatible: Api = {
  async connect(model, connection) {
    const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
    // Mistral refuses fields that it does not know, and reports usage unasked.
    const settings = {
      name: "compatible",
      includeUsage: model.provider !== "mistral",
      metadataExtractor: reasoningDetails,
    };
    return createOpenAICompatible({ ...connection, ...settings }).chatModel(model.id);
  },
  options: ({ effort }) => ({ compatible: { reasoningEffort: effort } }),
};
