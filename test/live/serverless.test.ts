import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { postgresStore } from "../../src/index.js";
import { FILES } from "../support/agent.js";
import { folder, skillFile } from "../support/files.js";
import { startModel } from "../support/model.js";
import { startPostgres } from "../support/postgres.js";
import { storeContract } from "../support/store-contract.js";
import { addedBy } from "../support/wire.js";
import { call } from "../users/support.js";

let [postgres, pooler] = [];
beforeAll(async () => {
  postgres = await startPostgres();
  pooler = await postgres.pooler();
});
afterAll(() => {
  pooler?.stop();
  return postgres?.remove();
});

describe("the store contract behind PgBouncer in transaction mode", () => {
  storeContract(async () => {
    const url = (await postgres.database()).through(pooler);
    return [postgresStore(url), postgresStore(url)];
  });
});

const HANDLER = `import { openAgent } from "proem";
  const [workspace, config, id, message] = process.argv.slice(1);
  const agent = await openAgent({ workspace, config: JSON.parse(config) });
  const { notices = [] } = message ? await agent.run({ user: { id }, message }) : await agent.forget(id);
  console.log(JSON.stringify(notices.filter(({ level }) => level !== "info")));
  process.exit();`;

test("a cold process on a read-only disk keeps the prefix, the memory and the order of turns", async () => {
  const [model, database] = [await startModel(), await postgres.database()];
  const workspace = folder({ ...FILES, "skills/refunds/SKILL.md": skillFile("refunds", "For late orders.") });
  const readOnly = ["--ro-bind", "/", "/", "--dev", "/dev", "--unshare-user", "--unshare-uts"];
  let machines = 0;
  async function handle(id, message = "") {
    const node = [process.execPath, "--input-type=module", "-e", HANDLER, workspace, JSON.stringify(model.config())];
    const env = { PATH: process.env.PATH, HOME: folder(), PROEM_POSTGRES_URL: database.through(pooler) };
    const args = [...readOnly, "--hostname", `machine${machines++}`, ...node, id, message];
    expect(await promisify(execFile)("bwrap", args, { env })).toEqual({ stdout: "[]\n", stderr: "" });
  }

  model.script.push(call("memory_save", { text: "Likes quince." }), call("skill_get", { name: "refunds" }));
  await handle("ann", "Remember that.");
  await Promise.all(["One.", "Two.", "Three.", "Four."].map((message) => handle("ann", message)));
  model.script.push(call("memory_search", { query: "quince" }));
  await handle("ann", "What do I like?");
  const { requests } = model;
  expect(requests.slice(1).map((request, n) => Boolean(addedBy(requests[n], request)))).toEqual(Array(8).fill(true));
  expect(requests.at(-1).raw).toContain("user/MEMORY.md#L1");

  await handle("ann");
  const rows = "SELECT record FROM proem_records UNION ALL SELECT document FROM proem_documents";
  expect(JSON.stringify(await database.sql(rows))).not.toMatch(/quince|\bann\b/);
  expect(await database.sql("SELECT key FROM proem_locks UNION ALL SELECT key FROM proem_logs")).toEqual([]);
  model.close();
});
