import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, jsonSchema, wrapLanguageModel } from "ai";
import { describe, expect, test } from "vitest";
import { proemMiddleware } from "../../src/ai-sdk.js";
import { numbered, startAgent } from "../support/agent.js";

const READ = { name: "read", input: { path: "USER.md" } };
const claude = ({ model }, apiKey = "own-key") =>
  createAnthropic({ baseURL: `${model.url}/v1`, apiKey })("claude-sonnet-4-6");
const gateway = ({ model }, id) =>
  createOpenAICompatible({ name: "anthropic-house", includeUsage: true, baseURL: `${model.url}/litellm/v1` })(id);
const mark = (more) => ({ anthropic: { cacheControl: { type: "ephemeral", ...more } } });

describe("run with an AI SDK model", () => {
  test.each([claude, (t) => gateway(t, "claude-sonnet-4-6")])(
    "has retries, marks and usage, and no exact export",
    async (make) => {
      const t = await startAgent();
      t.model.script.push({ status: 529 }, { call: READ }, { text: "A baker." });
      const { text, usage } = await t.say("Who am I?", { model: make(t) });
      expect([text, usage.cacheRead]).toEqual(["A baker.", t.model.requests[1].usage.input]);
      const { exact, notices, body } = await t.agent.export();
      expect([exact, notices[0].code, body]).toEqual([false, "export-inexact", expect.stringContaining("Who am I?")]);
    },
  );

  test("uses each session's own, also for a sub-agent and the wake-up after it", async () => {
    const t = await startAgent();
    t.model.script.push({ call: { name: "sessions_spawn", input: { task: "Count the loaves." } } });
    await t.say("Delegate.", { session: "ann", model: claude(t, "ann-key") });
    await t.say("Hello from Bob.", { session: "bob", model: claude(t, "bob-key") });
    await t.agent.idle();
    const keys = t.model.requests.map(({ raw, headers }) => [
      raw.includes("from Bob"),
      headers["x-api-key"] ?? headers.authorization,
    ]);
    expect(keys).toHaveLength(5);
    for (const [isBob, key] of keys) expect(key).toContain(isBob ? "bob-key" : "ann-key");
  });

  test("is never replaced by a connection of Proem's, and says what is missing", async () => {
    const t = await startAgent();
    await t.say("One.", { model: claude(t) });
    await t.restart();
    await expect(t.agent.run({ trigger: "heartbeat" })).rejects.toThrow(/needs the AI SDK model anthropic.messages/);
    await expect(t.say("Two.", { model: { specificationVersion: "v2" } })).rejects.toThrow(/version 6 or 7/);
    expect(t.model.requests).toHaveLength(1);
  });
});

describe("the middleware", () => {
  async function call(make, options) {
    const t = await startAgent();
    const notices = [];
    const middleware = proemMiddleware(t.agent, { sender: "owner", onNotice: (notice) => notices.push(notice.code) });
    await generateText({ model: wrapLanguageModel({ model: make(t), middleware }), ...options });
    return { ...t.last(), notices, marks: t.last().raw.match(/"cache_control":\{.*?\}/g) ?? [] };
  }
  const document = (providerOptions) => ({
    role: "user",
    content: [
      { type: "text", text: "A long document.", providerOptions },
      { type: "text", text: "Sum it up." },
    ],
  });

  test("keeps at most four marks, of one lifetime, where the caller has some on a tool and on the call", async () => {
    const { marks, body } = await call(claude, {
      system: { role: "system", content: "Be brief.", providerOptions: mark() },
      tools: { look: { inputSchema: jsonSchema({ type: "object" }), providerOptions: mark() } },
      messages: [
        { role: "user", content: "Hi." },
        { role: "assistant", content: "Hello." },
        document(mark({ ttl: "1h" })),
      ],
      providerOptions: mark(),
    });
    expect(marks).toEqual(Array(4).fill('"cache_control":{"type":"ephemeral","ttl":"1h"}'));
    expect(body.messages.at(-1).content.map((part) => Boolean(part.cache_control))).toEqual([true, true]);
  });

  test("marks Claude through a compatible gateway", async () => {
    expect((await call((t) => gateway(t, "claude-sonnet-4-6"), { prompt: "Hi." })).marks).toHaveLength(3);
  });

  test("keeps the caller's marks on a route that it does not know", async () => {
    const unknown = (t) =>
      wrapLanguageModel({ model: claude(t), middleware: [{ specificationVersion: "v3" }], providerId: "acme" });
    const { marks, notices } = await call(unknown, {
      system: { role: "system", content: "Be brief.", providerOptions: mark() },
      messages: [document(mark())],
    });
    expect([marks.length, notices]).toEqual([2, ["no-cache-marks", "withheld"]]);
  });

  test("gives GPT-5.6 its key and breakpoint", async () => {
    const { body } = await call(
      ({ model }) => createOpenAI({ baseURL: `${model.url}/v1`, apiKey: "own-key" })("gpt-5.6-sol"),
      { prompt: "Hi." },
    );
    expect([body.prompt_cache_key, body.input[0].content[0].prompt_cache_breakpoint]).toEqual([
      expect.stringMatching(/^proem-/),
      { mode: "explicit" },
    ]);
  });
});

test.each([
  ["anthropic-messages", "anthropic/claude-sonnet-4-6", "/v1/messages"],
  ["openai-responses", "openai/gpt-5.6-sol", "/v1/responses"],
  ["openai-chat", "openai/gpt-4.1", "/v1/chat/completions"],
  ["openai-completions", "deepseek/deepseek-flash", "/deepseek/v1/chat/completions"],
])("prepare gives a body for %s that is taken, and read from the cache", async (api, model, path) => {
  const t = await startAgent({ files: { "SOUL.md": numbered(40, "Habit") } });
  const tools = [{ name: "look", description: "Looks.", parameters: { type: "object" } }];
  const messages = [{ role: "user", content: "One." }];
  for (const next of ["Two.", "Three."]) {
    const { body } = await t.agent.prepare({ api, model, messages, tools });
    await (await fetch(t.model.url + path, { method: "POST", body: JSON.stringify(body) })).text();
    messages.push({ role: "assistant", content: "Noted." }, { role: "user", content: next });
    t.add("USER.md", `${next} Amira has moved.`);
  }
  expect(t.last().usage.cached / t.last().usage.input).toBeGreaterThan(0.75);
});
