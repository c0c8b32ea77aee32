import { expect, test } from "vitest";
import { setUp } from "../inspect/setup.js";
import { MODELS } from "../support/model.js";
import { HOUR, MINUTE, pass, startClocked } from "./support.js";

const USAGE = { input: 1_000_000, cached: 900_000, written: 100_000, output: 10_000 };

test.each([
  // $3 a million, $0.30 to read, $3.75 or $6 to write, and $15 for output.
  ["short", 0.27 + 0.375 + 0.15],
  ["long", 0.27 + 0.6 + 0.15],
])("a turn is priced at the %s life's rates, against no cache", async (cacheRetention, dollars) => {
  const t = await startClocked({ defaults: { params: { cacheRetention } } });
  t.model.script.push({ text: "Yes.", usage: USAGE });
  const { cost } = await t.say("One.");
  expect(cost).toEqual({ dollars: expect.closeTo(dollars, 6), saved: expect.closeTo(3.15 - dollars, 6) });
});

test("each report gives dollars, or says that the price is unknown", async () => {
  for (const [ref, shown] of [
    [MODELS.anthropic, /\$0\.\d+/],
    [MODELS.local, /unknown/],
  ]) {
    const { agent, cli } = await setUp({ "AGENTS.md": "Be brief." }, { ref });
    const { cost } = await agent.run({ message: "One." });
    expect(cost === null).toBe(ref === MODELS.local);
    for (const command of ["status", "explain"]) expect((await cli(command)).stdout).toMatch(shown);
    expect(JSON.parse((await cli("status", "--json")).stdout).cost).toEqual(cost);
  }
});

test("a price in the config is used", async () => {
  const cost = { input: 1, output: 2, cacheRead: 0.5, cacheWrite: 1 };
  const tune = ({ models }) => Object.assign(models.providers.local, { models: [{ id: "qwen", cost }] });
  const t = await startClocked({ ref: MODELS.local, tune });
  t.model.script.push({ text: "Yes.", usage: { input: 2000, cached: 1000, output: 500 } });
  expect((await t.say("One.")).cost.dollars).toBeCloseTo(0.0025, 6);
});

test("each miss has its own cause", async () => {
  const t = await startClocked();
  await t.say("One.");
  pass(MINUTE);
  await t.say("Two.");
  pass(3 * HOUR);
  await t.say("Three.");
  t.model.script.push({ text: "Yes.", usage: { cached: 0, written: 5000 } });
  await t.say("Four.");
  await t.say("Five.", { model: MODELS.responses });
  expect((await t.agent.explain()).turns.map(({ miss }) => miss)).toEqual([
    undefined,
    undefined,
    "the cache had expired while idle, after 3 hours",
    expect.stringContaining("the provider had dropped its cache"),
    expect.stringContaining("the model changed"),
  ]);
});

test("a miss in the middle of a turn has its cause", async () => {
  const t = await startClocked({ defaults: { params: { cacheWarming: false } } });
  t.model.script.push({ call: { name: "read", input: { path: "USER.md" } } });
  await t.say("Go.", { onEvent: ({ type }) => type === "tool-call" && pass(8 * MINUTE) });
  expect((await t.agent.explain()).turns[0].miss).toContain("expired");
});

test("the cost of a caller's own loop is unknown", async () => {
  const t = await startClocked();
  await t.agent.prepare({ session: "own", messages: [{ role: "user", content: "Hi." }] });
  expect((await t.agent.status({ session: "own" })).cost).toBeNull();
});
