import type { LanguageModelV3CallOptions, LanguageModelV3FunctionTool, LanguageModelV3Message } from "@ai-sdk/provider";
import { sha256 } from "../disk/hash.js";
import type { Prompt } from "../ledger/blocks.js";
import type { Layout } from "../ledger/layout.js";
import type { ThinkingLevel } from "../prompt/facts.js";
import { messagesOf } from "../session/transcript.js";
import { parseJson } from "../text/json.js";
import { isRecord, merge } from "../text/values.js";
import type { ModelMessage } from "../wire/ai-sdk.js";
import { aiSdkWire } from "../wire/ai-sdk.js";
import type { ModelSettings } from "../wire/cache.js";
import { withCaching } from "../wire/cache.js";
import { apiNamed } from "./apis.js";

/** All that decides a request's body. */
export interface ModelRequest {
  model: ModelSettings;
  thinking: ThinkingLevel;
  layout: Layout<ModelMessage>;
}

/** Tool arguments are stored as the model wrote them. This gives undefined where that is not a JSON object. */
export function parseArguments(raw: unknown): Record<string, unknown> | undefined {
  const parsed = typeof raw === "string" ? parseJson(raw.trim() || "{}") : raw;
  return isRecord(parsed) ? parsed : undefined;
}

function withArguments(message: LanguageModelV3Message, raw = false): LanguageModelV3Message {
  if (message.role !== "assistant") return message;
  const content = message.content.map((part) => {
    if (part.type !== "tool-call") return part;
    const parsed = parseArguments(part.input);
    return raw && parsed && String(part.input).trim() ? part : { ...part, input: parsed ?? {} };
  });
  return { ...message, content };
}

/** The same for every request that shares a head, so that a provider sends them to one cache. */
export const cacheKeyOf = ({ stable }: Pick<Prompt, "stable">): string => `proem-${sha256(stable).slice(0, 24)}`;

export function callOptions({ model, thinking, layout }: ModelRequest): LanguageModelV3CallOptions {
  const api = apiNamed(model.api);
  const history = messagesOf(layout).map((message) => withArguments(message, api.rawArguments));
  const { prompt, providerOptions } = withCaching(model, layout.system, history, cacheKeyOf(layout.system));
  const strict = api.strictByDefault ? false : undefined;
  const tools = layout.tools.map((tool) => ({ ...aiSdkWire.tool(tool), strict }) as LanguageModelV3FunctionTool);
  return {
    prompt,
    tools: tools.length ? tools : undefined,
    maxOutputTokens: model.maxTokens,
    temperature: model.temperature,
    providerOptions: merge(providerOptions, api.thinkingOptions(model, model.reasoning === false ? "off" : thinking)),
  };
}

/** The exact body of a request, taken from the provider's own code. Nothing is sent. */
export async function requestBody(request: ModelRequest): Promise<string> {
  let body: string | undefined;
  const capture: typeof fetch = async (_, init) => {
    body = String(init?.body);
    throw new Error("captured");
  };
  const model = await apiNamed(request.model.api).connect(request.model, {
    baseURL: "http://127.0.0.1",
    apiKey: "unused",
    fetch: capture,
  });
  try {
    await model.doStream(callOptions(request));
  } catch (error) {
    if (body === undefined) throw error;
  }
  return body ?? "";
}
