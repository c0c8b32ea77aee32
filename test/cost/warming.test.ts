import { expect, onTestFinished, test } from "vitest";
import { fileStore, openAgent } from "../../src/index.js";
import { numbered } from "../support/agent.js";
import { MODELS } from "../support/model.js";
import { until } from "../support/server.js";
import { hit, isWarming, MINUTE, pass, startClocked, tick } from "./support.js";

const warmings = (t) => t.model.requests.filter(isWarming);

/** An agent that stays up, after two turns. */
async function startPaused(options) {
  const t = await startClocked(options);
  await t.agent.startScheduler();
  await t.say("One.");
  pass(MINUTE);
  await t.say("Two.");
  return t;
}

async function warmed(t, count) {
  await until(async () => (await t.agent.status()).warmings.count >= count);
}

test.each([
  [MODELS.anthropic, 4 * MINUTE, 40 * MINUTE],
  [MODELS.anthropicWithSystemNotes, 4 * MINUTE, 40 * MINUTE],
  ["openai/gpt-6-sol", 28 * MINUTE, 20 * MINUTE],
])("%s is renewed in a pause, and that shows in status and explain", async (ref, due, more) => {
  const t = await startPaused({ ref });
  pass(due);
  await warmed(t, 1);
  expect(hit(t.last())).toBeGreaterThan(0.95);
  pass(more);
  await t.say("Three.");
  expect(hit(t.last())).toBeGreaterThan(0.95);
  expect(t.last().raw).not.toContain('"."');

  const { turns } = await t.agent.explain();
  expect(turns.map(({ kind }) => kind)).toEqual(["rebase", "keep", "warming", "keep"]);
  const status = await t.agent.status();
  expect([status.turns, status.warmings.count, warmings(t).length]).toEqual([3, 1, 1]);
  expect(status.cost.dollars).toBeCloseTo(
    turns.reduce((sum, { cost }) => sum + cost.dollars, 0),
    8,
  );
  // A renewal is no saving in itself.
  expect(turns[2].cost.saved).toBe(-status.warmings.cost.dollars);
  expect(status.tokensSaved).toBe(turns[1].usage.cacheRead + turns[3].usage.cacheRead);
});

test.each([
  ["a session of one turn", {}, (t) => t.say("One.", { session: "once" })],
  ["cacheWarming: false", { defaults: { params: { cacheWarming: false } } }],
  ["cacheRetention: none", { defaults: { params: { cacheRetention: "none" } } }],
  ["a model with no such request", { ref: MODELS.local }],
])("%s is never warmed", async (_, options, talk = (t) => t.say("One.").then(() => t.say("Two."))) => {
  const t = await startClocked(options);
  await t.agent.startScheduler();
  await talk(t);
  const sent = t.model.requests.length;
  pass(4 * MINUTE);
  await tick();
  expect(t.model.requests).toHaveLength(sent);
});

test("a request that holds deleted text is not sent again", async () => {
  const t = await startPaused();
  t.write("MEMORY.md", "- Rye is late.\n");
  pass(4 * MINUTE);
  await tick();
  expect(warmings(t)).toEqual([]);
});

test("one pause costs no more than one miss", async () => {
  const t = await startClocked({ defaults: { params: { cacheRetention: "short" } } });
  // Pauses like these make the most renewals worth their price.
  for (let turn = 0; turn < 6; turn++) await t.say("Hello.").then(() => pass(40 * MINUTE));
  await t.agent.startScheduler();
  await t.say("Goodbye.");
  const { input } = t.last().usage;
  for (let count = 0; count === warmings(t).length; count++) {
    pass(3.8 * MINUTE);
    await tick();
  }
  const bill = warmings(t).reduce((sum, { usage }) => sum + usage.input * 0.1 + usage.written * 1.15, 0);
  expect(warmings(t).length).toBeGreaterThan(8);
  expect(bill).toBeLessThan(input * 1.15);
}, 30_000);

test("of two replicas, one warms", async () => {
  const t = await startPaused();
  const other = await openAgent({ workspace: t.workspace, config: t.config, store: fileStore(t.state) });
  onTestFinished(() => other.close());
  await other.startScheduler();
  await other.run({ message: "Three." });
  pass(4 * MINUTE);
  await warmed(t, 1);
  await tick();
  expect(warmings(t)).toHaveLength(1);
});

test("a renewal that fails is reported once, and is not tried again", async () => {
  const events = [];
  const t = await startPaused({ onBackground: (event) => events.push(event) });
  t.model.script.push({ status: 500 });
  pass(4 * MINUTE);
  await until(() => events.length);
  await tick();
  expect(warmings(t)).toHaveLength(1);
  expect(events).toMatchObject([{ warnings: [{ code: "warming-failed" }] }]);
  await t.say("Three.");
});

test("closing the agent does not wait for a renewal", async () => {
  const t = await startPaused();
  t.model.script.push({ silent: true });
  pass(4 * MINUTE);
  await until(() => warmings(t).length);
  await t.agent.close();
  await until(() => t.last().closed);
});

test("heartbeats in a process that stays up read the cache", async () => {
  const t = await startPaused({ files: { "HEARTBEAT.md": "Check the oven.\n" }, deliver() {} });
  t.model.respond = () => ({ text: "HEARTBEAT_OK" });
  const start = Date.now();
  for (const minutes of [4, 31, 35, 62, 66, 93]) {
    pass(start + minutes * MINUTE - Date.now());
    await tick();
  }
  const beats = t.model.requests.slice(2).filter((request) => !isWarming(request));
  expect(beats.map((beat) => hit(beat) > 0.95)).toEqual([true, true, true]);
  expect(warmings(t).length).toBeLessThanOrEqual(1);
}, 15_000);

test.each([
  [MODELS.anthropic, 4 * MINUTE],
  ["openai/gpt-6-sol", 28 * MINUTE],
])(
  "%s is renewed during a long tool call",
  async (ref, due) => {
    const tune = (config) => Object.assign(config, { tools: { exec: { security: "full", ask: "off" } } });
    const t = await startClocked({ ref, tune });
    t.model.script.push({
      call: { name: "exec", input: { command: "until cat loaf 2>&-; do sleep 0.1; done", yieldMs: 60_000 } },
    });
    const turn = t.say("Bake.");
    await until(() => t.last()?.closed);
    for (const count of [1, 2]) {
      await tick();
      pass(due);
      await until(() => warmings(t)[count - 1]?.closed);
    }
    pass(due / 2);
    t.write("loaf", "Baked.");
    const result = await turn;
    expect(t.last().raw).toContain("Baked.");
    expect(hit(t.last())).toBeGreaterThan(0.95);
    const status = await t.agent.status();
    expect([status.warmings.count, status.cost]).toEqual([2, result.cost]);
  },
  15_000,
);

test("a renewal keeps the thinking level of the request that it renews", async () => {
  const t = await startPaused({ ref: MODELS.anthropicWithSystemNotes, defaults: { thinkingDefault: "low" } });
  await t.say("/think high");
  pass(4 * MINUTE);
  await warmed(t, 1);
  expect(hit(t.last())).toBeGreaterThan(0.95);
});

test("what was added after the cache got its long life is renewed too", async () => {
  const t = await startPaused();
  pass(4 * MINUTE);
  await warmed(t, 1);
  for (const message of [numbered(3000, "Line"), "Four."]) {
    pass(MINUTE / 2);
    await t.say(message);
  }
  pass(4 * MINUTE);
  await tick();
  pass(6 * MINUTE);
  await t.say("Five.");
  expect(hit(t.last())).toBeGreaterThan(0.95);
});

test("a new session does not inherit the long life of the one that it replaced", async () => {
  const t = await startPaused();
  pass(4 * MINUTE);
  await warmed(t, 1);
  for (const message of ["/new", numbered(3000, "Line"), "Two."]) await t.say(message);
  pass(50 * MINUTE);
  await tick();
  expect(warmings(t)).toHaveLength(1);
  await t.say("Three.");
  expect((await t.agent.explain()).turns.at(-1).miss).toContain("expired");
});

test("a renewal that would write a long reply for more than a miss costs is not sent", async () => {
  const t = await startPaused();
  t.model.script.push({ text: numbered(3000, "Essay") });
  await t.say("Write.");
  pass(4 * MINUTE);
  await tick();
  expect(warmings(t)).toEqual([]);
});

test("a renewal that stalls gives way to a turn, and shows", async () => {
  const t = await startPaused();
  t.model.script.push({ silent: true });
  pass(4 * MINUTE);
  await until(() => warmings(t).length);
  await t.say("Three.");
  const { turns, cost } = await t.agent.explain();
  expect(turns.at(-2)).toMatchObject({ kind: "warming", miss: expect.stringContaining("could not be renewed") });
  expect(cost.dollars).toBeGreaterThan(0);
}, 10_000);

test("a single run beside a session does not stop its warming", async () => {
  const t = await startPaused();
  await t.say("Name this chat.", { session: "once" });
  pass(4 * MINUTE);
  await warmed(t, 1);
  expect(t.last().raw).toContain("Two.");
});

test("after an edit, the conversation that goes on is warmed, and the one left behind is not", async () => {
  const t = await startClocked();
  await t.agent.startScheduler();
  const messages = [];
  async function say(content) {
    messages.push({ role: "user", content });
    messages.push({ role: "assistant", content: (await t.agent.converse({ messages })).text });
    pass(MINUTE / 6);
  }
  for (const content of [numbered(3000, "Line"), "Two.", "A typo."]) await say(content);
  messages.splice(-2);
  await say("Three.");
  pass(4 * MINUTE);
  await until(() => warmings(t).length);
  await tick();
  expect(warmings(t).map(({ raw }) => raw.includes("A typo."))).toEqual([false]);
});

test("text that was deleted while the model answered is not sent again during its tool call", async () => {
  const tune = (config) => Object.assign(config, { tools: { exec: { security: "full", ask: "off" } } });
  const t = await startClocked({ tune, files: { "MEMORY.md": "- The password: k9X7kQ2mZ41pL\n" } });
  t.model.script.push(() => {
    t.write("MEMORY.md", "- Rye is late.\n");
    return { call: { name: "exec", input: { command: "until cat loaf 2>&-; do sleep 0.1; done", yieldMs: 60_000 } } };
  });
  const turn = t.say("Bake.");
  await until(() => t.last()?.closed);
  await tick();
  pass(4 * MINUTE);
  await tick();
  t.write("loaf", "done");
  await turn;
  expect(t.model.requests.map(({ raw }) => raw.includes("k9X7kQ2mZ41pL"))).toEqual([true, false]);
});
