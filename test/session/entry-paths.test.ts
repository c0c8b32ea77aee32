import { existsSync, readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { setClock, startAgent } from "../support/agent.js";
import { MODELS } from "../support/model.js";
import { wireText } from "../support/wire.js";

const GROUP = { channel: "discord", chat: "group", group: { id: "g1", name: "Bakers" } };

describe("a session never widens", () => {
  const messages = [{ role: "user", content: "Hello." }];
  test.each([
    ["a turn", (agent, facts) => agent.run({ ...facts, message: "Hello." })],
    ["a heartbeat", (agent, facts) => agent.run({ ...facts, trigger: "heartbeat" })],
    ["a cron turn", (agent, facts) => agent.run({ ...facts, trigger: "cron", message: "Report." })],
    ["/new", (agent, facts) => agent.run({ ...facts, message: "/new" })],
    ["/compact", (agent, facts) => agent.run({ ...facts, message: "/compact" })],
    ["render", (agent, facts) => agent.render(facts)],
    ["a preview", (agent, facts) => agent.renderRequest(facts)],
  ])("by %s", async (_, enter) => {
    const t = await startAgent();
    await t.say("A secret.");
    const log = readFileSync(t.log(), "utf8");
    for (const facts of [GROUP, { sender: "guest", senderId: "7" }])
      await expect(enter(t.agent, { ...facts, session: "main" })).rejects.toMatchObject({ code: "wider-audience" });
    expect(t.model.requests).toHaveLength(1);
    expect(readFileSync(t.log(), "utf8")).toBe(log);
  });

  test("by prepare, even with another history", async () => {
    const { agent } = await startAgent();
    await agent.prepare({ session: "app", messages: [{ role: "user", content: "A secret." }] });
    await expect(agent.prepare({ session: "app", messages, ...GROUP })).rejects.toMatchObject({
      code: "wider-audience",
    });
  });

  test("by default, since each audience has its own", async () => {
    const t = await startAgent();
    await t.say("A secret.");
    for (const facts of [GROUP, { sender: "guest", senderId: "7" }]) {
      await t.say("Hello.", facts);
      expect(t.last().raw).not.toMatch(/A secret|Fact number|runs a bakery/);
    }
  });
});

describe("heartbeats", () => {
  test.each(["", "# Tasks\n\n<!-- nothing yet -->\n"])("with %j in HEARTBEAT.md, no model is called", async (text) => {
    const t = await startAgent({ files: { "HEARTBEAT.md": text } });
    expect((await t.agent.run({ trigger: "heartbeat" })).skipped).toMatch(/no task/);
    expect(t.model.requests).toEqual([]);
  });

  test("one keeps to its group's audience, even after a command from the owner's terminal", async () => {
    const t = await startAgent();
    const { session } = await t.say("Hello.", { ...GROUP, sender: "guest" });
    await t.say("/reasoning on", { session });
    await t.agent.run({ session, trigger: "heartbeat" });
    expect(t.last().raw).not.toContain("Fact number");
    expect(t.news()).not.toMatch(/owner|Group Chat/);
    await t.say("Still here.", GROUP);
  });

  test("one with its own model leaves the session's choice and facts alone", async () => {
    const t = await startAgent();
    await t.say("Hello.", { channel: "telegram" });
    await t.say(`/model ${MODELS.chat}`, { channel: "telegram" });
    await t.agent.run({ trigger: "heartbeat", model: MODELS.local, light: true });
    expect(t.last().body.model).toBe("qwen");
    await t.agent.run({ trigger: "heartbeat" });
    expect(t.last().body.model).toBe("gpt-4.1");
    expect(wireText(t.last())).toMatch(/Fact number[\s\S]*telegram/);
  });
});

test("a cron turn has a session and files of its own, and takes no facts from the run before", async () => {
  const t = await startAgent();
  expect((await t.say("Report.", { trigger: "cron", extraContext: "Only today." })).session).toBe("cron");
  expect(t.last().raw).not.toContain("Fact number");
  await t.say("Report.", { trigger: "cron" });
  expect(t.news()).toMatch(/no longer applies/);
  await t.say("Hello.");
  await t.say("Report.", { trigger: "cron", session: "main" });
  expect(t.news()).toBe("Report.");
});

describe("commands", () => {
  const notes = {
    "memory/2027-03-01.md": "Oven fixed.\n",
    "memory/2027-02-28.md": "Rye came.\n",
    "memory/2027-02-01.md": "Old.",
  };

  test.each(["/new", "/reset"])("a bare %s puts recent notes before the first turn, once", async (command) => {
    setClock("2027-03-01T09:00:00Z");
    const t = await startAgent({ files: notes });
    await t.say("Forget this.");
    expect((await t.say(command)).ledger).toEqual({ kind: "rebase", reason: "reset" });
    expect(t.last().body.messages).toHaveLength(1);
    expect(t.last().body.messages[0].content[0].text).toMatch(/Oven fixed[\s\S]*Rye came[\s\S]*Today is/);
    expect(t.last().raw).not.toMatch(/Forget this|Old\./);
    await t.say("Next.");
    expect(t.news()).toBe("Next.");
  });

  test("/new with text, or outside the owner's audience, brings no notes", async () => {
    setClock("2027-03-01T09:00:00Z");
    const t = await startAgent({ files: notes });
    await t.say("/new What is on?");
    await t.say("/new", { sender: "guest", senderId: "7" });
    await t.say("/new", { ...GROUP, sender: "owner" });
    expect(t.model.requests.map(({ raw }) => raw.includes("Oven fixed"))).toEqual([false, false, false]);
    expect(t.model.requests[0].raw).toContain("What is on?");
  });

  test("a guest may restart only a chat of their own", async () => {
    const t = await startAgent();
    expect((await t.say("/new", { ...GROUP, sender: "guest" })).text).toMatch(/Only the owner/);
    expect((await t.say(`/model ${MODELS.chat}`, { sender: "guest", senderId: "7" })).text).toMatch(/Only the owner/);
    expect(t.model.requests).toEqual([]);
  });

  test("/model stands until the caller asks for something new", async () => {
    const t = await startAgent();
    const used = async (facts) => (await t.say("Hello.", facts)) && t.last().body.model;
    const option = { model: MODELS.local };
    await t.say(`/model ${MODELS.chat}`, option);
    expect([await used(option), await used({})]).toEqual(["gpt-4.1", "gpt-4.1"]);
    expect([await used({ model: MODELS.responses }), await used({})]).toEqual(["gpt-5.5", "claude-sonnet-4-6"]);
    await expect(t.say("/model nowhere/x")).rejects.toThrow(/No provider/);
    expect(await used({})).toBe("claude-sonnet-4-6");
  });

  test("with no model in the config, a session goes on with its last, even after /new", async () => {
    const t = await startAgent({ tune: (config) => delete config.agents });
    await t.say("Hello.", { model: MODELS.local });
    await t.say("/new");
    expect(t.last().body.model).toBe("qwen");
  });

  test("/think and /reasoning set the level, and show the reasoning", async () => {
    const t = await startAgent();
    const thoughts = [];
    const onEvent = ({ type, text }) => type === "reasoning" && thoughts.push(text);
    await expect(t.say("/think harder")).rejects.toThrow(/Choose from/);
    await t.say("/think high");
    t.model.script.push({ reasoning: "Hidden.", text: "One." }, { reasoning: "Shown.", text: "Two." });
    await t.say("Hello.", { onEvent });
    expect(t.last().body.output_config.effort).toBe("high");
    await t.say("/reasoning");
    await t.say("Hello.", { onEvent });
    expect(thoughts).toEqual(["Shown."]);
  });

  test("a path or an unknown command is plain text", async () => {
    const t = await startAgent();
    for (const message of ["/etc/hosts is odd", "/newer things"]) {
      await t.say(message);
      expect(t.last().raw).toContain(message);
    }
  });
});

test.each(Object.values(MODELS))("a preview is the body that %s then gets, and stores nothing", async (ref) => {
  const t = await startAgent({ ref });
  const family = { anthropic: "anthropic", google: "gemini" }[ref.split("/")[0]] ?? "openai";
  const first = await t.agent.renderRequest({ message: "One.", api: family, thinking: "low" });
  expect(existsSync(t.state) && readdirSync(t.state)).toEqual([]);
  await t.say("One.", { thinking: "low" });
  expect(first.body).toBe(t.last().raw);

  t.add("USER.md", "Amira has moved.");
  const log = readFileSync(t.log(), "utf8");
  const second = await t.agent.renderRequest({ message: "Two.", session: "main" });
  expect(readFileSync(t.log(), "utf8")).toBe(log);
  await t.say("Two.");
  expect(second.body).toBe(t.last().raw);
});
