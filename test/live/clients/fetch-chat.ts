// OpenAI's client on Chat Completions, with `cacheFetch` and nothing else of Proem's.
import OpenAI from "openai";
import { apiKey, fetch, instructions, model, questions, url, variant } from "./baker.js";

const { completions } = new OpenAI({ baseURL: `${url}/v1`, apiKey, fetch }).chat;
const tools: OpenAI.ChatCompletionTool[] = [
  { type: "function", function: { name: "stock", description: "Counts sacks.", parameters: { type: "object" } } },
];
const history: OpenAI.ChatCompletionMessageParam[] = [];

for (const question of questions) {
  history.push({ role: "user", content: question });
  for (;;) {
    const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "system", content: instructions() }, ...history];
    const body = { model, messages, tools };
    const { choices } =
      variant === "streamed"
        ? await completions.stream({ ...body, stream_options: { include_usage: true } }).finalChatCompletion()
        : await completions.create(body);
    const [{ message }] = choices;
    history.push(message);
    if (message.content) console.log(message.content);
    if (!message.tool_calls?.length) break;
    for (const { id } of message.tool_calls) history.push({ role: "tool", tool_call_id: id, content: "7 sacks" });
  }
}
