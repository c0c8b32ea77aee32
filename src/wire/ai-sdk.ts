import type { LanguageModelV3Message } from "@ai-sdk/provider";
import type { Wire } from "./wire.js";
import { contentMessages, countAt, listOf, splitSystem } from "./wire.js";

/** The AI SDK's prompt. Proem's own sessions keep their messages in this shape. */
export type ModelMessage = LanguageModelV3Message;

/** Reasoning that came as plain text has no provider's data, and is valid after any prefix. */
export const isSigned = ({ providerOptions = {} }: { providerOptions?: unknown }): boolean =>
  Object.keys(providerOptions as object).length > 0;

/** The SDK does not read the counts that DeepSeek, Moonshot, OpenRouter and LiteLLM put in fields of their own. */
const firstCount = (reply: unknown, ...paths: string[]): number =>
  paths.map((path) => countAt(reply, `usage.${path}`)).find(Boolean) ?? 0;

export const aiSdkWire: Wire = {
  ...contentMessages("text", (part) => part.type === "reasoning" && isSigned(part)),
  read: ({ tools, prompt }) => ({ tools: listOf(tools), ...splitSystem(listOf(prompt)) }),
  write: (body, { system, messages }) => ({ ...body, prompt: [...system, ...messages] }),
  usage: (reply) => ({
    input: countAt(reply, "usage.inputTokens.total"),
    cacheRead: firstCount(reply, "inputTokens.cacheRead", "raw.prompt_cache_hit_tokens", "raw.cached_tokens"),
    cacheWrite: firstCount(
      reply,
      "inputTokens.cacheWrite",
      "raw.prompt_tokens_details.cache_write_tokens",
      "raw.cache_creation_input_tokens",
    ),
    output: countAt(reply, "usage.outputTokens.total"),
  }),
  tool: ({ name, description, parameters }) => ({ type: "function", name, description, inputSchema: parameters }),
  say: (role, text) => ({ role, content: role === "system" ? text : [{ type: "text", text }] }),
};

/** Joins the results of one step, which are stored one by one. Gemini wants them in one message. */
export function joinResults(messages: readonly ModelMessage[]): ModelMessage[] {
  const joined: ModelMessage[] = [];
  for (const message of messages) {
    const last = joined.at(-1);
    if (message.role === "tool" && last?.role === "tool")
      joined[joined.length - 1] = { ...message, content: [...last.content, ...message.content] };
    else joined.push(message);
  }
  return joined;
}

const label = (file: object): string => `[${"mediaType" in file ? file.mediaType : "file"}]`;

/** A message as the text that its tokens are counted from. */
export function messageText({ content }: ModelMessage, withReasoning = true): string {
  if (typeof content === "string") return content;
  const plain = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  const texts = content.map((part) => {
    if (part.type === "tool-call") return `${part.toolName} ${plain(part.input)}`;
    if (part.type === "file") return label(part);
    if (part.type === "tool-result") {
      const { output } = part;
      if (output.type === "content")
        return output.value.map((one) => ("text" in one ? one.text : label(one))).join("\n");
      return plain("value" in output ? output.value : output);
    }
    return "text" in part && (withReasoning || part.type !== "reasoning") ? part.text : "";
  });
  return texts.filter(Boolean).join("\n");
}
