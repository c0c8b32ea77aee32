import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { cleanEnv, folder, printTable, ROOT, startModel } from "../support.mjs";
import { writer } from "../workspace.mjs";

const AT_ONCE = 16;

/** Each takes a conversation's messages so far, and gives the reply. */
const CALLS = {
  converse: async (agent, messages) => (await agent.converse({ messages })).content,
  prepare: (agent, messages, reply) => agent.prepare({ messages }).then(reply),
};

/** As `du` counts, with the folder's own entry. A megabyte is a million bytes. */
function sizeOf(path) {
  const stats = [".", ...readdirSync(path)].map((name) => statSync(join(path, name)));
  const megabytes = (bytesOf) => stats.reduce((sum, one) => sum + bytesOf(one), 0) / 1e6;
  return {
    "MB on disk": megabytes(({ blocks }) => blocks * 512),
    "MB of content": megabytes(({ size }) => size),
    Files: stats.length - 1,
  };
}

/** What conversations without a key leave in the default store. No two of them read alike. */
export async function storage(_, { count = "20000" }) {
  if (!/^[1-9]\d*$/.test(count)) throw new Error("--count must be a whole number above 0.");
  const { openAgent } = await import(pathToFileURL(join(ROOT, "dist/index.js")));
  const [model, { sentence }] = [await startModel(), writer()];
  const reply = () => sentence(40);
  model.respond = () => {
    model.requests.length = 0;
    return { text: reply() };
  };
  const rows = {};
  for (const [name, call] of Object.entries(CALLS)) {
    for (const turns of [1, 2]) {
      const state = folder();
      const env = cleanEnv({ PROEM_STATE_DIR: state });
      const agent = await openAgent({ workspace: join(ROOT, "examples/workspace"), config: model.config(), env });
      let begun = 0;
      const client = async () => {
        while (begun < Number(count)) {
          const [messages, order] = [[], ++begun];
          for (let turn = 0; turn < turns; turn++) {
            messages.push({ role: "user", content: `Order ${order}: ${sentence(12)}` });
            messages.push({ role: "assistant", content: await call(agent, messages, reply) });
          }
        }
      };
      await Promise.all(Array.from({ length: AT_ONCE }, client));
      await agent.close();
      rows[`\`${name}\`, ${turns === 1 ? "one turn" : "two turns"}`] = sizeOf(join(state, "sessions"));
      rmSync(state, { recursive: true });
    }
  }
  model.close();
  printTable(`${Number(count).toLocaleString("en-US")} conversations`, rows);
}
