import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { jsonSchema, stepCountIs, streamText, tool, wrapLanguageModel } from "ai";
import { expect, test } from "vitest";
import { proemMiddleware } from "../../src/ai-sdk.js";
import { setClock, startAgent } from "../support/agent.js";
import { addedBy, wireText } from "../support/wire.js";

const PROVIDERS = {
  anthropic: (options) => createAnthropic(options)("claude-sonnet-4-6"),
  responses: (options) => createOpenAI(options).responses("gpt-5.5"),
  chat: (options) => createOpenAI(options).chat("gpt-4.1"),
  google: (options) => createGoogleGenerativeAI(options)("gemini-3-pro"),
  local: (options) => createOpenAICompatible({ ...options, name: "local" })("qwen"),
  openrouter: (options) => createOpenAICompatible({ ...options, name: "openrouter" })("anthropic/claude-sonnet-5"),
};
const CACHING = {
  anthropic: /cache_control/,
  responses: /prompt_cache_key/,
  chat: /prompt_cache_key/,
  openrouter: /session_id/,
};
const tools = {
  stock: tool({
    description: "Counts the stock.",
    inputSchema: jsonSchema({ type: "object" }),
    execute: () => ({ rye: 3 }),
  }),
};

/** A chat app as the AI SDK's docs write one, with the middleware added. */
async function startApp(name, options) {
  setClock("2027-03-01T09:00:00Z");
  const t = await startAgent();
  const inner = PROVIDERS[name]({ baseURL: `${t.model.url}/v1`, apiKey: "dummy" });
  const model = wrapLanguageModel({
    model: inner,
    middleware: proemMiddleware(t.agent, { sender: "owner", ...options }),
  });
  const messages = [];
  async function chat(content, more) {
    messages.push({ role: "user", content });
    const result = streamText({ model, system: "You sell bread.", messages, tools, stopWhen: stepCountIs(5), ...more });
    messages.push(...(await result.response).messages);
    return result.text;
  }
  return Object.assign(t, { chat, messages });
}

test.each(Object.keys(PROVIDERS))(
  "streamText on %s gets the workspace, and each request extends the last",
  async (name) => {
    const t = await startApp(name);
    t.model.script.push({ reasoning: "Hm.", call: { name: "stock", input: {} } }, { status: 429 }, { text: "Three." });
    expect(await t.chat("How much rye?")).toBe("Three.");
    t.add("USER.md", "Amira has moved.");
    await t.chat("Thanks.");
    expect(t.news()).toMatch(/has moved[\s\S]*Thanks\.$/);
    await t.chat("Bye.");
    expect(t.news()).toBe("Bye.");

    const { requests } = t.model;
    expect(requests).toHaveLength(5);
    expect(requests[2].raw).toBe(requests[1].raw);
    for (const [index, one] of requests.slice(1).entries()) expect(addedBy(requests[index], one)).toBeDefined();
    expect(wireText(t.last())).toMatch(/runs a bakery[\s\S]*You sell bread/);
    expect(t.last().raw).not.toContain("`read`");
    expect(CACHING[name]?.test(t.last().raw) ?? true).toBe(true);
  },
);

test("the caller's provider options win, and its cache marks do not crowd out the last one", async () => {
  const openai = await startApp("responses");
  await openai.chat("One.", { providerOptions: { openai: { promptCacheKey: "mine", store: false } } });
  expect(openai.last().body).toMatchObject({ prompt_cache_key: "mine", store: false });

  const t = await startApp("anthropic");
  const providerOptions = { anthropic: { cacheControl: { type: "ephemeral" } } };
  for (const text of ["One.", "Two.", "Three.", "Four."]) await t.chat([{ type: "text", text, providerOptions }]);
  expect(t.last().raw.split("cache_control")).toHaveLength(5);
  expect(t.last().body.messages.at(-1).content[0].cache_control).toBeDefined();
});

test("an edited history keeps the prefix up to the edit, with its reasoning", async () => {
  const t = await startApp("anthropic", { session: "app" });
  t.model.script.push({ reasoning: "Hm.", text: "Yes." });
  await t.chat("One.");
  await t.chat("Two.");
  expect(t.last().raw).toContain("signed-1");
  t.add("USER.md", "Amira has moved.");
  t.messages.splice(-2);
  await t.chat("Two, edited.");
  expect(t.last().usage.cached).toBe(t.model.requests[0].usage.input);
  expect(t.last().raw).toMatch(/signed-1.*has moved/);
});

test.each(Object.keys(PROVIDERS))("on %s, the system text of prepareStep governs its own request", async (name) => {
  const t = await startApp(name, { session: "app" });
  t.model.script.push({ call: { name: "stock", input: {} } });
  await t.chat("One.", { prepareStep: ({ stepNumber }) => (stepNumber ? { system: "You handle refunds." } : {}) });
  expect(t.news()).toMatch(/rye[\s\S]*<context_update>[\s\S]*You handle refunds/);
});

test("a call can give its own facts, and notices reach the app", async () => {
  const notices = [];
  const t = await startApp("local", { onNotice: ({ code }) => notices.push(code) });
  await t.chat("One.", { providerOptions: { proem: { sender: "guest", senderName: "Bo" } } });
  expect(wireText(t.last())).toContain('The sender is "Bo"');
  expect(t.last().raw).not.toMatch(/Fact number|runs a bakery/);
  expect(notices).toContain("withheld");
});

test("the example runs", async () => {
  const { model } = await startAgent();
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ["examples/stream-text.mjs"], {
    cwd: fileURLToPath(new URL("../..", import.meta.url)),
    env: { ...process.env, ANTHROPIC_BASE_URL: `${model.url}/v1`, ANTHROPIC_API_KEY: "dummy" },
  });
  expect({ stdout, stderr }).toEqual({ stdout: "Reply 1.", stderr: "" });
  expect(wireText(model.requests[0])).toMatch(/examples\/workspace\/MEMORY.md[\s\S]*When must I order flour\?$/);
});
