import type {
  JSONSchema7,
  LanguageModelV3CallOptions,
  LanguageModelV3Message,
  SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import { sha256 } from "../disk/hash.js";
import { toPrompt } from "../prompt/blocks.js";
import type { ThinkingLevel } from "../prompt/facts.js";
import type { Head, Item, ModelSettings } from "../session/record.js";
import { toMessages } from "../session/transcript.js";
import { parseJson } from "../text/json.js";
import { isRecord, merge } from "../text/values.js";
import { apiNamed } from "./apis.js";

/** All that decides a request's body. */
export interface ModelRequest {
  model: ModelSettings;
  thinking: ThinkingLevel;
  head: Head;
  items: readonly Item[];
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

/** A prompt with the cache marks and keys that its API takes. */
export function withCaching(
  model: ModelSettings,
  system: { text: string; stable: string; dynamic: string },
  history: LanguageModelV3Message[],
): { prompt: LanguageModelV3Message[]; providerOptions: SharedV3ProviderOptions } {
  const api = apiNamed(model.api);
  return {
    prompt: api.arrange?.(model, system, history) ?? [{ role: "system", content: system.text }, ...history],
    providerOptions: api.cacheOptions?.(model, `proem-${sha256(system.stable).slice(0, 24)}`) ?? {},
  };
}

export function callOptions({ model, thinking, head, items }: ModelRequest): LanguageModelV3CallOptions {
  const api = apiNamed(model.api);
  const history = toMessages(items).map((message) => withArguments(message, api.rawArguments));
  const { prompt, providerOptions } = withCaching(model, toPrompt(head.blocks), history);
  return {
    prompt,
    tools: head.tools.length
      ? head.tools.map(({ name, description, parameters }) => ({
          type: "function",
          name,
          description,
          inputSchema: parameters as JSONSchema7,
          strict: api.strictByDefault ? false : undefined,
        }))
      : undefined,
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
