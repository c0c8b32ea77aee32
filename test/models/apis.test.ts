import { describe, expect, test } from "vitest";
import { startAgent } from "../support/agent.js";
import { MODELS } from "../support/model.js";

const READ = { name: "read", input: { path: "USER.md" } };

/** The body of a first turn, which the provider must take. */
async function bodyFor(model, { thinking, ...params } = {}) {
  const t = await startAgent({ defaults: { params } });
  await t.say("One.", { model, thinking, tools: ["read"] });
  return t.model.requests[0].body;
}

/** Where the cache marks are: the index of a system block, or a message's index and role. */
const marks = ({ system, messages }) => [
  ...system.flatMap((block, index) => (block.cache_control ? index : [])),
  ...messages.flatMap(({ role, content }, index) => (content.at(-1).cache_control ? `${index} ${role}` : [])),
];

test.each(Object.values(MODELS))("%s streams, runs tools and reports its cache", async (ref) => {
  const t = await startAgent({ ref });
  const usage = { input: 1000, cached: 900 };
  t.model.script.push({ text: "Looking.", call: READ, usage }, { text: "A baker.", usage });
  const events = [];
  const result = await t.say("Who am I?", { onEvent: ({ type }) => type === "notice" || events.push(type) });
  expect(result).toMatchObject({ text: "A baker.", usage: { input: 2000, cacheRead: 1800, output: 20 } });
  expect(events).toEqual(["text", "tool-call", "tool-result", "text"]);
  expect(t.news()).toContain("Amira runs a bakery.");
});

test.each([MODELS.anthropic, MODELS.responses, MODELS.gemini])(
  "%s gets its signatures back after a restart",
  async (ref) => {
    const t = await startAgent({ ref });
    t.model.script.push({ reasoning: "Hm.", call: READ });
    await t.say("One.", { thinking: "low" });
    await t.restart();
    await t.say("Two.", { thinking: "low" });
    expect(t.last().raw).toContain('"signed-1"');
    expect(t.last().raw).not.toContain("item_reference");
  },
);

describe("Anthropic", () => {
  test("marks both halves of the system text, the end of the last request, and the end", async () => {
    const t = await startAgent({ ref: MODELS.anthropicWithSystemNotes });
    t.model.script.push({ calls: Array(25).fill(READ) });
    await t.say("One.");
    t.add("USER.md", "Amira has moved.");
    await t.say("Two.");
    await t.say("Three.");
    expect(t.model.requests.map(({ body }) => marks(body))).toEqual([
      [0, 1, "0 user"],
      [0, 1, "0 user", "2 user"],
      [0, 1, "2 user", "5 system"],
      [0, 1, "5 system", "7 user"],
    ]);
    expect(t.model.requests.map(({ raw }) => raw.split("cache_control").length - 1)).toEqual([3, 4, 4, 4]);
  });

  test("cacheRetention sets the lifetime, or takes the marks away", async () => {
    const long = await bodyFor(MODELS.anthropic, { cacheRetention: "long" });
    expect(long.system[0].cache_control).toEqual({ type: "ephemeral", ttl: "1h" });
    expect(marks(await bodyFor(MODELS.anthropic, { cacheRetention: "none" }))).toEqual([]);
  });

  test("a thinking budget leaves room for the reply", async () => {
    const body = await bodyFor("anthropic/claude-haiku-4-5", { thinking: "high", maxTokens: 1000 });
    expect(body.max_tokens - body.thinking.budget_tokens).toBe(1000);
  });
});

test.each([
  [MODELS.anthropic, { thinking: "max" }, { thinking: { type: "adaptive" }, output_config: { effort: "max" } }],
  [
    MODELS.responses,
    { thinking: "xhigh" },
    { store: false, reasoning: { effort: "xhigh" }, tools: [{ strict: false }] },
  ],
  [MODELS.responses, { cacheRetention: "long" }, { prompt_cache_retention: "24h" }],
  ["openai/gpt-5.6", { cacheRetention: "long" }, { prompt_cache_options: { ttl: "12h" } }],
  ["chat/o3", { thinking: "max" }, { reasoning_effort: "high" }],
  [MODELS.local, { thinking: "low", temperature: 0 }, { reasoning_effort: "low", temperature: 0 }],
  [MODELS.gemini, { thinking: "medium" }, { generationConfig: { thinkingConfig: { thinkingLevel: "high" } } }],
  ["google/gemini-2.5-pro", { thinking: "low" }, { generationConfig: { thinkingConfig: { thinkingBudget: 2048 } } }],
  [
    "openrouter/anthropic/claude-sonnet-5",
    {},
    {
      session_id: expect.any(String),
      messages: Array(3).fill({ content: [{ cache_control: { type: "ephemeral" } }] }),
    },
  ],
])("%s with %j", async (model, settings, expected) => {
  expect(await bodyFor(model, settings)).toMatchObject(expected);
});

test.each([
  [MODELS.chat, { thinking: "high" }, /reasoning_effort/],
  [MODELS.responses, { cacheRetention: "none" }, /prompt_cache/],
  [MODELS.local, { cacheRetention: "long" }, /prompt_cache|cache_control|session_id/],
])("%s with %j is sent nothing that it would refuse", async (model, settings, refused) => {
  expect(JSON.stringify(await bodyFor(model, settings))).not.toMatch(refused);
});

test("Gemini gets the results of parallel calls in one message", async () => {
  const t = await startAgent({ ref: MODELS.gemini });
  t.model.script.push({ calls: [READ, READ] });
  await t.say("One.");
  expect(t.last().body.contents.map(({ parts }) => parts.length)).toEqual([1, 2, 2]);
});

test("a local model gets its tool arguments back as it wrote them, and is told of broken ones", async () => {
  const t = await startAgent({ ref: MODELS.local });
  const inputs = ['{ "path":  "USER.md" }', '{"path": '];
  t.model.script.push({ calls: inputs.map((input) => ({ name: "read", input })) });
  await t.say("One.");
  const [, , call, , failure] = t.last().body.messages;
  expect(call.tool_calls.map((one) => one.function.arguments)).toEqual([inputs[0], "{}"]);
  expect(failure.content).toMatch(/JSON/);
});

test("an empty reply, and a turn stopped at the step limit, leave a history that any API takes", async () => {
  const t = await startAgent({
    ref: MODELS.local,
    tune: (config) => Object.assign(config, { tools: { maxSteps: 1 } }),
  });
  t.model.script.push({ text: "" }, { text: "Yes." }, { call: READ });
  await t.say("One.");
  expect((await t.say("Two.")).notices.map(({ code }) => code)).toContain("step-limit");
  await t.say("Three.");
  const { messages } = t.last().body;
  expect(messages.map(({ role }) => role).join(" ")).toBe(
    "system user assistant user assistant user assistant tool assistant user",
  );
  expect(messages.filter(({ content, tool_calls }) => !content && !tool_calls)).toEqual([]);
});
