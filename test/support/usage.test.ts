import { describe, expect, test, vi } from "vitest";
import { setClock } from "./agent.js";
import {
  assistant,
  BREAKPOINT,
  chat,
  claude,
  gemini,
  inputText,
  LONG_MARK,
  MARK,
  ollama,
  responses,
  startRaw,
  system,
  text,
  user,
} from "./raw.js";

/** A text of exactly this many tokens. */
const words = (tokens, letter = "a") => letter.repeat(4 * tokens);

/** Sends each request, or lets that many minutes pass, and gives each request's cached and written tokens. */
async function play(...steps) {
  setClock("2027-03-01T09:00:00Z");
  const model = await startRaw();
  for (const step of steps) {
    if (typeof step === "number") vi.setSystemTime(Date.now() + step * 60_000);
    else await model.ask(step);
  }
  return model.requests.map(({ usage }) => `${usage.cached} ${usage.written}`);
}

describe("Anthropic", () => {
  const head = (mark = MARK, more = {}, model = "opus-5") =>
    claude(model, { system: [text(words(1000), mark)], ...more });
  const parts = (count) => Array.from({ length: count }, () => text(words(1)));
  const turn = (...messages) => claude("opus-5", { messages: [user(words(1000)), ...messages], ...MARK });

  test("caches nothing without a mark, and only up to one", async () => {
    expect(await play(head({}), head({}), head(), head(), head({}))).toEqual(["0 0", "0 0", "0 1000", "1000 0", "0 0"]);
  });

  test("reads only where an earlier request had a mark", async () => {
    const halves = (letter, mark) =>
      claude("opus-5", { system: [text(words(1000), mark), text(words(100, letter), MARK)] });
    expect(await play(halves("b", {}), halves("c", MARK), halves("d", {}))).toEqual(["0 1100", "0 1100", "1000 100"]);
  });

  test.each([
    ["opus-5", 512],
    ["sonnet-4-6", 1024],
    ["opus-4-7", 2048],
    ["haiku-4-5", 4096],
  ])("%s caches from %i tokens", async (model, minimum) => {
    const sized = (tokens) => claude(model, { system: [text(words(tokens), MARK)] });
    expect(await play(sized(minimum - 1), sized(minimum))).toEqual(["0 0", `0 ${minimum}`]);
  });

  test("looks back 20 positions, of which a run of calls or results is one", async () => {
    expect(await play(turn(), turn(user(parts(19))))).toEqual(["0 1000", "1000 19"]);
    expect(await play(turn(), turn(user(parts(20))))).toEqual(["0 1000", "0 1020"]);
    const ids = Array.from({ length: 30 }, (_, n) => `call_${n}`);
    const calls = assistant(ids.map((id) => ({ type: "tool_use", id, name: "read", input: {} })));
    const results = user(ids.map((id) => ({ type: "tool_result", tool_use_id: id, content: "Done." })));
    expect((await play(turn(), turn(calls, results)))[1]).toMatch(/^1000 /);
  });

  test("an entry lasts five minutes or an hour from its last read", async () => {
    expect(await play(head(), 4, head(), 4, head(), 6, head())).toEqual(["0 1000", "1000 0", "1000 0", "0 1000"]);
    expect(await play(head(LONG_MARK), 59, head(LONG_MARK), 61, head(LONG_MARK))).toEqual([
      "0 1000",
      "1000 0",
      "0 1000",
    ]);
  });

  test("another model or tool loses everything, and another effort the messages", async () => {
    const base = { messages: [user(words(100))], ...MARK };
    const changed = async (more, model?) => (await play(head(MARK, base), head(MARK, { ...base, ...more }, model)))[1];
    expect(await changed({ max_tokens: 10 })).toBe("1100 0");
    expect(await changed({}, "fable-5")).toBe("0 1100");
    expect(await changed({ tools: [{ name: "read" }] })).toMatch(/^0 /);
    expect(await changed({ output_config: { effort: "low" } })).toBe("1000 100");
  });

  test("a request for no output warms the cache, and input leaves out what was read or written", async () => {
    const model = await startRaw();
    const { body } = await model.ask(
      head(LONG_MARK, { max_tokens: 0, messages: [user([text(words(100), MARK), text(words(7))])] }),
    );
    expect(body).toMatchObject({ content: [], stop_reason: "max_tokens" });
    expect(body.usage).toEqual({
      input_tokens: 7,
      cache_read_input_tokens: 0,
      cache_creation_input_tokens: 1100,
      cache_creation: { ephemeral_1h_input_tokens: 1000, ephemeral_5m_input_tokens: 100 },
      output_tokens: 0,
    });
    await model.ask(head(LONG_MARK, { messages: [user(words(5))] }));
    expect(model.requests[1].usage).toEqual({ input: 1005, cached: 1000, written: 0, output: 10 });
  });

  test.each(["openrouter anthropic/claude-opus-5", "litellm claude-opus-5"])("%s needs marks too", async (ref) => {
    const one = (mark) => chat(ref, { messages: [system([text(words(1000), mark)]), user("Hi")] });
    expect(await play(one({}), one({}), one(MARK), one(MARK))).toEqual(["0 0", "0 0", "0 1000", "1000 0"]);
  });
});

describe("OpenAI", () => {
  const older = (tokens, letter, more?) =>
    chat("gpt-4o", { messages: [user(words(tokens) + words(200, letter))], ...more });
  const halves = (letter, breakpoint?, more?, ...later) =>
    responses("gpt-5.6", {
      input: [system([inputText(words(2000), breakpoint), inputText(words(100, letter))]), ...later],
      ...more,
    });
  const EXPLICIT = { prompt_cache_options: { mode: "explicit" } };

  test("before 5.6, any prefix hits, in steps of 128 from 1,024", async () => {
    expect(await play(older(1023, "b"), older(1023, "c"))).toEqual(["0 0", "0 0"]);
    expect(await play(older(1200, "b"), older(1200, "c"), 6, older(1200, "c"))).toEqual(["0 0", "1152 0", "0 0"]);
    expect(await play(older(1200, "b"), older(1200, "b", { prompt_cache_key: "other" }))).toEqual(["0 0", "0 0"]);
  });

  test("from 5.6, only a breakpoint or the end of an earlier request hits", async () => {
    expect(await play(halves("b"), halves("c"), halves("c", {}, {}, user(words(5))))).toEqual([
      "0 2100",
      "0 2100",
      "2100 5",
    ]);
    expect(await play(halves("b", BREAKPOINT), halves("c", BREAKPOINT))).toEqual(["0 2100", "2000 100"]);
  });

  test("explicit mode caches only at breakpoints", async () => {
    const [bare, marked] = [halves("b", {}, EXPLICIT), halves("b", BREAKPOINT, EXPLICIT)];
    expect(await play(bare, bare, marked, marked, bare)).toEqual(["0 0", "0 0", "0 2000", "2000 0", "0 0"]);
  });

  test("an entry lasts 30 minutes or 12 hours", async () => {
    const [short, long] = [halves("b"), halves("c", {}, { prompt_cache_options: { ttl: "12h" } })];
    expect(await play(short, 29, short, 31, short)).toEqual(["0 2100", "2100 0", "0 2100"]);
    expect(await play(long, 700, long, 730, long)).toEqual(["0 2100", "2100 0", "0 2100"]);
  });
});

const contents = (text) => ({ contents: [{ role: "user", parts: [{ text }] }] });
const said = (ref) => (text) => chat(ref, { messages: [user(text)] });
const details = (cached_tokens) => ({ usage: { prompt_tokens_details: { cached_tokens } } });

test.each([
  ["Gemini 3", (text) => gemini("3-pro", contents(text)), 3000, { usageMetadata: { cachedContentTokenCount: 0 } }],
  [
    "Gemini 2.5",
    (text) => gemini("2.5-pro", contents(text)),
    3000,
    { usageMetadata: { cachedContentTokenCount: 3000 } },
  ],
  [
    "GPT-5.5",
    (input) => responses("gpt-5.5", { input }),
    1100,
    { usage: { input_tokens_details: { cached_tokens: 1024 } } },
  ],
  [
    "DeepSeek",
    said("deepseek deepseek-flash"),
    100,
    { usage: { prompt_cache_hit_tokens: 64, prompt_cache_miss_tokens: 46 } },
  ],
  ["Kimi", said("moonshot kimi-k3"), 300, { usage: { prompt_tokens: 310, cached_tokens: 256 } }],
  ["a local server", said("qwen"), 7, details(7)],
  ["Ollama", (text) => ollama({ messages: [user(text)] }), 7, { prompt_eval_count: 17, prompt_eval_cached_count: 7 }],
])("%s reports a shared prefix in its own fields", async (_, make, tokens, expected) => {
  const model = await startRaw();
  await model.ask(make(words(tokens) + words(10, "b")));
  expect((await model.ask(make(words(tokens) + words(10, "c")))).body).toMatchObject(expected);
});

test("Ollama cuts a prompt to its window, which only its own API can set", async () => {
  const model = await startRaw();
  const body = { messages: [user(words(5000))], options: { num_ctx: 8192 } };
  for (const request of [ollama({ messages: body.messages }), ollama(body), chat("ollama qwen3", body)])
    await model.ask(request);
  expect(model.requests.map(({ usage }) => usage.input)).toEqual([4096, 5000, 4096]);
});

test("an answer's own usage overrides", async () => {
  const model = await startRaw();
  const request = claude("opus-5", { messages: [user(words(2000))], ...MARK });
  await model.ask(request, { usage: { input: 100, cached: 90 } });
  await model.ask(request, { usage: { output: 3 } });
  expect(model.requests.map(({ usage }) => usage)).toEqual([
    { input: 100, cached: 90, written: 0, output: 10 },
    { input: 2000, cached: 2000, written: 0, output: 3 },
  ]);
});
