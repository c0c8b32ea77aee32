// A chat on the AI SDK with Proem's middleware. The last argument has provider options for each place that takes them.
import { type ModelMessage, stepCountIs, streamText, tool, wrapLanguageModel } from "ai";
import { openAgent } from "proem";
import { proemMiddleware } from "proem/ai-sdk";
import { z } from "zod";
import { modelAt } from "./routes.js";

const [url, route, json = "{}"] = process.argv.slice(2);
const own: Record<string, ModelMessage["providerOptions"]> = JSON.parse(json);
const agent = await openAgent({ workspace: "." });
const model = wrapLanguageModel({
  model: modelAt(url, route),
  middleware: proemMiddleware(agent, { sender: "owner" }),
});
const stock = tool({
  description: "Counts sacks.",
  inputSchema: z.object({ grain: z.string() }),
  execute: ({ grain }) => `7 sacks of ${grain}`,
  toModelOutput: ({ output }) =>
    own.outputPart
      ? { type: "content", value: [{ type: "text", text: output, providerOptions: own.outputPart }] }
      : { type: "text", value: output, providerOptions: own.output },
  providerOptions: own.tool,
});
const messages: ModelMessage[] = [];

for (const text of ["How much rye is left?", "Any news?", "Thanks."]) {
  messages.push({ role: "user", content: [{ type: "text", text, providerOptions: own.part }] });
  const result = streamText({
    model,
    system: { role: "system", content: "Answer as a baker would.", providerOptions: own.system },
    messages,
    tools: { ...(await agent.tools()), stock },
    stopWhen: stepCountIs(4),
    providerOptions: { ...own.call, proem: { session: "chat" } },
  });
  // In version 6 a step repeats the messages of those before it.
  const replies = (await result.steps).flatMap(({ response }) => response.messages);
  messages.push(...new Map(replies.map((message) => [JSON.stringify(message), message])).values());
}
await agent.close();
