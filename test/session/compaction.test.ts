import { expect, test } from "vitest";
import { numbered, startAgent } from "../support/agent.js";
import { MODELS } from "../support/model.js";
import { inForce, partsOf } from "../support/reader.js";
import { addedBy, wireText } from "../support/wire.js";

const READ = { name: "read", input: { path: "USER.md" } };
const OVERFLOW = { status: 400, error: "prompt is too long: 210000 tokens > 200000 maximum" };
const NEAR = { input: 990_000 };
const COMPACTION = { kind: "rebase", reason: "compaction" };
const asksForSummary = ({ raw }) => raw.includes("Summarise this conversation");

test.each(Object.values(MODELS))(
  "on %s, /compact uses the warm prefix and leaves the full prompt in force",
  async (ref) => {
    const t = await startAgent({ ref });
    await t.say("Order rye.");
    t.add("USER.md", "Amira has moved.");
    await t.say("Order spelt.");
    t.write("AGENTS.md", "Be brief.\n");
    t.model.script.push({ text: "Two orders are open.", usage: { input: 900, cached: 800 } });
    expect((await t.say("/compact the orders")).usage).toMatchObject({ input: 900, cacheRead: 800 });
    expect(t.news()).toMatch(/^Summarise[^<]*the orders$/);

    await t.restart();
    expect((await t.say("What is open?")).ledger).toEqual(COMPACTION);
    expect(inForce(t.last())).toEqual(partsOf((await t.agent.render()).text));
    expect(wireText(t.last())).toMatch(/Two orders are open[\s\S]*Today is[\s\S]*What is open\?$/);
    expect(t.last().raw).not.toMatch(/Order rye|instructions have changed/);
  },
);

test("/compact asks the model of the last turn, under its prompt", async () => {
  const t = await startAgent();
  await t.say("Order rye.", { model: MODELS.local, tools: ["read"] });
  await t.say("/compact");
  expect(t.last().body.model).toBe("qwen");
  expect(t.news()).toMatch(/^Summarise/);
});

test("/compact after /model sends the new model nothing that was the old one's", async () => {
  const t = await startAgent({ ref: MODELS.anthropicWithSystemNotes });
  t.model.script.push({ reasoning: "Private thought.", text: "Done." });
  await t.say("One.");
  t.add("USER.md", "Amira has moved.");
  await t.say("Two.");
  await t.say(`/model ${MODELS.gemini}`);
  await t.say("/compact");
  expect(t.last().body.contents).toHaveLength(5);
  expect(t.last().raw).not.toMatch(/Private thought|instructions have changed/);
});

test("it repeats the chosen sections of AGENTS.md within their limit", async () => {
  const t = await startAgent({
    files: { "AGENTS.md": `## Red Lines\n${numbered(50, "Line")}## Other\nMinor.\n` },
    defaults: { compaction: { postCompactionSections: ["red lines"] }, contextLimits: { postCompactionMaxChars: 400 } },
  });
  await t.say("One.");
  expect((await t.say("/compact")).notices.map(({ code }) => code)).toContain("reminder-cut");
  await t.say("Two.");
  const [, repeated] = /AGENTS\.md:\n([\s\S]*?)\n<\/turn_context>/.exec(t.last().body.messages[0].content[0].text);
  expect(repeated).toMatch(/^## Red Lines/);
  expect(repeated.length).toBeLessThanOrEqual(400);
});

test("near the window it comes by itself, again and again, and its usage counts", async () => {
  const t = await startAgent();
  t.model.script.push({ text: "Yes.", usage: NEAR });
  await t.say("One.");
  for (const n of [1, 2]) {
    t.model.script.push({ text: `Summary ${n}.`, usage: { input: 1000 } }, { text: "Yes.", usage: NEAR });
    expect(await t.say("More.")).toMatchObject({ ledger: COMPACTION, usage: { input: 991_000 } });
    expect(addedBy(...t.model.requests.slice(-3, -1))).toBeDefined();
    expect(t.last().raw.match(/Summary \d/g)).toEqual([`Summary ${n}`]);
  }
  expect(t.model.requests.at(-2).raw).toContain("Summary 1.");
});

test("an OpenAI model's window is known without config", async () => {
  const t = await startAgent({ ref: MODELS.responses });
  t.model.script.push({ text: "Yes.", usage: { input: 265_000 } });
  await t.say("One.");
  expect((await t.say("Two.")).ledger).toEqual(COMPACTION);
});

test("with a server that reports no usage, Proem counts for itself", async () => {
  const t = await startAgent({ ref: MODELS.local });
  t.model.respond = () => ({ text: "We listed fruit.", usage: { input: 0, output: 0 } });
  const reasons = [];
  for (const word of ["Apple", "Pear", "Plum"])
    reasons.push((await t.say(numbered(180, word), { window: 8192, tools: [] })).ledger.reason);
  expect(reasons).toEqual(["start", undefined, "compaction"]);
});

test("in mid-turn it sums up the steps so far, and the task goes on", async () => {
  const t = await startAgent();
  t.model.script.push({ call: READ, usage: NEAR }, { text: "USER.md is read." }, { text: "Done." });
  expect((await t.say("Find the owner's trade.")).text).toBe("Done.");
  expect(wireText(t.model.requests[1])).toMatch(/tool_result.*runs a bakery[\s\S]*Summarise/);
  expect(wireText(t.last())).toMatch(/USER.md is read[\s\S]*Find the owner's trade[\s\S]*Go on/);
});

test("a turn that fills the window with every step stops, and says why", async () => {
  const t = await startAgent();
  t.model.respond = (request) => (asksForSummary(request) ? { text: "Summary." } : { call: READ, usage: NEAR });
  await expect(t.say("Read it.")).rejects.toThrow(/fills the context window again/);
  expect(t.model.requests.length).toBeLessThan(10);
});

test("after an overflow it summarises in parts that the model takes, and leaves none out", async () => {
  const t = await startAgent();
  await t.say("The code word is quince.");
  await t.say(numbered(1000, "Filler"));
  t.model.script.push(OVERFLOW, OVERFLOW, OVERFLOW);
  expect((await t.say("And now?")).ledger).toEqual(COMPACTION);
  const parts = t.model.requests.slice(5, -1).map(({ body }) => body.messages[0].content[0].text);
  expect(parts).toHaveLength(2);
  expect(parts[1]).toContain("as this summary says:\nReply 6.");
  expect(parts.join("").match(/is worth keeping/g).length).toBeGreaterThanOrEqual(999);
  expect(t.last().raw).toContain("Reply 7.");
  expect(t.model.requests[5].raw).toContain("The code word is quince.");
});

test("two overflows far apart in one turn are both recovered", async () => {
  const t = await startAgent();
  const round = [{ call: READ }, { call: READ }, OVERFLOW, { text: "Summary." }];
  t.model.script.push(...round, ...round, { text: "Done." });
  expect((await t.say("Work.")).text).toBe("Done.");
});

test("a message that overflows by itself costs no history", async () => {
  const t = await startAgent({ ref: MODELS.local });
  t.model.script.push(OVERFLOW, undefined, OVERFLOW);
  await expect(t.say(numbered(500, "Filler"))).rejects.toMatchObject({ code: "context-overflow" });
  await t.say("Keep this.");
  await expect(t.say(numbered(500, "Filler"))).rejects.toThrow(/Send less/);
  await expect(t.say(numbered(5000, "Filler"), { window: 32_000 })).rejects.toMatchObject({ code: "message-too-long" });
  expect(t.model.requests).toHaveLength(3);
  await t.say("Still there?");
  expect(t.last().raw).toContain("Keep this.");
});

test("a tool call in place of a summary is turned down, not run, on the same prefix", async () => {
  const t = await startAgent();
  await t.say("One.");
  t.model.script.push({ text: "Let me check first.", call: READ }, { text: "The real summary." });
  expect((await t.say("/compact")).usage.output).toBe(20);
  expect(t.news()).toContain("No tool can run now");
  await t.say("Two.");
  expect(t.last().raw).toContain("The real summary.");
  expect(t.last().raw).not.toContain("Let me check");
});

test.each([
  ["no text", { text: " " }, /no summary/],
  ["only tool calls", { call: READ }, /no summary/],
  ["a refusal", { status: 401 }, /401/],
])("with %s for a summary, the history stays", async (_, answer, message) => {
  const t = await startAgent();
  await expect(t.say("/compact")).rejects.toThrow(/no history/);
  await t.say("One.");
  t.model.respond = (request) => (asksForSummary(request) ? answer : undefined);
  await expect(t.say("/compact")).rejects.toThrow(message);
  await t.say("Two.");
  expect(addedBy(t.model.requests[0], t.last())).toHaveLength(2);
});
