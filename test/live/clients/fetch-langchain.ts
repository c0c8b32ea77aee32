// LangChain's model for Anthropic, with `cacheFetch` and nothing else of Proem's.
import { ChatAnthropic } from "@langchain/anthropic";
import { type BaseMessage, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { apiKey, fetch, instructions, model, questions, url, variant } from "./baker.js";

const chat = new ChatAnthropic({
  model,
  apiKey,
  anthropicApiUrl: url,
  streaming: variant === "streamed",
  clientOptions: { fetch },
}).bindTools([{ name: "stock", description: "Counts sacks.", input_schema: { type: "object" } }]);
const history: BaseMessage[] = [];

for (const question of questions) {
  history.push(new HumanMessage(question));
  for (;;) {
    const reply = await chat.invoke([new SystemMessage(instructions()), ...history]);
    history.push(reply);
    if (reply.text) console.log(reply.text);
    if (!reply.tool_calls?.length) break;
    for (const { id = "" } of reply.tool_calls) history.push(new ToolMessage({ tool_call_id: id, content: "7 sacks" }));
  }
}
