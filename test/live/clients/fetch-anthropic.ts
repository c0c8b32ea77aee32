// Anthropic's client, with `cacheFetch` and nothing else of Proem's.
import Anthropic from "@anthropic-ai/sdk";
import { apiKey, fetch, instructions, model, questions, url, variant } from "./baker.js";

const client = new Anthropic({ baseURL: url, apiKey, fetch });
const tools: Anthropic.Tool[] = [{ name: "stock", description: "Counts sacks.", input_schema: { type: "object" } }];
const messages: Anthropic.MessageParam[] = [];

for (const question of questions) {
  messages.push({ role: "user", content: question });
  for (;;) {
    const body = { model, max_tokens: 4000, system: instructions(), messages, tools };
    const { content } =
      variant === "streamed" ? await client.messages.stream(body).finalMessage() : await client.messages.create(body);
    messages.push({ role: "assistant", content });
    for (const block of content) if (block.type === "text") console.log(block.text);
    const calls = content.filter((block) => block.type === "tool_use");
    if (!calls.length) break;
    messages.push({
      role: "user",
      content: calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: "7 sacks" })),
    });
  }
}
