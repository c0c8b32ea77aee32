// A loop of the user's own around OpenAI's client, on the Responses API.
import OpenAI from "openai";
import { openAgent } from "proem";

const [url, model] = process.argv.slice(2);
const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: "dummy-key-for-tests" });
const agent = await openAgent({ workspace: "." });
const tools: OpenAI.Responses.Tool[] = [
  { type: "function", name: "stock", description: "Counts sacks.", parameters: { type: "object" }, strict: false },
  { type: "web_search" },
];
const messages: OpenAI.Responses.ResponseInput = [];

for (const content of ["How much rye is left?", "Any news?", "Thanks."]) {
  messages.push({ role: "user", content });
  for (;;) {
    const { body } = await agent.prepare({ api: "openai-responses", session: "chat", model, messages, tools });
    const { output } = await client.responses.create(body);
    for (const item of output)
      if (item.type === "message" || item.type === "reasoning" || item.type === "function_call") messages.push(item);
    const calls = output.filter((item) => item.type === "function_call");
    if (!calls.length) break;
    for (const { call_id } of calls) messages.push({ type: "function_call_output", call_id, output: "7 sacks" });
  }
}
await agent.close();

/** Plain tools, messages that are written in place and more fields compile too. */
export async function withPlainTools() {
  const { body } = await agent.prepare({
    api: "openai-responses",
    model: "openai/gpt-5.5",
    messages: [{ role: "user", content: "Hello." }],
    tools: [{ name: "stock", description: "Counts sacks.", parameters: { type: "object" } }],
  });
  return client.responses.create({ ...body, stream: true });
}
