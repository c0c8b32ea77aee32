// A loop of the user's own around OpenAI's client, on Chat Completions.
import OpenAI from "openai";
import { openAgent } from "proem";

const [url, model, variant] = process.argv.slice(2);
const api = variant === "compatible" ? "openai-completions" : "openai-chat";
const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: "dummy-key-for-tests" });
const agent = await openAgent({ workspace: "." });
const tools: OpenAI.ChatCompletionTool[] = [
  { type: "function", function: { name: "stock", description: "Counts sacks.", parameters: { type: "object" } } },
  { type: "custom", custom: { name: "recipe", description: "Scales a recipe." } },
];
const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "system", content: "Answer as a baker would." }];

for (const content of ["How much rye is left?", "Any news?", "Thanks."]) {
  messages.push({ role: "user", content });
  for (;;) {
    const { body } = await agent.prepare({ api, session: "chat", model, messages, tools });
    const [{ message }] = (await client.chat.completions.create(body)).choices;
    messages.push(message);
    if (!message.tool_calls?.length) break;
    for (const { id } of message.tool_calls) messages.push({ role: "tool", tool_call_id: id, content: "7 sacks" });
  }
}
await agent.close();

/** Plain tools, messages that are written in place and more fields compile too. */
export async function withPlainTools() {
  const { body } = await agent.prepare({
    api: "openai-chat",
    model: "openai/gpt-4.1",
    messages: [{ role: "user", content: "Hello." }],
    tools: [
      { name: "stock", description: "Counts sacks.", parameters: { type: "object" } },
      { type: "function", function: { name: "price" } },
    ],
  });
  return client.chat.completions.create({ ...body, stream: true });
}
