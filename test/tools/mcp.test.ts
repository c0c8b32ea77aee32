import { once } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { serve } from "@hono/node-server";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { startAgent } from "../support/agent.js";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { call, toolNames } from "../users/support.js";
import { shop } from "./mcp-server.mjs";

const stdio = (...args) => ({
  command: process.execPath,
  args: [fileURLToPath(new URL("mcp-server.mjs", import.meta.url)), ...args],
});
const shopTools = (t) => toolNames(t.last()).filter((name) => name.startsWith("shop"));
const warnings = ({ notices }) => notices.filter(({ level }) => level === "warning");

async function start(server, more = {}, options = {}) {
  const t = await startAgent({
    ...options,
    tune: (config) => Object.assign(config, { mcp: { servers: { shop: server } }, ...more }),
  });
  onTestFinished(() => t.agent.close());
  return t;
}

test("a stdio server's tools are offered and run, and it gets no key", async () => {
  const t = await start({ ...stdio(), env: { SHOP: 1 } }, {}, { env: { ...process.env, OPENAI_API_KEY: "dummy" } });
  const calls = [call("shop__stock", { grain: "rye" }), call("shop__photo"), call("shop__env")].map((one) => one.call);
  t.model.script.push({ calls });
  await t.say("Hi.");
  const odd = expect.stringMatching(/^shop__shop-close-\w{6}$/);
  expect(shopTools(t)).toEqual(["shop__env", "shop__photo", odd, "shop__stock"]);
  expect(t.news()).toMatch(/7 sacks of rye[\s\S]*iVBORw0KGgo=[\s\S]*SHOP/);
  expect(t.news()).not.toContain("API_KEY");
  expect(await t.agent.callTool({ name: shopTools(t)[2], input: {} })).toEqual({
    text: "Error: It is locked.",
    failed: true,
  });
});

test("the filter, the policy and the audiences apply", async () => {
  const defaults = { audiences: { user: { tools: ["shop__*"] } } };
  const t = await start(
    { ...stdio(), toolFilter: { exclude: ["shop.*"] } },
    { tools: { deny: ["shop__env"] } },
    { defaults },
  );
  const offered = async (facts) =>
    (await t.agent.listTools(facts)).flatMap(({ name }) => (/^shop/.test(name) ? name : []));
  expect(await offered({ user: { id: "ann" } })).toEqual(["shop__photo", "shop__stock"]);
  expect(await offered({ sender: "guest" })).toEqual([]);
  expect(await t.agent.callTool({ name: "shop__env", input: {} })).toMatchObject({ failed: true });
  delete t.config.agents.defaults.audiences;
  await t.restart();
  expect(await offered({ user: { id: "ann" } })).toEqual([]);
});

test("a server that is down keeps its last list in a new process, and says why", async () => {
  const down = join(folder(), "down");
  const t = await start(stdio(down));
  await t.say("One.");
  put(down, "");
  await t.restart();
  t.model.script.push(call("shop__stock", { grain: "rye" }));
  const result = await t.say("Two.");
  expect([result.ledger.kind, shopTools(t).length]).toEqual(["keep", 4]);
  expect(warnings(result)).toMatchObject([{ code: "mcp-down", message: expect.stringContaining("No database.") }]);
  expect(t.news()).toContain("Error");
});

test("an HTTP server gets its headers, and is found again after an outage", async () => {
  const [handler, seen] = [createMcpHandler(shop), new Set()];
  let isDown = false;
  const fetch = (request) => {
    seen.add(request.headers.get("authorization"));
    return isDown ? new Response("", { status: 503 }) : handler.fetch(request);
  };
  const server = serve({ fetch, port: 0, hostname: "127.0.0.1", overrideGlobalObjects: false });
  await once(server.unref(), "listening");
  const t = await start({
    url: `http://127.0.0.1:${server.address().port}/mcp`,
    headers: { Authorization: "Bearer dummy" },
  });
  await t.say("One.");
  isDown = true;
  expect([warnings(await t.say("Two.")).length, t.news()]).toEqual([1, "Two."]);
  isDown = false;
  t.model.script.push(call("shop__stock", { grain: "rye" }));
  await t.say("Three.");
  expect([t.news(), [...seen]]).toEqual([expect.stringContaining("7 sacks"), ["Bearer dummy"]]);
});

test("the command uses a server, and ends", async () => {
  const t = await start(stdio());
  t.model.script.push(call("shop__stock", { grain: "rye" }));
  const run = await proem(["run", "--config", put(join(folder(), "proem.json"), t.config), "-m", "Hi."]);
  expect([run.code, t.news()]).toEqual([0, expect.stringContaining("7 sacks")]);
});
