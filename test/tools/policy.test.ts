import { encode } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { skillFile } from "../support/files.js";
import { MODELS } from "../support/model.js";
import { addedBy } from "../support/wire.js";
import { lastWords, startAgent, toolsOf } from "./support.js";

const WEATHER = {
  name: "weather",
  description: "The weather in a city.",
  parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
  run: ({ city }) => {
    if (city === "Atlantis") throw new Error("No such city.");
    return { city, sky: "clear".repeat(city === "Big" ? 100_000 : 1) };
  },
};

test.each([
  [{ profile: "minimal" }, {}, "session_status"],
  [{ profile: "minimal", alsoAllow: ["group:memory"] }, {}, "session_status memory_search memory_get"],
  [{ profile: "messaging" }, {}, "sessions_list session_status"],
  [{ profile: "coding", deny: ["group:sessions", "Memory_*", "group:runtime"] }, {}, "read write edit cron"],
  [{ allow: ["BASH", "group:fs"], deny: ["write"] }, {}, "read edit exec"],
  [{ allow: ["group:fs"] }, { allow: ["read", "exec"] }, "read"],
  [{ deny: ["*"] }, { alsoAllow: ["exec"] }, ""],
  [{ byProvider: { anthropic: { allow: ["automations"] }, openai: { deny: ["*"] } } }, {}, "cron"],
])("the policy %j with the agent's %j offers: %s", async (tools, own, offered) => {
  const { agent } = await startAgent({ config: { tools }, defaults: { tools: own } });
  expect((await agent.render()).tools.join(" ")).toBe(offered);
});

test("policy is checked at each call, even if it changes in the middle of a turn", async () => {
  const { agent, model, configure } = await startAgent();
  model.script.push(() => {
    configure({ tools: { deny: ["write"] } });
    return { call: { name: "write", input: { path: "a", content: "" } } };
  });
  await agent.run({ message: "Write." });
  expect(lastWords(model.requests[1])).toContain("write is refused: the tool policy does not allow it");
  expect(addedBy(...model.requests)).toBeDefined();
});

test.each([
  { sender: "guest", senderId: "7" },
  { chat: "group", group: { id: "1" } },
])("%j gets no command, write, memory, config or host tool, even by name", async (facts) => {
  const { call, model } = await startAgent({ tools: [WEATHER] });
  expect(await call("exec", { command: "true" }, facts)).toMatch(/no tool "exec"/);
  expect(toolsOf(model.requests[0])).toEqual(["read", "session_status"]);
  expect(await call("write", { path: "a", content: "" }, { ...facts, tools: ["read", "write"] })).toMatch(
    /no tool "write"/,
  );
  expect(await call("session_status", { model: MODELS.chat }, facts)).toMatch(/Only the owner/);
});

test("a host adds and replaces tools, which are checked and bounded like the rest", async () => {
  const exec = { ...WEATHER, name: "exec", run: () => "the host's own" };
  const { calls, call } = await startAgent({
    tools: [WEATHER, exec],
    defaults: { audiences: { group: { tools: ["weather"] } }, contextLimits: { toolResultMaxChars: 300 } },
  });
  const results = await calls([
    ["exec", { city: "Oslo" }],
    ["weather", {}],
    ["weather", { city: "Atlantis" }],
    ["weather", { city: "Big" }],
  ]);
  expect(results).toEqual([
    "the host's own",
    expect.stringMatching(/^Error.*city/),
    "Error: No such city.",
    expect.stringMatching(/^.{150,250}\n\[Cut:.*\]$/),
  ]);
  expect(await call("weather", { city: "Oslo" }, { chat: "group", group: { id: "1" } })).toBe(
    '{"city":"Oslo","sky":"clear"}',
  );
});

test("session_status shows the user's time, and sets and clears the model", async () => {
  const { agent, model, call, configure } = await startAgent({
    defaults: { userTimezone: "Asia/Tokyo", timeFormat: "12" },
  });
  expect(await call("session_status", {})).toMatch(/^Time: \w+day, [\d-]{10} \d\d?:\d\d [AP]M \(Asia\/Tokyo\)\n/);
  configure({}, { userTimezone: "UTC", timeFormat: "24" });
  expect(await call("session_status", {})).toMatch(/ \d\d:\d\d \(UTC\)/);
  expect(await call("session_status", { model: "nowhere/model" })).toMatch(/^Error/);
  await call("session_status", { model: MODELS.anthropicWithSystemNotes });
  model.script.push({ call: { name: "session_status", input: { model: "default" } } });
  await agent.run({ message: "Switch back." });
  await agent.run({ message: "And now?" });
  expect(model.requests.slice(-4).map(({ body }) => `anthropic/${body.model}`)).toEqual([
    MODELS.anthropic,
    MODELS.anthropicWithSystemNotes,
    MODELS.anthropicWithSystemNotes,
    MODELS.anthropic,
  ]);
});

test("update_plan is behind its flag, and allows one step in progress", async () => {
  const { call, configure } = await startAgent();
  const plan = (...states) => ({ plan: states.map((status) => ({ step: "Do it", status })) });
  expect(await call("update_plan", plan("pending"))).toMatch(/no tool/);
  configure({ tools: { experimental: { planTool: true } } });
  expect(await call("update_plan", plan("completed", "in_progress"))).toMatch(/1 of 2/);
  expect(await call("update_plan", plan("in_progress", "in_progress"))).toMatch(/At most one/);
});

test("message goes to the host, and from a group only to that group", async () => {
  const sent = [];
  const { call, calls } = await startAgent({
    files: { "MEMORY.md": "private" },
    deliver: (message) => void sent.push(message),
  });
  await call("message", { action: "send", message: "Hi", to: "+1555" }, { channel: "signal" });
  for (const name of ["threadId", "accountId"]) {
    expect(await call("message", { message: "Hi", [name]: "7" })).toContain(`${name} is not available`);
  }
  const inputs = [
    { message: "Hi", target: "+1555" },
    { media: "MEMORY.md" },
    { message: "Hi", dryRun: true },
    { message: "All" },
  ];
  const results = await calls(
    inputs.map((input) => ["message", input]),
    { chat: "group", group: { id: "1" }, channel: "discord" },
  );
  expect(results).toEqual([/only to this chat/, /private/, /dryRun/, /^Sent/].map((one) => expect.stringMatching(one)));
  expect(sent).toMatchObject([
    { session: "main", message: "Hi", channel: "signal", target: "+1555" },
    { message: "All", channel: "discord" },
  ]);
});

test("skill_search finds a skill that the list leaves out", async () => {
  const files = {
    "skills/a/SKILL.md": skillFile("a", "Bakes bread."),
    "skills/z/SKILL.md": skillFile("z", "Tunes pianos."),
  };
  const { call } = await startAgent({ files, config: { skills: { limits: { maxSkillsInPrompt: 1 } } } });
  expect(await call("skill_search", { query: "piano" })).toMatch(/<name>z<\/name>.*skills\/z\/SKILL.md/);
});

test.each([
  [{}, 3000],
  [{ mode: "minimal", tools: ["read", "write", "edit", "exec"] }, 900],
])("Proem's own text and tools for %j stay within %i tokens", async (facts, ceiling) => {
  const { agent, model } = await startAgent({
    defaults: { userTimezone: "Europe/Berlin" },
    files: { "skills/a/SKILL.md": skillFile("a", "Bakes.") },
  });
  await agent.run({ ...facts, message: "Hi." });
  const { system, tools } = model.requests[0].body;
  expect(tools).toHaveLength(facts.tools?.length ?? 13);
  expect(encode(system.map(({ text }) => text).join("\n") + JSON.stringify(tools)).length).toBeLessThanOrEqual(ceiling);
});

test("the status card gives no context size that a compaction has made void", async () => {
  const { agent } = await startAgent();
  const card = async () => (await agent.run({ message: "/status" })).text;
  await agent.run({ message: "Hello." });
  expect(await card()).toMatch(/Context: [1-9]/);
  await agent.run({ message: "/compact" });
  expect(await card()).not.toContain("Context:");
});

test("a session that is named like a group's gets no private file for want of a chat", async () => {
  const { agent, model } = await startAgent({ files: { "MEMORY.md": "PRIVATE-MARK" } });
  const turn = { session: "agent:main:discord:channel:812", message: "Hello." };
  await expect(agent.run(turn)).rejects.toThrow(/chat is not given/);
  await agent.run({ ...turn, chat: "group" });
  expect((await agent.render({ session: turn.session })).text).toContain("This is a group chat");
  expect((await agent.explain({ session: turn.session })).turns).toHaveLength(1);
  await agent.run({ ...turn, message: "Again." });
  expect(model.requests.map(({ raw }) => raw.includes("PRIVATE-MARK"))).toEqual([false, false]);
  expect(model.requests[1].raw).toContain("Hello.");
});
