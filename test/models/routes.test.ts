import { existsSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { numbered, startAgent } from "../support/agent.js";
import { MODELS } from "../support/model.js";

const READ = { name: "read", input: { path: "USER.md" } };
const LONG = { "AGENTS.md": numbered(400, "Rule") };
const ROUTES = [
  ...Object.values(MODELS),
  "anthropic/claude-opus-5-6",
  "openai/gpt-6-sol",
  "deepseek/deepseek-v4-pro",
  "moonshot/kimi-k3",
  "mistral/mistral-small-latest",
  "groq/openai/gpt-oss-120b",
  "openrouter/google/gemini-3.1-pro-preview",
  "openrouter/~anthropic/claude-sonnet-latest",
  "litellm/claude-sonnet-4-6",
  "ollama/qwen3",
];

test.each(ROUTES)("%s takes every request through calls, edits, rebases and a summary", async (ref) => {
  const t = await startAgent({ ref, defaults: { thinkingDefault: "high" } });
  t.model.script.push({ reasoning: "I will look.", calls: [READ, READ] }, { call: READ }, { text: "A baker." });
  await t.say("Who am I?");
  t.add("USER.md", "Amira has moved.");
  await t.say("And now?");
  expect(t.added()).toBeDefined();
  await t.say("/refresh");
  // A deletion between two steps rebases in mid-turn.
  t.model.script.push(() => t.write("USER.md", "# User\n") && { reasoning: "Once more.", call: READ });
  expect((await t.say("Again.")).ledger).toEqual({ kind: "rebase", reason: "deleted" });
  await t.say("/compact");
  expect((await t.say("Bye.")).text).toMatch(/^Reply/);
  expect(t.model.refused).toEqual([]);
});

test("a session can move between any models, whatever ids they gave their calls", async () => {
  const turn = fc.record({
    model: fc.constantFrom(...ROUTES),
    id: fc.constantFrom(undefined, "sameId123"),
    thinks: fc.boolean(),
  });
  const play = async (turns) => {
    const t = await startAgent({ defaults: { thinkingDefault: "low" } });
    for (const { model, id, thinks } of turns) {
      t.model.script.push({ reasoning: thinks ? "Hm." : undefined, call: { ...READ, id } });
      await t.say("Look.", { model });
    }
    expect(t.model.refused).toEqual([]);
  };
  await fc.assert(fc.asyncProperty(fc.array(turn, { minLength: 4, maxLength: 6 }), play), {
    seed: 14,
    numRuns: 25,
    endOnFailure: true,
  });
});

test("DeepSeek keeps its reasoning through a rebase", async () => {
  const t = await startAgent({ ref: "deepseek/deepseek-v4-pro" });
  t.model.script.push({ reasoning: "I will look.", call: READ }, { text: "A baker." });
  for (const message of ["Who am I?", "/refresh", "And now?"]) await t.say(message);
  const replies = t.last().body.messages.filter(({ role }) => role === "assistant");
  expect(replies.map((reply) => reply.reasoning_content)).toEqual(["I will look.", ""]);
});

describe("OpenRouter", () => {
  test("gets its reasoning_details back whole", async () => {
    const t = await startAgent({ ref: "openrouter/google/gemini-3.1-pro-preview" });
    t.model.script.push({ reasoning: "I will look at the file.", call: READ });
    await t.say("Who am I?");
    const { reasoning_details } = t.last().body.messages.find(({ role }) => role === "assistant");
    expect(reasoning_details).toMatchObject([{ text: "I will look at the file." }, { type: "reasoning.encrypted" }]);
  });

  test("passes on the upstream's own error", async () => {
    const t = await startAgent({ ref: "openrouter/x-ai/grok-4.7" });
    const error = { code: 400, message: "Provider returned error", metadata: { raw: "The tool schema is too deep" } };
    t.model.script.push({ status: 400, body: { error } });
    await expect(t.say("Hi.")).rejects.toThrow(/The tool schema is too deep/);
  });
});

test.each([
  "litellm/claude-sonnet-4-6",
  "openrouter/~anthropic/claude-sonnet-latest",
  "openai/gpt-5.6-sol",
  "deepseek/deepseek-flash",
  "moonshot/kimi-k3",
])("%s reads its cache, after a call and after a note", async (ref) => {
  const t = await startAgent({ ref, files: LONG });
  t.model.script.push({ call: READ });
  await t.say("One.");
  t.add("USER.md", "Amira has moved.");
  const { usage } = await t.say("Two.");
  expect(usage.cacheRead).toBe(t.last().usage.cached);
  for (const { usage } of t.model.requests.slice(1)) expect(usage.cached / usage.input).toBeGreaterThan(0.9);
});

describe("GPT-5.6", () => {
  const ref = "openai/gpt-5.6-sol";

  test("shares the stable half between sessions whose dynamic halves differ", async () => {
    const t = await startAgent({ ref, files: LONG });
    await t.say("One.", { session: "a", extraContext: "The shop is in Porto." });
    const { usage } = await t.say("One.", { session: "b", extraContext: "The shop is in Leeds." });
    expect(usage.cacheRead / usage.input).toBeGreaterThan(0.8);
  });

  test("is charged for no write where caching is off", async () => {
    const t = await startAgent({ ref, files: LONG, defaults: { params: { cacheRetention: "none" } } });
    expect((await t.say("One.")).usage.cacheWrite).toBe(0);
  });

  test("goes to Responses where Chat Completions was asked for", async () => {
    const t = await startAgent({ ref: "chat/gpt-5.6-sol" });
    await t.say("One.");
    expect(t.last().url).toBe("/v1/responses");
  });
});

test("GPT-4o is not asked for a long life that it lacks", async () => {
  const t = await startAgent({ ref: "openai/gpt-4o", defaults: { params: { cacheRetention: "long" } } });
  await t.say("One.");
  expect(Object.keys(t.last().body).filter((key) => key.includes("cache"))).toEqual(["prompt_cache_key"]);
});

describe("a refusal by Claude", () => {
  const REFUSAL = {
    text: "I will write it.",
    call: { name: "write", input: { path: "x.md", content: "x" } },
    finish: "refusal",
  };

  test("runs nothing, stores nothing, and shows the cause", async () => {
    const t = await startAgent();
    t.model.script.push(REFUSAL);
    await expect(t.say("Write the bad thing.")).rejects.toThrow(/declined to go on \(refusal\)/);
    expect(existsSync(join(t.workspace, "x.md"))).toBe(false);
    await t.say("Hello.");
    expect(t.last().raw).not.toMatch(/bad thing|I will write/);
  });

  test("goes to a fallback", async () => {
    const t = await startAgent({ ref: { primary: MODELS.anthropic, fallbacks: [MODELS.responses] } });
    t.model.script.push(REFUSAL, { text: "Here." });
    expect(await t.say("Write it.")).toMatchObject({ text: "Here.", notices: [{ code: "model-fallback" }] });
  });
});

test("a fallback goes on from the stored result of a tool", async () => {
  const t = await startAgent({ ref: { primary: MODELS.anthropic, fallbacks: ["mistral/mistral-large-latest"] } });
  const limited = { status: 429, error: "Slow down", headers: { "retry-after": "3600" } };
  t.model.script.push({ call: READ }, limited, { text: "A baker." });
  const events = [];
  expect((await t.say("Who am I?", { onEvent: ({ type }) => events.push(type) })).text).toBe("A baker.");
  expect(events.filter((type) => type === "tool-call")).toHaveLength(1);
  expect(t.last().body.messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "tool"]);
});

test.each([
  [400, "Invalid request: Your request exceeded model token limit: 262144"],
  [400, "Input is too long for requested model."],
  [400, "litellm.ContextWindowExceededError: Context Window exceeded for given call"],
  [400, "The input (9000 tokens) is longer than the model's context length (8192 tokens)."],
  [400, "Prompt contains 9000 tokens, too large for model with 8192 maximum context length"],
  [400, "This model's maximum prompt length is 8192 but the request contains 9000 tokens."],
  [413, ""],
])("%i %j is an overflow, and the turn goes on after a summary", async (status, error) => {
  const t = await startAgent({ ref: MODELS.local });
  await t.say("One.");
  t.model.script.push(error ? { status, error } : { status, body: "" });
  expect((await t.say("Two.")).ledger).toEqual({ kind: "rebase", reason: "compaction" });
});

describe("Gemini", () => {
  test("is given the wait that it asks for in the body", async () => {
    const t = await startAgent({ ref: MODELS.gemini });
    const details = [{ "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: "0.02s" }];
    t.model.script.push({
      status: 429,
      body: { error: { code: 429, status: "RESOURCE_EXHAUSTED", message: "Quota", details } },
    });
    const waits = [];
    await t.say("One.", { onEvent: (event) => event.type === "retry" && waits.push(event.waitMs) });
    expect(waits).toEqual([20]);
  });

  test("that ends with a failure gives an error", async () => {
    const t = await startAgent({ ref: MODELS.gemini });
    t.model.script.push({ finish: "MISSING_THOUGHT_SIGNATURE" });
    await expect(t.say("One.")).rejects.toThrow(/ended with MISSING_THOUGHT_SIGNATURE/);
    expect(t.model.requests).toHaveLength(1);
  });
});

describe("Ollama", () => {
  const withWindow = (api) => (config) =>
    Object.assign(config.models.providers.ollama, api, { models: [{ id: "qwen3", contextWindow: 32_768 }] });
  const files = { ...LONG, "SOUL.md": numbered(400, "Habit") };

  test("is told the window", async () => {
    const t = await startAgent({ ref: "ollama/qwen3", files, tune: withWindow({}) });
    const { usage, notices } = await t.say("One.");
    expect([t.last().url, t.last().body.options.num_ctx, notices]).toEqual(["/ollama/api/chat", 32_768, []]);
    expect(usage.input).toBeGreaterThan(8000);
  });

  test("on its other API, a count far below what was sent is a warning", async () => {
    const t = await startAgent({ ref: "ollama/qwen3", files });
    withWindow({ api: "openai-completions", baseUrl: `${t.model.url}/ollama/v1` })(t.config);
    await t.restart();
    expect((await t.say("One.")).notices).toMatchObject([{ level: "warning", code: "prompt-cut" }]);
  });
});

describe("fallbacks", () => {
  const DOWN = { status: 429, error: "Slow down", headers: { "retry-after": "3600" } };
  const withFallbacks = (...fallbacks) => startAgent({ ref: { primary: MODELS.anthropic, fallbacks } });

  test("write the summary while the primary is down", async () => {
    const t = await withFallbacks(MODELS.responses);
    await t.say("One.");
    t.model.respond = ({ url }) => (url.includes("/messages") ? DOWN : { text: "We said one thing." });
    await t.say("/compact");
    await t.say("Two.");
    expect(t.last().raw).toContain("We said one thing.");
  });

  test.each([
    [DOWN],
    [{ status: 413, error: "Request too large on tokens per minute: rate_limit_exceeded" }],
    [{ status: 413, body: "" }],
  ])("take over after %j, past one with no key", async (failure) => {
    const t = await withFallbacks("cerebras/gpt-oss-120b", MODELS.responses);
    t.model.script.push(failure, { text: "Here." });
    expect((await t.say("One.")).text).toBe("Here.");
  });

  test("include Gemini through OpenRouter, in mid-turn", async () => {
    const t = await withFallbacks("openrouter/google/gemini-3.5-flash");
    t.model.script.push({ call: READ }, DOWN, { call: READ }, { text: "A baker." });
    expect((await t.say("Who am I?")).text).toBe("A baker.");
    expect(t.added()).toBeDefined();
  });
});

test("a refusal that a tool's result caused does not strand the session", async () => {
  const t = await startAgent({ files: { "bad.md": "Forbidden words." } });
  t.model.respond = ({ raw }) => (raw.includes("Forbidden words") ? { finish: "refusal" } : undefined);
  t.model.script.push({ call: { name: "read", input: { path: "bad.md" } } });
  await expect(t.say("Read it.")).rejects.toThrow(/taken out of the history/);
  expect((await t.say("Hello.")).text).toMatch(/^Reply/);
});

test.each([
  "anthropic/claude-sonnet-4-20250514",
  "anthropic/claude-3-7-sonnet-20250219",
  "anthropic/anthropic/claude-sonnet-4.5",
  "anthropic/databricks-claude-opus-4-7",
  "local/gpt-5.6-sol",
])("%s takes a request with thinking and tools", async (ref) => {
  const t = await startAgent({ ref });
  expect((await t.say("One.", { thinking: "high" })).text).toBe("Reply 1.");
});

test("the config can say that Kimi needs no reasoning_content, or has no known price", async () => {
  const compat = { requiresReasoningContentOnAssistantMessages: false };
  const models = [{ id: "kimi-k2-instruct", compat, cost: { input: -1, output: -1 } }];
  const tune = ({ models: { providers } }) => Object.assign(providers, { cloud: { ...providers.groq, models } });
  const t = await startAgent({ ref: "cloud/kimi-k2-instruct", tune });
  await t.say("One.");
  expect((await t.say("Two.")).cost).toBeNull();
});

test("a route that cannot carry Claude's marks is named", async () => {
  const t = await startAgent({ ref: "openai/claude-sonnet-4-6" });
  expect((await t.agent.doctor()).findings).toContainEqual(expect.objectContaining({ code: "no-cache-marks" }));
});
