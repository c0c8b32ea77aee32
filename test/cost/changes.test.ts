import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { numbered } from "../support/agent.js";
import { MODELS } from "../support/model.js";
import { hit, startClocked } from "./support.js";

const [OPUS, GPT] = [MODELS.anthropicWithSystemNotes, "openai/gpt-6-sol"];
const WRITE = { call: { name: "write", input: { path: "note.txt", content: "Rye." } } };
const wrote = (t) => existsSync(join(t.workspace, "note.txt"));

describe.each([...Object.values(MODELS), GPT])("%s", (ref) => {
  test("fewer tools, or the same in another order, keep the prefix", async () => {
    const t = await startClocked({ ref });
    await t.say("One.", { tools: ["read", "write"] });
    expect((await t.say("Two.", { tools: ["write", "read"] })).ledger).toEqual({ kind: "keep" });

    t.model.script.push(WRITE);
    expect((await t.say("Three.", { tools: ["read"] })).ledger).toEqual({ kind: "append" });
    expect(t.model.requests[2].raw).toContain("Do not call them: write.");
    // The model still has the tool's definition, and calling it anyway does nothing.
    expect(wrote(t)).toBe(false);

    t.model.script.push(WRITE);
    expect((await t.say("Four.", { tools: ["read", "write"] })).ledger).toEqual({ kind: "append" });
    expect(wrote(t)).toBe(true);
    expect(Math.min(...t.model.requests.slice(1).map(hit))).toBeGreaterThan(0.9);
  });
});

test.each([
  [OPUS, /"type":"tool_addition".*"name":"write"/],
  [GPT, /"type":"additional_tools".*"name":"write"/],
])("%s takes a new tool in mid-conversation", async (ref, form) => {
  const t = await startClocked({ ref });
  await t.say("One.", { tools: ["read"] });
  const { body } = await t.agent.renderRequest({ session: "main", message: "Two.", tools: ["read", "write"] });
  t.model.script.push(WRITE);
  expect((await t.say("Two.", { tools: ["read", "write"] })).ledger).toEqual({ kind: "append" });
  const [first, second] = t.model.requests;
  expect(second.raw).toBe(body);
  expect(second.raw).toMatch(form);
  expect(second.usage.cached).toBe(first.usage.input);
  expect(wrote(t)).toBe(true);
  await t.say("Three.", { tools: ["read"] });
  expect(hit(t.last())).toBeGreaterThan(0.9);
});

test.each([
  [OPUS, /"role":"system".*"output_config":\{"effort":"high"\}/],
  [GPT, /"type":"configuration_update","reasoning":\{"effort":"high"\}/],
])("%s takes /think in mid-conversation", async (ref, form) => {
  const t = await startClocked({ ref, defaults: { thinkingDefault: "low" } });
  t.model.respond = () => ({ reasoning: "Hm.", text: "Yes." });
  await t.say("One.");
  await t.say("/think high");
  expect((await t.say("Two.")).ledger).toEqual({ kind: "append" });
  expect(t.last().raw).toMatch(form);
  await t.say("/think low");
  await t.say("Three.");
  expect(Math.min(...t.model.requests.slice(1).map(hit))).toBeGreaterThan(0.95);
});

test.each([MODELS.anthropic, MODELS.responses])("%s records that /think costs its cache", async (ref) => {
  const t = await startClocked({ ref });
  await t.say("One.");
  await t.say("/think high");
  expect((await t.say("Two.")).ledger).toEqual({ kind: "rebase", reason: "effort" });
  expect((await t.agent.explain()).turns[1].miss).toContain("the thinking level changed");
});

test("updates are folded in when that is cheaper, which a long history puts off", async () => {
  const rebasesAfter = async (opening) => {
    const t = await startClocked();
    await t.say(opening);
    const rebases = [];
    for (let turn = 0; turn < 200; turn++) {
      const { ledger } = await t.say("Go on.", { extraContext: numbered(14, `Order${turn}`) });
      if (ledger.kind === "rebase") rebases.push(ledger.reason);
    }
    return rebases;
  };
  const [short, long] = [await rebasesAfter("Hello."), await rebasesAfter(numbered(4000, "Line"))];
  expect(new Set([...short, ...long])).toEqual(new Set(["outweighed"]));
  expect(long.length).toBeLessThan(short.length / 2);
}, 60_000);

test("a regeneration keeps the prefix in a session that once had a deletion", async () => {
  const t = await startClocked({ files: { "MEMORY.md": "- Ann is in hospital this week.\n- Rye is late.\n" } });
  const messages = [];
  async function say(content) {
    messages.push({ role: "user", content });
    const { text, ledger } = await t.agent.converse({ session: "main", messages });
    messages.push({ role: "assistant", content: text });
    return ledger.kind;
  }
  await say("One.");
  t.write("MEMORY.md", "- Rye is late.\n");
  expect(await say("Two.")).toBe("rebase");
  await say("Three.");
  messages.splice(-2);
  expect(await say("Three.")).toBe("keep");
});
