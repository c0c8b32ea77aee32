import { createAnthropic } from "@ai-sdk/anthropic";
import { generateText, stepCountIs, wrapLanguageModel } from "ai";
import { expect, test } from "vitest";
import { z } from "zod";
import { proemMiddleware } from "../../src/ai-sdk.js";
import { openAgent } from "../../src/index.js";
import { startAgent } from "../support/agent.js";
import { folder, skillFile } from "../support/files.js";
import { wireText } from "../support/wire.js";
import { ANN, call } from "./support.js";

const files = { "skills/refunds/SKILL.md": skillFile("refunds", "Use when an order is late.") };
const messages = [{ role: "user", content: "Hi." }];

test("the AI SDK's loop loads a skill and saves a memory with the agent's tools", async () => {
  const t = await startAgent({ files });
  const model = wrapLanguageModel({
    model: createAnthropic({ baseURL: t.model.url, apiKey: "dummy" })("claude-sonnet-4-6"),
    middleware: proemMiddleware(t.agent),
  });
  const history = [];
  async function say(content, cart) {
    history.push({ role: "user", content });
    const [tools, proem] = [await t.agent.tools({ user: ANN }), { user: ANN, context: { cart } }];
    const options = { model, tools, messages: history, stopWhen: stepCountIs(4), providerOptions: { proem } };
    history.push(...(await generateText(options)).response.messages);
  }
  t.model.script.push(call("skill_get", { name: "refunds" }), call("memory_save", { text: "Likes rye." }));
  await say("It is late.", "2 loaves");
  expect(wireText(t.last())).toMatch(/`skill_get`[\s\S]*Porto[\s\S]*2 loaves[\s\S]*Follow these steps[\s\S]*Saved/);
  await say("Thanks.", "3 loaves");
  expect(t.news()).toMatch(/Likes rye[\s\S]*3 loaves/);
  await say("Bye.", "3 loaves");
  expect(t.news()).toBe("Bye.");
});

test("the same tools are plain JSON Schema, and prepare takes them", async () => {
  const t = await startAgent({ files });
  const tools = await t.agent.tools({ user: ANN });
  const request = { api: "anthropic-messages", model: "anthropic/claude-sonnet-4-6", user: ANN, messages };
  const { body, system } = await t.agent.prepare({ ...request, tools: Object.values(tools) });
  expect(system).toContain("<name>refunds</name>");
  expect(body.tools.at(-1)).toEqual({
    name: "skill_get",
    description: tools.skill_get.description,
    input_schema: tools.skill_get.parameters,
  });
  expect(await tools.skill_get.execute('{"name":"refunds"}')).toContain("Follow these steps.");
  expect(await tools.skill_get.execute({ name: "refunds", file: "../../MEMORY.md" })).toMatch(/^Error/);
  expect(Object.keys(await t.agent.tools({ sender: "guest", senderId: "1" }))).toEqual(["skill_get"]);
});

test("a loop of one's own is promised nothing that it does not do, unless it names a host", async () => {
  const t = await startAgent({ files });
  const PROMISES = /NO_REPLY|HEARTBEAT|MEDIA:|\[\[reply|SKILL\.md|\/reasoning/;
  const { system, notices } = await t.agent.prepare({ messages });
  expect(system).not.toMatch(PROMISES);
  expect(notices).toContainEqual(expect.objectContaining({ level: "warning", code: "skills-unloadable" }));
  expect((await t.agent.prepare({ messages, tools: ["read"] })).system).toContain("SKILL.md");
  expect((await t.agent.prepare({ messages, host: "proem" })).system).toMatch(/SKILL\.md[\s\S]*MEDIA:[\s\S]*NO_REPLY/);
});

test.each([
  ["a date", z.object({ at: z.date() })],
  ["no object", z.string()],
  ["no object, in JSON Schema", { type: "array" }],
  [
    "a Standard Schema with no JSON Schema",
    { "~standard": { version: 1, vendor: "x", validate: (value) => ({ value }) } },
  ],
])("a tool's schema with %s is refused by name", async (_, parameters) => {
  const tools = [{ name: "book", parameters, run: () => "" }];
  await expect(openAgent({ workspace: folder(), config: {}, tools })).rejects.toMatchObject({
    code: "bad-tool",
    message: expect.stringContaining("book"),
  });
});

test("a user who was not found is nobody, at every entry", async () => {
  const { agent, say } = await startAgent();
  const { session } = await say("Hi.", { user: ANN });
  const nobody = { user: undefined };
  const { messages: show, delete: remove } = agent.sessions;
  for (const call of [
    () => agent.prepare({ ...nobody, messages }),
    () => agent.tools(nobody),
    () => agent.render(nobody),
    () => agent.converse({ ...nobody, messages }),
    () => agent.withDefaults({}, nobody),
    () => show(session, nobody),
    () => remove(session, nobody),
  ])
    await expect(call()).rejects.toThrow("user is empty");
});
