import { describe, expect, test } from "vitest";
import { parseReply } from "../../src/index.js";
import { startAgent } from "../support/agent.js";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { MODELS } from "../support/model.js";
import { until } from "../support/server.js";
import { wireText } from "../support/wire.js";

const READ = { call: { name: "read", input: { path: "USER.md" } } };
const FAILING = { call: { name: "read", input: { path: "nothing.md" } } };
const GROUP = { chat: "group", group: { id: "1" } };

describe("an empty reply", () => {
  test("is asked for again once", async () => {
    const t = await startAgent();
    t.model.script.push(READ, { text: "" }, { text: "A bakery." });
    expect((await t.say("What do I run?")).reply.text).toBe("A bakery.");
    expect(t.news()).toMatch(/was empty/);
  });

  test("is an error the second time, with exit code 1", async () => {
    const t = await startAgent();
    t.model.script.push(READ, { text: " " }, { text: "<think>Hm.</think>" });
    const config = put(`${folder()}/proem.json`, t.config);
    const { code, stderr } = await proem(["run", "--config", config, "--workspace", t.workspace, "-m", "Hello."]);
    expect([code, t.model.requests.length]).toEqual([1, 3]);
    expect(stderr).toMatch(/empty reply/);
  });

  test("is silence with a warning in a group, and plain silence where the text is not delivered", async () => {
    const t = await startAgent({ deliver() {} });
    t.model.respond = () => ({ text: "" });
    const warnings = async (facts) => (await t.say("Hello.", facts)).notices.filter(({ level }) => level !== "info");
    expect(await warnings(GROUP)).toMatchObject([{ code: "empty-reply" }]);
    expect(await warnings({ delivery: "message-tool" })).toEqual([]);
    expect(t.model.requests).toHaveLength(2);
  });
});

test.each([
  [{ text: "HEARTBEAT_OK" }],
  [{ text: "NO_REPLY" }],
  [{ text: "<think>Let me see.</think>" }],
  [{ text: "I'm sorry, but I can't help with that." }],
  ...["I apologize, no.", "As an AI, I have no memory.", "I won't do that.", "OK", "Sure!", "...", "Summary:"].map(
    (text) => [{ text }],
  ),
  [{ text: "The user wants", finish: "content_filter" }],
  [{ text: "The user wants", finish: "length" }],
])("%j is no summary, and the history stays", async (answer) => {
  const t = await startAgent({ ref: MODELS.local });
  await t.say("The code word is quince.");
  t.model.respond = () => answer;
  await expect(t.say("/compact")).rejects.toMatchObject({ code: "no-summary" });
  t.model.respond = () => undefined;
  await t.say("Go on.");
  expect(t.last().raw).toContain("quince");
});

describe("a call that keeps failing", () => {
  test("is pointed out, and then ends the turn with its cause", async () => {
    const t = await startAgent();
    t.model.respond = () => ({ calls: [FAILING.call, READ.call] });
    await expect(t.say("Read it.")).rejects.toThrow(/repeating a call of read .*nothing.md does not exist/);
    expect(t.model.requests.length).toBeLessThan(10);
    expect(wireText(t.last())).toContain("Do not repeat it.");
    t.model.respond = () => undefined;
    expect((await t.say("Never mind.")).reply.text).toMatch(/^Reply/);
  });

  test("may be tried again after other work", async () => {
    const t = await startAgent();
    const write = (n) => ({ call: { name: "write", input: { path: "try.txt", content: `${n}` } } });
    t.model.script.push(...Array.from({ length: 8 }, (_, n) => [FAILING, write(n)]).flat());
    await t.say("Mend it.");
    expect(t.last().raw).not.toContain("Do not repeat it.");
  });
});

test.each([
  ["a command that fails", () => ({ name: "exec", input: { command: "exit 3" } })],
  ["a read that varies", (limit) => ({ name: "read", input: { path: "none.md", limit } })],
])("%s is not repeated for long", async (_, call) => {
  const t = await startAgent({ approve: () => true });
  t.model.respond = () => ({ call: call(t.model.requests.length + 1) });
  await expect(t.say("Go.")).rejects.toMatchObject({ code: "tool-loop" });
  expect(t.model.requests.length).toBeLessThan(10);
});

test.each([
  ["the step limit", READ, /stopped after 8 requests/],
  ["a failing call", FAILING, /kept repeating/],
  ["empty replies", { text: "" }, /empty reply/],
])("a heartbeat that ends in %s reaches the host", async (_, answer, message) => {
  const heard = [];
  const t = await startAgent({
    defaults: { heartbeat: { every: "1s" } },
    tune: (config) => Object.assign(config, { tools: { maxSteps: 8 } }),
    onBackground: (outcome) => void heard.push(outcome),
  });
  t.model.respond = () => answer;
  await t.agent.startScheduler();
  await until(() => heard.length);
  await t.agent.close();
  expect(heard[0]).toMatchObject({ trigger: "heartbeat", error: expect.stringMatching(message) });
});

test.each([
  "Media: 12.50",
  "MEDIA: 12.50",
  "Media: www.example.com",
  "The flag to set is NO_REPLY",
  "The flag to set is:\nNO_REPLY",
  "Send a token, e.g. NO_REPLY",
  "MEDIA: coverage was in nytimes.com",
  "The token to send is HEARTBEAT_OK",
  "HEARTBEAT_OK means that all is well.",
  "Wrap it in <think> and </think>.",
])("%j stays as it is", (text) => {
  expect(parseReply(text)).toMatchObject({ text, media: [] });
});

describe("a leading <think> block", () => {
  const RAW = "\n<think>The owner's PIN is secret.</think>\n\nI cannot say.";

  test.each([1, 3, 100])("is reasoning, when streamed in pieces of %i", async (size) => {
    const t = await startAgent({ ref: MODELS.local });
    for (const reasoning of ["off", "stream"]) {
      const seen = { text: "", reasoning: "" };
      const onEvent = (event) => {
        if (event.type in seen) seen[event.type] += event.text;
      };
      t.model.script.push({ text: RAW, pieces: size });
      const { text, reply } = await t.say("Hello.", { ...GROUP, reasoning, onEvent });
      expect([text, reply.text, seen.text]).toEqual(Array(3).fill("I cannot say."));
      expect(seen.reasoning).toBe(reasoning === "off" ? "" : "The owner's PIN is secret.");
    }
  });

  test("that follows a directive is not streamed either", async () => {
    const t = await startAgent({ ref: MODELS.local });
    let streamed = "";
    t.model.script.push({ text: `[[reply_to_current]]${RAW}`, pieces: 2 });
    const { reply } = await t.say("Hello.", {
      onEvent: ({ type, text }) => {
        if (type === "text") streamed += text;
      },
    });
    expect(reply).toMatchObject({ text: "I cannot say.", replyTo: "current" });
    expect(streamed).not.toContain("PIN");
  });

  test("that is never closed is not delivered either", () => {
    expect(parseReply("<thinking>The owner's PIN is").silent).toBe(true);
  });
});
