// Ollama's own API. Its copy of Chat Completions cannot be told the window, and drops old messages without a word.

import type {
  LanguageModelV3CallOptions,
  LanguageModelV3FunctionTool,
  LanguageModelV3StreamPart,
  LanguageModelV3StreamResult,
  LanguageModelV3Usage,
} from "@ai-sdk/provider";
import { parseJson } from "../text/json.js";
import { valueAt } from "../text/values.js";
import type { ModelMessage } from "../wire/ai-sdk.js";
import { textOf } from "../wire/messages.js";
import type { ModelSettings } from "../wire/model.js";
import { chatWire } from "../wire/openai.js";
import type { Json } from "../wire/wire.js";
import type { Api } from "./api.js";
import { filesOf } from "./attachments.js";

/** One line of a reply. */
interface OllamaLine {
  error?: string;
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: { id?: string; function: { name: string; arguments: unknown } }[];
  };
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  prompt_eval_cached_count?: number;
  eval_count?: number;
}

function ollamaMessages(message: ModelMessage): object[] {
  if (message.role === "tool") {
    return message.content.flatMap((part) =>
      part.type === "tool-result" && "value" in part.output
        ? { role: "tool", content: part.output.value, tool_name: part.toolName, tool_call_id: part.toolCallId }
        : [],
    );
  }
  const parts = message.role === "assistant" ? message.content : [];
  const images = filesOf(message).map(({ data }) => data);
  const thinking = parts.map((part) => (part.type === "reasoning" ? part.text : "")).join("");
  const calls = parts.flatMap((part) =>
    part.type === "tool-call" ? { id: part.toolCallId, function: { name: part.toolName, arguments: part.input } } : [],
  );
  return [
    {
      role: message.role,
      content: textOf(message),
      images: images.length ? images : undefined,
      thinking: thinking || undefined,
      tool_calls: calls.length ? calls : undefined,
    },
  ];
}

function bodyOf(
  model: ModelSettings,
  { prompt, tools, maxOutputTokens, temperature, providerOptions }: LanguageModelV3CallOptions,
): string {
  const toolOf = ({ name, description = "", inputSchema }: LanguageModelV3FunctionTool): Json =>
    chatWire.tool({ name, description, parameters: { ...inputSchema } });
  return JSON.stringify({
    model: model.id,
    messages: prompt.flatMap(ollamaMessages),
    tools: (tools as LanguageModelV3FunctionTool[] | undefined)?.map(toolOf),
    options: { num_ctx: model.window, num_predict: maxOutputTokens, temperature },
    ...providerOptions?.ollama,
    // A request that does not fit then fails, and Proem compacts it.
    truncate: false,
    shift: false,
    stream: true,
  });
}

function* partsIn(line: OllamaLine): Generator<LanguageModelV3StreamPart> {
  const { content, thinking, tool_calls: calls = [] } = line.message ?? {};
  if (line.error) yield { type: "error", error: new Error(line.error) };
  if (thinking) yield { type: "reasoning-delta", id: "0", delta: thinking };
  if (content) yield { type: "text-delta", id: "0", delta: content };
  for (const { id = crypto.randomUUID(), function: call } of calls)
    yield { type: "tool-call", toolCallId: id, toolName: call.name, input: JSON.stringify(call.arguments) };
  if (!line.done) return;
  const usage = {
    inputTokens: { total: line.prompt_eval_count, cacheRead: line.prompt_eval_cached_count },
    outputTokens: { total: line.eval_count },
  } as LanguageModelV3Usage;
  yield {
    type: "finish",
    usage,
    finishReason: { unified: line.done_reason === "length" ? "length" : "stop", raw: line.done_reason },
  };
}

function linesToParts(): TransformStream<string, LanguageModelV3StreamPart> {
  let rest = "";
  return new TransformStream({
    transform(text, controller) {
      const lines = (rest + text).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines.filter((one) => one.trim()))
        for (const part of partsIn(JSON.parse(line))) controller.enqueue(part);
    },
  });
}

export const ollama: Api = {
  async connect(model, { baseURL, apiKey, headers, fetch: post = fetch }) {
    const url = `${baseURL.replace(/(\/v1|\/api)?\/*$/, "")}/api/chat`;
    async function doStream(options: LanguageModelV3CallOptions): Promise<LanguageModelV3StreamResult> {
      const response = await post(url, {
        method: "POST",
        headers: {
          "content-type": "application/json",
          ...(apiKey && { authorization: `Bearer ${apiKey}` }),
          ...headers,
        },
        body: bodyOf(model, options),
        signal: options.abortSignal,
      });
      if (response.ok && response.body)
        return { stream: response.body.pipeThrough(new TextDecoderStream()).pipeThrough(linesToParts()) };
      const responseBody = await response.text();
      const message = String(valueAt(parseJson(responseBody), ["error"]) ?? responseBody);
      throw Object.assign(new Error(message), {
        statusCode: response.status,
        responseBody,
        responseHeaders: Object.fromEntries(response.headers),
      });
    }
    return { doStream };
  },
  options: ({ effort }) => ({ ollama: { think: effort } }),
};
