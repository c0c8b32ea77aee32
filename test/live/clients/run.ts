// Proem's own loop on a model of the AI SDK. It prints each turn's result and events.
import { openAgent, type TurnEvent } from "proem";
import { z } from "zod";
import { modelAt } from "./routes.js";

const [url, route] = process.argv.slice(2);
const model = modelAt(url, route);
const agent = await openAgent({
  workspace: ".",
  model,
  tools: [
    { name: "stock", parameters: z.object({ grain: z.string() }), run: ({ grain }) => `7 sacks of ${grain.trim()}` },
    {
      name: "price",
      parameters: { type: "object", properties: { sacks: { type: "number" } } },
      run: async ({ sacks }, { session, user }) => `${sacks * 20} for ${user?.id ?? session.key}`,
    },
  ],
});
const events: TurnEvent[] = [];
const onEvent = (event: TurnEvent) => void events.push(event);
const first = await agent.run({ message: "How much rye is left?", thinking: "high", onEvent });
const second = await agent.run({ message: "Any news?", thinking: "high", model: modelAt(url, route) });
await agent.run({ message: "Thanks.", thinking: "high" });
console.log(JSON.stringify({ first, second, events }));
await agent.close();
