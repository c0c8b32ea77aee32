// One process of a product. It plays conversations of two turns, and prints what they cost it.
import { openAgent } from "../dist/index.js";

const AT_ONCE = 16;
const { workspace, config, people, conversations } = JSON.parse(process.argv[2]);
const agent = await openAgent({ workspace, config });
const tokens = { input: 0, cached: 0 };

async function turn(number, message) {
  const id = number % people;
  const files = {
    "USER.md": `Customer ${id} lives at number ${id}.`,
    "MEMORY.md": `- Bought ${id} loaves.\n`.repeat(20),
  };
  const user = { id, files, timezone: ["Europe/Lisbon", "Asia/Tokyo", "America/Lima"][id % 3] };
  const { usage } = await agent.run({ user, session: `chat-${number}`, context: { cart: `${number} buns` }, message });
  tokens.input += usage.input;
  tokens.cached += usage.cacheRead;
}

const start = process.cpuUsage();
// Everyone speaks before anyone speaks again, so a second turn finds nothing of its session in memory.
for (const message of ["Where is my order?", "Thank you."]) {
  let next = 0;
  const client = async () => {
    while (next < conversations) await turn(next++, message);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, client));
}
const { user, system } = process.cpuUsage(start);
const turns = 2 * conversations;
console.log(
  JSON.stringify({
    Turns: turns,
    "CPU for a turn, ms": (user + system) / 1000 / turns,
    "Peak memory, MB": process.resourceUsage().maxRSS / 1024,
    "Tokens from the cache, %": (100 * tokens.cached) / tokens.input,
  }),
);
await agent.close();
