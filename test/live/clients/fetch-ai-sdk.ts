// A chat on the AI SDK, with `cacheFetch` and nothing else of Proem's.
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, type ModelMessage, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";
import { apiKey, fetch, instructions, model, questions, url, variant } from "./baker.js";

function languageModel() {
  const at = { baseURL: `${url}/v1`, apiKey, fetch };
  if (model.startsWith("claude")) return createAnthropic(at)(model);
  if (model.startsWith("gemini")) return createGoogleGenerativeAI({ ...at, baseURL: `${url}/v1beta` })(model);
  return createOpenAI(at)(model);
}

const stock = tool({
  description: "Counts sacks.",
  inputSchema: z.object({ grain: z.string() }),
  execute: ({ grain }) => `7 sacks of ${grain}`,
});
const messages: ModelMessage[] = [];

for (const content of questions) {
  messages.push({ role: "user", content });
  const call = {
    model: languageModel(),
    system: instructions(),
    messages,
    tools: { stock },
    stopWhen: stepCountIs(4),
  };
  const result = variant === "streamed" ? streamText(call) : await generateText(call);
  console.log(await result.text);
  // In version 6 a step repeats the messages of those before it.
  const replies = (await result.steps).flatMap(({ response }) => response.messages);
  messages.push(...new Map(replies.map((message) => [JSON.stringify(message), message])).values());
}
