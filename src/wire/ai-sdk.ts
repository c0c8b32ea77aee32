import type { LanguageModelV3Message } from "@ai-sdk/provider";
import type { Wire } from "./wire.js";
import { contentMessages, countAt, listOf, splitSystem } from "./wire.js";

/** The AI SDK's prompt. Proem's own sessions keep their messages in this shape. */
export type ModelMessage = LanguageModelV3Message;

export const aiSdkWire: Wire = {
  ...contentMessages("text", ["reasoning"]),
  read: ({ tools, prompt }) => ({ tools: listOf(tools), ...splitSystem(listOf(prompt)) }),
  write: (body, { system, messages }) => ({ ...body, prompt: [...system, ...messages] }),
  usage: (reply) => ({
    input: countAt(reply, "usage.inputTokens.total"),
    cacheRead: countAt(reply, "usage.inputTokens.cacheRead"),
    // The SDK's provider for compatible servers does not read this count.
    cacheWrite:
      countAt(reply, "usage.inputTokens.cacheWrite") ||
      countAt(reply, "usage.raw.prompt_tokens_details.cache_write_tokens"),
    output: countAt(reply, "usage.outputTokens.total"),
  }),
  tool: ({ name, description, parameters }) => ({ type: "function", name, description, inputSchema: parameters }),
  say: (role, text) => ({ role, content: role === "system" ? text : [{ type: "text", text }] }),
};

/** Ids that one API made can hold characters that another refuses. */
const withPlainId = <Part extends object>(part: Part): Part =>
  "toolCallId" in part ? { ...part, toolCallId: String(part.toolCallId).replace(/[^\w-]/g, "_") } : part;

/** A message as any model takes it: without the ids, signatures and blank texts of the provider that made it. */
export function portable(message: ModelMessage): ModelMessage {
  if (message.role === "tool") return { ...message, content: message.content.map(withPlainId) };
  if (message.role !== "assistant") return message;
  const content = message.content
    .filter((part) => part.type !== "text" || part.text.trim())
    .map(({ providerOptions, ...part }) => {
      const phase = providerOptions?.openai?.phase;
      return { ...withPlainId(part), ...(phase ? { providerOptions: { openai: { phase } } } : {}) };
    });
  return { role: "assistant", content };
}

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
