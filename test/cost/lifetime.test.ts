import { expect, test } from "vitest";
import { MODELS } from "../support/model.js";
import { until } from "../support/server.js";
import { HOUR, hit, isLong, MINUTE, pass, startClocked, tick } from "./support.js";

const TASK = { "HEARTBEAT.md": "Check the oven.\n" };

/** Each turn is a process of its own, as with one-shot commands. */
async function talk(t, pauses) {
  for (const pause of pauses) {
    pass(pause);
    await t.restart();
    await t.say("Hello.");
  }
  return t.model.requests;
}

test("a burst never pays for the long life", async () => {
  const requests = await talk(await startClocked(), Array(8).fill(MINUTE));
  expect(requests.some(isLong)).toBe(false);
  expect(Math.min(...requests.slice(1).map(hit))).toBeGreaterThan(0.95);
});

test.each([
  [MODELS.anthropic, 20 * MINUTE],
  ["openai/gpt-6-sol", 2 * HOUR],
  ["chat/gpt-4.1", 2 * HOUR],
])("%s takes the long life after one pause that calls for it", async (ref, pause) => {
  const requests = await talk(await startClocked({ ref }), Array(5).fill(pause));
  expect(requests.map(isLong)).toEqual([false, true, true, true, true]);
  expect(Math.min(...requests.slice(2).map(hit))).toBeGreaterThan(0.95);
});

test("pauses that outlast the long life do not pay for it", async () => {
  expect((await talk(await startClocked(), Array(4).fill(3 * HOUR))).some(isLong)).toBe(false);
});

test.each(["short", "long"])("cacheRetention %s is obeyed", async (cacheRetention) => {
  const t = await startClocked({ defaults: { params: { cacheRetention } } });
  const requests = await talk(t, [0, MINUTE, 20 * MINUTE, 20 * MINUTE]);
  expect(requests.map(isLong)).toEqual(Array(4).fill(cacheRetention === "long"));
});

test("a cache whose life is only a minimum is not given up", async () => {
  const t = await startClocked({ ref: "openai/gpt-6-sol" });
  await t.say("One.");
  t.add("USER.md", "Amira has moved.");
  pass(45 * MINUTE);
  expect((await t.say("Two.")).ledger).toEqual({ kind: "append" });
});

test("heartbeats read the cache, and idle ones do not pile up", async () => {
  const t = await startClocked({ files: TASK });
  await t.say("Good morning.");
  t.model.respond = () => ({ text: "HEARTBEAT_OK" });
  for (let beat = 0; beat < 150; beat++) {
    pass(30 * MINUTE);
    await t.agent.run({ trigger: "heartbeat" });
  }
  const [, first, ...rest] = t.model.requests;
  expect(Math.min(...rest.map(hit))).toBeGreaterThan(0.95);
  expect(t.last().raw.length - first.raw.length).toBeLessThan(200);

  await t.say("Anything new?");
  expect(hit(t.last())).toBeGreaterThan(0.95);
  expect(t.last().raw).toMatch(/Good morning\..*Today is Thursday, 2027-03-04/);
});

test("a heartbeat that had something to say stays in the history", async () => {
  const t = await startClocked({ files: TASK });
  t.model.script.push({ text: "The oven is cold." }, { text: "HEARTBEAT_OK" });
  for (const _ of [1, 2]) await t.agent.run({ trigger: "heartbeat" });
  await t.say("Which oven?");
  expect(t.last().body.messages.map(({ role }) => role)).toEqual(["user", "assistant", "user"]);
  expect(t.last().raw).toContain("The oven is cold.");
});

test("a HEARTBEAT.md of headings and links calls no model", async () => {
  const text = "# Heartbeat\n\n## Related\n\n- [Heartbeat settings](/gateway/heartbeat)\n";
  const t = await startClocked({ files: { "HEARTBEAT.md": text } });
  expect((await t.agent.run({ trigger: "heartbeat" })).skipped).toBeDefined();
  t.add("HEARTBEAT.md", "- Read [the orders](orders.md).");
  await t.agent.run({ trigger: "heartbeat" });
  expect(t.model.requests).toHaveLength(1);
});

test("a task that is written as a link is a task", async () => {
  const t = await startClocked({ files: { "HEARTBEAT.md": "- [Check that the shop is up](https://shop.example/)\n" } });
  expect((await t.agent.run({ trigger: "heartbeat" })).skipped).toBeUndefined();
});

test("a silent heartbeat stays if it did something new, and goes if it only looked or repeated itself", async () => {
  const t = await startClocked({ files: TASK });
  async function beat(name, input, message) {
    t.model.script.push({ call: { name, input } }, { text: "HEARTBEAT_OK" });
    await t.agent.run({ trigger: "heartbeat", message });
  }
  await t.say("Hello.");
  await beat("cron", { action: "list" });
  for (const _ of [1, 2, 3]) await beat("write", { path: "orders.txt", content: "Order 7781" });
  await beat("read", { path: "orders.txt" }, "The supplier's code is QQ-42.");
  await t.say("Did you order?");
  const calls = t.last().body.messages.flatMap(({ content }) => content.filter(({ type }) => type === "tool_use"));
  expect(calls.map(({ name }) => name)).toEqual(["write", "read"]);
});

test("a cost in the config that leaves out the cache's prices keeps their usual shares", async () => {
  const models = [{ id: "claude-sonnet-4-6", cost: { input: 3, output: 15 } }];
  const t = await startClocked({
    files: TASK,
    tune: (config) => Object.assign(config.models.providers.anthropic, { models }),
  });
  await t.agent.run({ trigger: "heartbeat" });
  pass(30 * MINUTE);
  expect((await t.agent.run({ trigger: "heartbeat" })).cost.saved).toBeGreaterThan(0);
});

test("the runs of a job that comes every quarter of an hour read the cache", async () => {
  const t = await startClocked({ deliver() {} });
  const job = { schedule: { kind: "every", everyMs: 15 * MINUTE }, payload: { kind: "agentTurn", message: "Count." } };
  t.model.script.push({ call: { name: "cron", input: { action: "add", job } } });
  await t.say("Count the loaves every quarter of an hour.");
  await t.agent.startScheduler();
  for (const count of [3, 4]) {
    pass(15 * MINUTE);
    await until(() => t.model.requests.length === count && t.last().closed);
    await tick();
  }
  expect(hit(t.last())).toBeGreaterThan(0.9);
});
