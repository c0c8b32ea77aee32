import type { LanguageModelV3Message, LanguageModelV3StreamPart, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { merge, valueAt } from "../text/values.js";
import { aiSdkWire } from "../wire/ai-sdk.js";
import type { Usage } from "../wire/wire.js";
import { ModelError } from "./errors.js";

type AssistantContent = Extract<LanguageModelV3Message, { role: "assistant" }>["content"];

export type ModelEvent =
  | { type: "text" | "reasoning"; text: string }
  /** The request is being sent again, so any text that streamed from it is void. */
  | { type: "retry"; reason: string; waitMs: number };

export interface CollectedReply {
  content: AssistantContent;
  /** Set where the limit on its length, or the provider's content filter, stopped it. */
  ended?: "length" | "filter";
  usage: Usage;
}

type Streamed = { type: "text" | "reasoning"; text: string; providerOptions?: SharedV3ProviderOptions };

function finished(
  parts: AssistantContent,
  part: Extract<LanguageModelV3StreamPart, { type: "finish" }>,
): CollectedReply {
  const { unified, raw } = part.finishReason;
  // A reply that was stopped for what it says must not act. Claude also goes on refusing while it is in the history.
  if (raw === "refusal" || (unified === "content-filter" && parts.some(({ type }) => type === "tool-call"))) {
    const why = valueAt(part.providerMetadata, ["anthropic", "stopDetails", "explanation"]);
    throw new ModelError("model-declined", `it declined to go on (${raw})${why ? `: ${why}` : ""}`);
  }
  if (unified === "error" || raw === "model_context_window_exceeded") throw new Error(`the reply ended with ${raw}`);
  // Gemini, whose reasons are in capitals, has many for a failure. Other servers have their own words for a plain end.
  if (unified === "other" && raw === raw?.toUpperCase())
    throw new ModelError("model-refused", `the reply ended with ${raw}`);

  // An empty part can still carry a signature.
  const content = parts.filter((one) => one.type !== "text" || one.text || one.providerOptions?.google);
  const details = part.providerMetadata?.openrouter?.reasoning_details;
  if (details && !content.some(({ providerOptions }) => providerOptions?.openrouter)) {
    const reasoning = content.find(({ type }) => type === "reasoning");
    const providerOptions = { openrouter: { reasoning_details: details } };
    if (reasoning) Object.assign(reasoning, { providerOptions });
    else content.unshift({ type: "reasoning", text: "", providerOptions });
  }
  const usage = aiSdkWire.usage(part);
  // The SDK fills in a zero where a provider says nothing of its cache.
  const isReported = part.usage.raw
    ? /cach/i.test(JSON.stringify(part.usage.raw))
    : part.usage.inputTokens.cacheRead !== undefined;
  return {
    content,
    usage: isReported || usage.cacheRead || !usage.input ? usage : { ...usage, cacheUnreported: true },
    ended: unified === "length" ? "length" : unified === "content-filter" ? "filter" : undefined,
  };
}

/** Reads a reply to its end. `saw` gets the size of each event that has content. */
export async function collect(
  stream: ReadableStream<LanguageModelV3StreamPart>,
  emit: (event: ModelEvent) => void,
  saw: (chars: number) => void,
): Promise<CollectedReply> {
  const content: AssistantContent = [];
  const open = new Map<string, Streamed>();
  let streamsInput = false;
  for await (const part of stream) {
    if (part.type === "error") throw part.error;
    if ("delta" in part ? part.delta : /^(text|reasoning|tool)-/.test(part.type))
      saw("delta" in part ? part.delta.length : 1);
    if (part.type === "tool-input-delta") streamsInput = true;
    if (part.type === "tool-call") {
      if (!streamsInput) saw(part.input.length);
      const { toolCallId, toolName, input, providerMetadata } = part;
      // The SDK gives Gemini's signature under the compatible provider's name, and takes it back under Google's.
      const thoughtSignature = Object.values(providerMetadata ?? {}).find(
        (one) => one?.thoughtSignature,
      )?.thoughtSignature;
      const { compatible: _, ...others } = providerMetadata ?? {};
      content.push({
        type: "tool-call",
        toolCallId,
        toolName,
        input,
        providerOptions: thoughtSignature ? merge(others, { google: { thoughtSignature } }) : providerMetadata,
      });
    } else if (part.type === "finish") {
      const { unified, raw } = part.finishReason;
      if (raw === undefined && (unified === "other" || unified === "error")) break;
      return finished(content, part);
    } else if (/^(text|reasoning)-(start|delta|end)/.test(part.type) && "id" in part) {
      const type = part.type.startsWith("text") ? "text" : "reasoning";
      let streamed = open.get(type + part.id);
      if (!streamed || part.type.endsWith("start")) {
        streamed = { type, text: "" };
        open.set(type + part.id, streamed);
        content.push(streamed);
      }
      if ("providerMetadata" in part) streamed.providerOptions = merge(streamed.providerOptions, part.providerMetadata);
      if ("delta" in part && part.delta) {
        streamed.text += part.delta;
        emit({ type, text: part.delta });
      }
    }
  }
  throw new Error("the stream broke off before the reply was complete");
}
