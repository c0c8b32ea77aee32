// A loop of the user's own around Anthropic's client.
import Anthropic from "@anthropic-ai/sdk";
import { openAgent } from "proem";

const [baseURL, model, variant] = process.argv.slice(2);
const client = new Anthropic({ baseURL, apiKey: "dummy-key-for-tests" });
const agent = await openAgent({ workspace: "." });
const cache_control: Anthropic.CacheControlEphemeral | undefined =
  variant === "marked" ? { type: "ephemeral", ttl: "1h" } : undefined;
const tools: Anthropic.ToolUnion[] = [
  { name: "stock", description: "Counts sacks.", input_schema: { type: "object" }, cache_control },
  { type: "web_search_20250305", name: "web_search" },
];
const messages: Anthropic.MessageParam[] = [];

async function reply(): Promise<Anthropic.Message> {
  const { body } = await agent.prepare({ api: "anthropic-messages", session: "chat", model, messages, tools });
  return variant === "streamed" ? client.messages.stream(body).finalMessage() : client.messages.create(body);
}

for (const text of ["How much rye is left?", "Any news?", "Thanks."]) {
  messages.push({ role: "user", content: [{ type: "text", text, cache_control }] });
  for (;;) {
    const { content } = await reply();
    messages.push({ role: "assistant", content });
    const calls = content.filter((block) => block.type === "tool_use");
    if (!calls.length) break;
    messages.push({
      role: "user",
      content: calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: "7 sacks" })),
    });
  }
}
await agent.close();

/** Plain tools, messages that are written in place and more fields compile too. */
export async function withPlainTools() {
  const { body } = await agent.prepare({
    api: "anthropic-messages",
    model: "anthropic/claude-sonnet-4-6",
    messages: [
      { role: "user", content: [{ type: "image", source: { type: "base64", media_type: "image/png", data: "" } }] },
    ],
    tools: [
      { name: "stock", description: "Counts sacks.", parameters: { type: "object" } },
      { name: "price", input_schema: { type: "object", required: ["grain"] } },
    ],
  });
  return client.messages.create({ ...body, max_tokens: 100, stream: true });
}
