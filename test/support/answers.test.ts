import { setTimeout as sleep } from "node:timers/promises";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, jsonSchema, streamText, tool } from "ai";
import { describe, expect, test, vi } from "vitest";
import { chat, claude, gemini, ollama, responses, startRaw } from "./raw.js";

const READ = { name: "read", input: { path: "a" } };
const STREAM = { stream: true };

describe.each([
  ["Anthropic", (options) => createAnthropic(options)("claude-sonnet-4-6"), "refusal"],
  ["Responses", (options) => createOpenAI(options).responses("gpt-5.5"), "content_filter"],
  ["Gemini", (options) => createGoogleGenerativeAI(options)("gemini-3-pro"), "SAFETY"],
  [
    "Chat",
    (options) => createOpenAICompatible({ ...options, name: "local", includeUsage: true })("qwen"),
    "content_filter",
  ],
])("the AI SDK's client for %s", (_, connect, filtered) => {
  test.each([
    ["whole", generateText],
    ["streamed", streamText],
  ])("reads a %s reply", async (_, run) => {
    const model = await startRaw();
    const step = async (answer) => {
      model.script.push(answer);
      const result = await run({
        model: connect({ baseURL: `${model.url}/v1`, apiKey: "dummy" }),
        prompt: "Hi",
        tools: { read: tool({ inputSchema: jsonSchema({ type: "object" }) }) },
        providerOptions: {
          openai: { reasoningSummary: "auto" },
          google: { thinkingConfig: { includeThoughts: true } },
        },
      });
      const [{ text, reasoningText, toolCalls, usage, finishReason }] = await result.steps;
      return { text, reasoningText, toolCalls, usage, finishReason };
    };
    const usage = { input: 100, cached: 80 };
    expect(
      await step({ reasoning: "Let me see.", text: "Looking.", call: { ...READ, id: "mine" }, pieces: 3, usage }),
    ).toMatchObject({
      reasoningText: "Let me see.",
      text: "Looking.",
      toolCalls: [{ toolCallId: "mine", toolName: "read", input: READ.input }],
      usage: { inputTokens: 100, inputTokenDetails: { cacheReadTokens: 80 }, outputTokens: 10 },
    });
    expect((await step({ text: "No.", finish: filtered })).finishReason).toBe("content-filter");
  });
});

/** The JSON values of a stream of either kind. */
async function eventsOf(request, answer) {
  const model = await startRaw();
  model.script.push(answer);
  const lines = (await (await model.post(request)).text()).match(/^(data: )?\{.*/gm);
  return lines.map((line) => JSON.parse(line.replace(/^data: /, "")));
}

test("Claude's text comes in pieces, and newer models hide their thinking unless asked", async () => {
  const deltas = async (body) =>
    (await eventsOf(claude("opus-5", { ...STREAM, ...body }), { reasoning: "Hm.", text: "Hello", pieces: 3 })).flatMap(
      ({ delta }) => delta?.thinking ?? delta?.text ?? [],
    );
  expect(await deltas({})).toEqual(["Hel", "lo"]);
  expect(await deltas({ thinking: { type: "adaptive", display: "summarized" } })).toEqual(["Hm.", "Hel", "lo"]);
});

test("OpenRouter streams reasoning details in pieces, and Gemini 3 has them with every call", async () => {
  const deltas = async (id, answer) =>
    (await eventsOf(chat(`openrouter ${id}`, STREAM), answer)).flatMap(({ choices }) =>
      choices[0]?.delta.reasoning_details ? choices[0].delta : [],
    );
  expect(await deltas("anthropic/claude-opus-5", { reasoning: "Well" })).toMatchObject([
    { reasoning: "We", reasoning_details: [{ type: "reasoning.text", text: "We", index: 0 }] },
    { reasoning: "ll", reasoning_details: [{ type: "reasoning.text", text: "ll", index: 0 }] },
    { reasoning_details: [{ type: "reasoning.text", signature: "signed-1", index: 0 }] },
  ]);
  expect(await deltas("google/gemini-3-pro", { call: READ })).toMatchObject([
    {
      reasoning_details: [
        { type: "reasoning.encrypted", id: "call_1_0", data: "signed-1", format: "google-gemini-v1" },
      ],
    },
  ]);
});

test("a chat stream has its usage only when asked, and Mistral's calls have ids that it takes", async () => {
  const counted = async (body) =>
    (await eventsOf(chat("gpt-4.1", { ...STREAM, ...body }), {})).some(({ usage }) => usage);
  expect([await counted({}), await counted({ stream_options: { include_usage: true } })]).toEqual([false, true]);
  const [{ choices }] = await eventsOf(chat("mistral small"), { call: READ });
  expect(choices[0].message.tool_calls[0].id).toMatch(/^[a-z\d]{9}$/);
});

test("Ollama streams lines of JSON unless told not to", async () => {
  const answer = { reasoning: "Hm.", text: "Yes.", call: READ, finish: "length" };
  const tool_calls = [{ function: { name: "read", arguments: READ.input } }];
  const end = { done: true, done_reason: "length", prompt_eval_count: 1, eval_count: 10 };
  expect(await eventsOf(ollama({ stream: undefined }), answer)).toMatchObject([
    { message: { thinking: "Hm." }, done: false },
    { message: { content: "Yes." } },
    { message: { tool_calls } },
    end,
  ]);
  expect(await eventsOf(ollama(), answer)).toMatchObject([
    { message: { thinking: "Hm.", content: "Yes.", tool_calls }, ...end },
  ]);
});

test("a Responses stream can fail", async () => {
  const events = await eventsOf(responses("gpt-5.5", STREAM), { finish: "context_length_exceeded" });
  expect(events.at(-1)).toMatchObject({
    type: "response.failed",
    response: { error: { code: "context_length_exceeded" } },
  });
});

test.each([
  [{ error: "No." }, '{"error":"No."}'],
  ["<html>", "<html>"],
  ["", ""],
])("an error's body can be %j", async (body, sent) => {
  const model = await startRaw();
  model.script.push({ status: 413, body });
  const response = await model.post(chat("qwen"));
  expect([response.status, response.headers.get("retry-after"), await response.text()]).toEqual([413, null, sent]);
});

test("a silent model sends no headers", async () => {
  const model = await startRaw();
  model.script.push({ silent: true });
  const stop = new AbortController();
  const response = model.post(chat("qwen"), stop.signal).catch(() => "stopped");
  await vi.waitUntil(() => model.requests.length, 30_000);
  await sleep(100);
  stop.abort();
  expect(await response).toBe("stopped");
});

describe.each([
  ["Anthropic", claude("opus-5", STREAM)],
  ["Responses", responses("gpt-5.5", STREAM)],
  ["Chat", chat("qwen", STREAM)],
  ["Gemini", gemini("3-pro", STREAM)],
  ["Ollama", ollama(STREAM)],
  ["a whole reply", chat("qwen")],
])("%s", (_, request) => {
  async function open(answer) {
    const model = await startRaw();
    model.script.push(answer);
    const reader = (await model.post(request)).body.pipeThrough(new TextDecoderStream()).getReader();
    return { reader, seen: model.requests[0], read: async () => (await reader.read()).value };
  }

  test("can be kept alive with nothing else", async () => {
    const { read } = await open({ keepAlive: true });
    expect((await read()) + (await read()) + (await read())).toMatch(
      /^(\n|: keep-alive|event: ping|data: \{"type":"ping"\})+$/,
    );
  });

  test("can go on for ever, as fast as it is read", async () => {
    const { reader, read, seen } = await open({ endless: true });
    // It stops while nothing is read.
    let before = -1;
    while (before !== seen.sent) {
      before = seen.sent;
      await sleep(100);
    }
    let last = "";
    while (seen.sent === before) last = await read();
    expect(last).toContain("And so on.");
    await reader.cancel();
    await vi.waitUntil(() => seen.closed, 30_000);
  });
});
