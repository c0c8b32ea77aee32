// node examples/support/index.mjs [CUSTOMER] [MESSAGE]
import { fileURLToPath } from "node:url";
import { openAgent } from "proem";

// These stand for your database.
const CUSTOMERS = new Map([
  ["ann", { profile: "Ann lives in Porto.", timezone: "Europe/Lisbon", orders: ["Two rye loaves, due on Friday"] }],
  ["bo", { profile: "Bo runs a cafe.", timezone: "Europe/Oslo", orders: ["Forty buns, due on Tuesday"] }],
]);

const agent = await openAgent({
  workspace: fileURLToPath(new URL("workspace", import.meta.url)),
  host: "none",
  model: process.env.MODEL ?? "anthropic/claude-sonnet-5-6",
  tools: [
    {
      name: "orders",
      description: "List this customer's open orders.",
      parameters: { type: "object", properties: {} },
      run: (_, { user }) => CUSTOMERS.get(user.id)?.orders ?? [],
    },
  ],
});

const [id = "ann", message = "When does my order come? And please remember that I cannot eat sesame."] =
  process.argv.slice(2);
const { profile, timezone } = CUSTOMERS.get(id) ?? {};
try {
  const user = { id, timezone, files: { "USER.md": profile } };
  const reply = agent.stream({ user, context: { page: "Your orders" }, message });
  for await (const text of reply) process.stdout.write(text);
  const { usage } = await reply.result;
  console.log(`\n\n${usage.cacheRead} of ${usage.input} input tokens came from the cache.`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await agent.close();
}
