// OpenAI's client on the Responses API, with `cacheFetch` and nothing else of Proem's.
import OpenAI from "openai";
import { apiKey, fetch, instructions, model, questions, url, variant } from "./baker.js";

const { responses } = new OpenAI({ baseURL: `${url}/v1`, apiKey, fetch });
const tools: OpenAI.Responses.Tool[] = [
  { type: "function", name: "stock", description: "Counts sacks.", parameters: { type: "object" }, strict: false },
];
const input: OpenAI.Responses.ResponseInput = [];

async function reply(): Promise<OpenAI.Responses.Response> {
  const body = { model, instructions: instructions(), input, tools };
  if (variant !== "streamed") return responses.create(body);
  // Leaving the loop cancels the stream, so the reply must have been noted by its last event.
  for await (const event of await responses.create({ ...body, stream: true }))
    if (event.type === "response.completed") return event.response;
  throw new Error("The stream ended early.");
}

for (const question of questions) {
  input.push({ role: "user", content: question });
  for (;;) {
    const { output } = await reply();
    for (const item of output) {
      if (item.type === "message" || item.type === "reasoning" || item.type === "function_call") input.push(item);
      if (item.type === "message") for (const part of item.content) if ("text" in part) console.log(part.text);
    }
    const calls = output.filter((item) => item.type === "function_call");
    if (!calls.length) break;
    for (const { call_id } of calls) input.push({ type: "function_call_output", call_id, output: "7 sacks" });
  }
}
