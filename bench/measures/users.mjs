import { join } from "node:path";
import { cleanEnv, folder, node, printTable, ROOT, startModel, startPostgres } from "../support.mjs";
import { generateWorkspace, writer } from "../workspace.mjs";

/** What one process spends on many users' turns. PostgreSQL and the model are other processes, and do not count. */
export async function users(_, { count = "10000" }) {
  if (!/^[1-9]\d*$/.test(count)) throw new Error("--count must be a whole number above 0.");
  const [postgres, model, { sentence }] = [await startPostgres(), await startModel(), writer()];
  model.respond = () => {
    model.requests.length = 0;
    return { text: sentence(40) };
  };
  const workspace = generateWorkspace({ notes: 0 });
  const rows = {};
  try {
    // Both play as many turns, and no conversation is longer in one than in the other.
    for (const people of [100, Number(count)]) {
      const { url } = await postgres.database();
      const env = cleanEnv({ PROEM_POSTGRES_URL: url });
      const setup = JSON.stringify({ workspace, config: model.config(), people, conversations: Number(count) });
      const { stdout } = await node([join(ROOT, "bench/serve-users.mjs"), setup], { env, cwd: folder(), timeout: 0 });
      rows[`${people.toLocaleString("en-US")} users`] = JSON.parse(stdout);
    }
  } finally {
    model.close();
    await postgres.remove();
  }
  printTable("On PostgreSQL", rows);
}
