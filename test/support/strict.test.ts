import { describe, expect, test } from "vitest";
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
import { settleRefusals } from "./refusals.js";

/** A row is the refusal's message, a function that makes a request, and its bad and good arguments. */
const twins = (rows) =>
  test.each(rows.map(([message, make, bad, good]) => ({ message, make, bad, good })))(
    "$message (%#)",
    async ({ message, make, bad, good }) => {
      const model = await startRaw();
      const accepted = await model.ask(await make(good, model));
      expect(accepted).toMatchObject({ status: 200 });
      expect(model.refused).toEqual([]);
      model.expectRefusal(message);
      expect((await model.ask(await make(bad, model))).status).toBeGreaterThanOrEqual(400);
      expect(model.refused).toEqual([model.requests.at(-1)]);
    },
  );

const on = (api, model) => (body) => api(model, body);
const sending = (api, body) => (model) => api(model, body);
const saying = (api, model, more?) => (messages) => api(model, { messages, ...more });
const withBeta = (body) => (beta) => claude("opus-5", { ...body, beta });
const marked = (count) => Array.from({ length: count }, (_, n) => text(`Part ${n}.`, MARK));
const [HI, YES, NOTE] = [user("Hi"), assistant("Yes."), system("Be brief.")];
const READ = { name: "read", input: {} };

describe("Anthropic", () => {
  const tool = (name, more?) => ({ name, input_schema: { type: "object" }, ...more });
  const use = (id) => assistant([{ type: "tool_use", id, ...READ }]);
  const result = (id, more?) => ({ type: "tool_result", tool_use_id: id, content: "Done.", ...more });
  const round = (id) => [use(id), user([result(id)])];
  const budget = (budget_tokens) => ({ thinking: { type: "enabled", budget_tokens } });
  const effort = (level) => ({ output_config: { effort: level } });
  const change = (tool, more?) => [HI, system([{ type: "tool_addition", tool }], more)];
  const byName = (name) => ({ type: "tool_reference", name });
  const passing = (more?) => [HI, system([text("Be brief.", more)], { clear_at: "next_user_message" })];
  const EFFORT = "mid-conversation-output-config-2026-07-01";
  const CLEAR = "mid-conversation-system-clear-at-2026-08-21";
  const CHANGES = "mid-conversation-tool-changes-2026-07-01";
  const INLINE = "inline-tools-2026-09-15";
  const opus = on(claude, "opus-5");
  const fourMarks = { tools: [tool("read", MARK)], system: marked(2), messages: [user(marked(1))] };

  twins([
    [/maximum of 4/, opus, { ...fourMarks, system: marked(3) }, fourMarks],
    [/maximum of 4/, opus, { ...fourMarks, ...MARK }, { ...fourMarks, system: marked(1), ...MARK }],
    [
      /maximum of 4/,
      (count) => opus({ messages: [HI, use("a"), user([result("a", { content: marked(count) })])] }),
      5,
      4,
    ],
    [
      /'1h'.* after/,
      ([first, second]) => opus({ tools: [tool("read", first)], system: [text("Rules.", second)] }),
      [MARK, LONG_MARK],
      [LONG_MARK, MARK],
    ],
    [/'1h'.* after/, (mark) => opus({ system: marked(1), ...mark }), LONG_MARK, MARK],
    [/another ttl/, (mark) => opus({ messages: [user([text("Hi", LONG_MARK)])], ...mark }), MARK, LONG_MARK],
    [/'5m' or '1h'/, (ttl) => opus({ cache_control: { type: "ephemeral", ttl } }), "24h", "5m"],
    [/'ephemeral'/, (type) => opus({ cache_control: { type } }), "lasting", "ephemeral"],
    [/cache_control cannot be set for empty/, (words) => opus({ system: [text(words, MARK)] }), "", "Rules."],
    [
      /cannot use prompt caching/,
      (mark) => opus({ tools: [tool("a"), tool("b", { defer_loading: true, ...mark })] }),
      MARK,
      {},
    ],
    [/must be non-empty/, (words) => opus({ messages: [user([text("Hi"), text(words)])] }), "", "Ho"],
    [/non-empty content/, (content) => opus({ messages: [HI, assistant(content), HI] }), [], "Yes."],
    [/at least one message/, saying(claude, "opus-5"), [], [HI]],
    [/Unexpected role/, (role) => opus({ messages: [{ role, content: "Hi" }] }), "developer", "user"],
    [/prefill/, sending(claude, { messages: [HI, YES] }), "sonnet-4-6", "haiku-4-5"],
    [/prompt is too long/, sending(claude, { system: "word".repeat(200_001) }), "haiku-4-5", "haiku-5-5"],
    [/not in this API's shape/, saying(claude, "opus-5"), undefined, [HI]],

    [/'system' is not supported/, sending(claude, { messages: [HI, NOTE] }), "sonnet-5", "sonnet-5-5"],
    [/'system' is not supported/, sending(claude, { messages: [HI, NOTE] }), "opus-4-7", "opus-4-8"],
    [/top-level 'system'/, saying(claude, "opus-5"), [NOTE, HI], [HI, NOTE]],
    [/must follow a 'user'/, saying(claude, "opus-5"), [HI, YES, NOTE], [HI, ...round("a"), NOTE]],
    [/must precede/, saying(claude, "opus-5"), [HI, NOTE, HI], [HI, NOTE, NOTE, YES, HI]],
    [
      /at least one block/,
      (more) => opus({ messages: [HI, YES, system([], more), HI], beta: EFFORT }),
      {},
      effort("low"),
    ],
    [/output_config: Extra/, withBeta({ messages: [HI, system([], effort("low"))] }), "", EFFORT],
    [
      /per-turn effort/,
      sending(claude, { messages: [HI, system([], effort("low"))], beta: EFFORT }),
      "opus-4-8",
      "opus-5",
    ],
    [/clear_at: Extra/, withBeta({ messages: passing() }), "", CLEAR],
    [/with clear_at/, (mark) => opus({ messages: passing(mark), beta: CLEAR }), MARK, {}],
    [/'tool_addition'/, withBeta({ tools: [tool("read")], messages: change(byName("read")) }), "", CHANGES],
    [
      /'tool_addition'/,
      withBeta({ messages: change({ type: "tool_definition", definition: tool("a") }) }),
      CHANGES,
      INLINE,
    ],
    [/not found/, (name) => opus({ tools: [tool("read")], messages: change(byName(name)), beta: INLINE }), "a", "read"],

    [/max_tokens: 128000 > 64000/, sending(claude, { max_tokens: 128_000 }), "haiku-4-5-20251001", "sonnet-4-6"],
    [/max_tokens: Field/, (max_tokens) => opus({ max_tokens }), undefined, 1],
    [/max_tokens: 0/, (stream) => opus({ max_tokens: 0, stream }), true, false],
    [/effort level 'xhigh'/, sending(claude, effort("xhigh")), "opus-4-6", "opus-4-7"],
    [/effort level 'max'/, sending(claude, effort("max")), "opus-4-5", "sonnet-4-6"],
    [/effort level 'low'/, sending(claude, effort("low")), "haiku-4-5", "opus-4-5"],
    [/effort level 'minimal'/, (level) => opus(effort(level)), "minimal", "low"],
    [/type.adaptive/, sending(claude, { thinking: { type: "adaptive" } }), "haiku-4-5", "haiku-5-5"],
    [/type.enabled/, sending(claude, budget(2000)), "opus-4-7", "opus-4-6"],
    [/type.disabled/, sending(claude, { thinking: { type: "disabled" } }), "opus-5-5", "opus-5"],
    [/type.disabled/, sending(claude, { thinking: { type: "disabled" } }), "fable-5", "haiku-5-5"],
    [/type.between_tools/, sending(claude, { thinking: { type: "between_tools" } }), "opus-5-5", "sonnet-5-5"],
    [/equal to 1024/, on(claude, "haiku-4-5"), budget(1023), budget(1024)],
    [/must be greater than `thinking/, on(claude, "haiku-4-5"), budget(4000), budget(3999)],
    [/forces tool use/, (type) => claude("haiku-4-5", { ...budget(1024), tool_choice: { type } }), "any", "auto"],
    [
      /block_binding: Extra/,
      withBeta({ thinking: { type: "adaptive", block_binding: {} } }),
      "",
      "thinking-binding-controls-2026-08-01",
    ],
    [/`temperature` is deprecated/, sending(claude, { temperature: 0 }), "opus-4-7", "opus-4-6"],
    [/`top_p` is deprecated/, (version) => claude("opus-4-6", { top_p: 1, version }), "2026-10-21", "2023-06-01"],
    [/only be set to 1/, (temperature) => claude("haiku-4-5", { ...budget(1024), temperature }), 0, 1],

    [/without `tool_result`/, saying(claude, "opus-5"), [HI, use("a"), HI], [HI, ...round("a"), HI]],
    [
      /without `tool_result`/,
      (parts) => opus({ messages: [HI, use("a"), user(parts)] }),
      [text("Hi"), result("a")],
      [result("a"), text("Hi")],
    ],
    [/unexpected `tool_use_id`/, saying(claude, "opus-5"), [HI, YES, user([result("a")])], [HI, ...round("a")]],
    [/single result/, (count) => opus({ messages: [HI, use("a"), user(Array(count).fill(result("a")))] }), 2, 1],
    [/ids must be unique/, (id) => opus({ messages: [HI, ...round("a"), ...round(id)] }), "a", "b"],
    [/id: String should match/, (id) => opus({ messages: [HI, ...round(id)] }), "functions.read:0", "read_0"],
    [/names must be unique/, (name) => opus({ tools: [tool("a"), tool(name)] }), "a", "b"],
    [/name: String should match/, (name) => opus({ tools: [tool(name)] }), "a.b", "a_b"],
    [/defer_loading=false/, (defer_loading) => opus({ tools: [tool("a", { defer_loading })] }), true, false],
  ]);

  /** Three turns with thinking, and then a fourth request, which `edit` may change in place. */
  const after = (name) => async (edit, model) => {
    const body = { system: [text("Rules.")], tools: [tool("a"), tool("b")], messages: [user("One.")] };
    for (const words of ["Two.", "Three.", "Four."]) {
      const reply = await model.ask(claude(name, body), { reasoning: "Hm.", text: "Yes." });
      body.messages.push(assistant(reply.body.content), user(words));
    }
    edit(body);
    return claude(name, body);
  };
  const bound = after("opus-5-5");
  const same = () => {};
  const newRules = (body) => body.system.push(text("More."));
  const thought = (body, turn) => body.messages[2 * turn + 1].content;
  const dropping = { type: "adaptive", block_binding: { prefix_mismatch_behavior: "drop_block" } };
  const BOUND = /bound to a different conversation/;

  twins([
    [BOUND, bound, newRules, (body) => Object.assign(body.system[0], MARK)],
    [BOUND, bound, (body) => body.tools.pop(), (body) => body.tools.reverse()],
    [BOUND, bound, (body) => body.tools.push(tool("c")), (body) => body.tools.push(tool("c", { defer_loading: true }))],
    [
      BOUND,
      bound,
      (body) => body.messages.splice(0, 1, user("Uno.")),
      (body) => body.messages.splice(0, 1, user([text("One.", MARK)])),
    ],
    [BOUND, bound, (body) => body.messages.splice(0, 2), (body) => body.messages.splice(-2)],
    [BOUND, bound, (body) => body.messages.splice(1, 0, NOTE), (body) => body.messages.push(NOTE)],
    [BOUND, bound, (body) => thought(body, 1).shift(), (body) => thought(body, 0).shift()],
    [BOUND, bound, newRules, (body) => newRules(body) && [0, 1, 2].map((turn) => thought(body, turn).shift())],
    [
      BOUND,
      bound,
      newRules,
      (body) =>
        newRules(body) && Object.assign(body, { thinking: dropping, beta: "thinking-binding-controls-2026-08-01" }),
    ],
    [BOUND, bound, newRules, (body) => newRules(body) && Object.assign(body, { model: "claude-opus-5" })],
    [BOUND, (name, model) => after(name)(newRules, model), "fable-5-1", "fable-5"],
    [
      /Invalid `signature` in `thinking` block$/,
      after("sonnet-4-6"),
      (body) => Object.assign(thought(body, 2)[0], { signature: "forged" }),
      same,
    ],
    [
      /cannot be modified/,
      after("sonnet-4-6"),
      (body) => Object.assign(thought(body, 2)[0], { thinking: "Ha." }),
      same,
    ],
    [
      /cache_control: Extra/,
      bound,
      (body) => Object.assign(thought(body, 2)[0], MARK),
      (body) => Object.assign(thought(body, 2)[1], MARK),
    ],
  ]);
});

describe("OpenAI Responses", () => {
  const gpt = on(responses, "gpt-5.5");
  const given = (model, more?) => (input) => responses(model, { input, ...more });
  const call = (call_id) => ({ type: "function_call", call_id, name: "read", arguments: "{}" });
  const output = (call_id) => ({ type: "function_call_output", call_id, output: "Done." });
  const round = (id) => [call(id), output(id)];
  const effort = (level) => ({ reasoning: { effort: level } });
  const update = { type: "configuration_update", ...effort("low") };
  const replayed = async (change, model) => {
    const { body } = await model.ask(gpt(), { reasoning: "Hm." });
    return gpt({ store: false, input: [HI, { ...body.output[0], ...change }, HI] });
  };

  twins([
    [/No tool output/, given("gpt-5.5"), [HI, call("a"), HI], [HI, ...round("a"), HI]],
    [/No tool call/, (more) => gpt({ input: [output("a")], ...more }), {}, { previous_response_id: "resp_1" }],
    [/Duplicate item/, (id) => gpt({ input: [HI, ...round("a"), ...round(id)] }), "a", "b"],
    [/call_id.*maximum length 64/, (size) => gpt({ input: round("a".repeat(size)) }), 65, 64],
    [/could not be verified/, replayed, { encrypted_content: "forged" }, {}],
    [/not persisted/, replayed, { encrypted_content: undefined }, {}],
    [/not persisted/, (store) => gpt({ store, input: [{ type: "item_reference", id: "msg_1" }] }), false, true],
    [/Unsupported parameter: 'reasoning.effort'/, sending(responses, effort("low")), "gpt-4.1", "o3"],
    [/support 'max'/, sending(responses, effort("max")), "gpt-5.5", "gpt-5.6"],
    [/support 'xhigh'/, sending(responses, effort("xhigh")), "gpt-5.1", "gpt-5.2"],
    [/support 'minimal'/, sending(responses, effort("minimal")), "gpt-5.5", "gpt-5"],
    [/support 'none'/, sending(responses, effort("none")), "gpt-6.2-sol", "gpt-6-sol"],
    [/'temperature'/, (level) => gpt({ temperature: 0, ...effort(level) }), "low", "none"],
    [/too large/, sending(responses, { max_output_tokens: 32_000 }), "gpt-4o", "gpt-4.1"],
    [/below minimum/, (max_output_tokens) => gpt({ max_output_tokens }), 15, 16],
    [/context window/, sending(responses, { input: "word".repeat(128_001) }), "gpt-4o", "gpt-4.1"],
    [/prompt_cache_key/, (size) => gpt({ prompt_cache_key: "k".repeat(size) }), 65, 64],
    ...["gpt-4o", "gpt-4.1-mini", "o3"].map((model) => [
      /prompt_cache_retention/,
      sending(responses, { prompt_cache_retention: "24h" }),
      model,
      "gpt-4.1",
    ]),
    [/prompt_cache_retention/, (prompt_cache_retention) => gpt({ prompt_cache_retention }), "in_memory", "24h"],
    [/prompt_cache_options is/, sending(responses, { prompt_cache_options: { ttl: "12h" } }), "gpt-5.5", "gpt-5.6"],
    [/options.ttl/, (ttl) => responses("gpt-6", { prompt_cache_options: { ttl } }), "24h", "30m"],
    [/options.mode/, (mode) => responses("gpt-6", { prompt_cache_options: { mode } }), "off", "explicit"],
    [
      /prompt_cache_breakpoint is/,
      sending(responses, { input: [user([inputText("Hi", BREAKPOINT)])] }),
      "gpt-5.5",
      "gpt-5.6",
    ],
    [
      /Unknown.*prompt_cache_breakpoint/,
      given("gpt-5.6"),
      [assistant([{ type: "output_text", text: "Hi", ...BREAKPOINT }])],
      [call("a"), { ...output("a"), output: [inputText("Hi", BREAKPOINT)] }],
    ],
    [
      /Unknown.*prompt_cache_breakpoint/,
      given("gpt-5.6"),
      [user("Hi", BREAKPOINT)],
      [user([inputText("Hi", BREAKPOINT)])],
    ],
    [/Unknown.*cache_control/, (mark) => gpt({ input: [user([inputText("Hi", mark)])] }), MARK, {}],
    [
      /additional_tools/,
      sending(responses, { input: [{ type: "additional_tools", role: "developer", tools: [] }, HI] }),
      "gpt-5.5",
      "gpt-5.6",
    ],
    [/configuration_update is/, sending(responses, { input: [update, HI] }), "gpt-5.6", "gpt-6"],
    [/adjacent/, given("gpt-6"), [update, update, HI], [update, HI, update, HI]],
  ]);
});

describe("Chat Completions", () => {
  const call = (id, more?) =>
    assistant(null, { tool_calls: [{ id, type: "function", function: { name: "read", arguments: "{}" } }], ...more });
  const result = (id) => ({ role: "tool", tool_call_id: id, content: "Done." });
  const round = (id, more?) => [call(id, more), result(id)];
  const withId = (ref) => (id) => chat(ref, { messages: [HI, ...round(id)] });
  const replying = (ref, body?) => (more) => chat(ref, { messages: [HI, assistant("Yes.", more), HI], ...body });
  const tools = [{ type: "function", function: { name: "read" } }];
  const THOUGHT = { reasoning_content: "Hm." };
  const CLAUDES = [
    "openrouter anthropic/claude-sonnet-4.6",
    "openrouter ~anthropic/claude-opus-latest",
    "litellm claude-opus-5",
    "anthropic/claude-sonnet-5",
  ];
  const GEMINI = "openrouter google/gemini-3-pro";
  /** A call with its details as the gateway gave them, changed by `edit`. */
  const detailed = (ref) => async (edit, model) => {
    const { message } = (await model.ask(chat(ref), { reasoning: "Hm.", call: READ })).body.choices[0];
    const replayed = { ...message, reasoning_details: edit(message.reasoning_details) };
    return chat(ref, { messages: [HI, replayed, result(message.tool_calls[0].id)] });
  };
  const whole = (details) => details;
  const each = (change) => (details) => details.map((detail) => ({ ...detail, ...change }));

  twins([
    ...["gpt-4.1", "qwen", "groq llama", "litellm claude-opus-5"].map((ref) => [
      /must be followed by tool messages/,
      saying(chat, ref),
      [HI, call("a"), HI],
      [HI, ...round("a"), HI],
    ]),
    [
      /must be followed by tool messages/,
      saying(chat, "gpt-4.1"),
      [HI, call("a"), NOTE, result("a")],
      [HI, ...round("a"), NOTE],
    ],
    [/must be a response/, saying(chat, "gpt-4.1"), [HI, result("a")], [HI, ...round("a")]],
    [/Duplicate value/, sending(chat, { messages: [HI, ...round("a"), ...round("a")] }), "gpt-4.1", "qwen"],
    [/maximum length 40/, withId("gpt-4.1"), "a".repeat(41), "a".repeat(40)],
    [/Function tools/, (reasoning_effort) => chat("gpt-5.6", { tools, reasoning_effort }), "low", "none"],
    [/Function tools/, sending(chat, { tools }), "gpt-6-sol", "gpt-5.5"],
    [/support 'none'/, sending(chat, { tools, reasoning_effort: "none" }), "gpt-6-astra", "gpt-6-luna"],
    [/'max_completion_tokens' instead/, on(chat, "o3"), { max_tokens: 100 }, { max_completion_tokens: 100 }],
    [/options.ttl/, (ttl) => chat("gpt-5.6", { prompt_cache_options: { ttl } }), "12h", "30m"],
    [/prompt_cache_breakpoint is/, sending(chat, { messages: [user([text("Hi", BREAKPOINT)])] }), "gpt-4.1", "gpt-5.6"],
    [/Unknown parameter: 'session_id'/, sending(chat, { session_id: "a" }), "gpt-4.1", "openrouter openai/gpt-4.1"],

    [/must be passed back/, replying("deepseek deepseek-v4-pro"), {}, { reasoning_content: "" }],
    [/must be passed back/, (type) => replying("deepseek-v4-pro", { thinking: { type } })({}), "enabled", "disabled"],
    [
      /reasoning_content is missing/,
      (more) => chat("moonshot kimi-k3", { messages: [HI, ...round("a", more)] }),
      {},
      THOUGHT,
    ],
    ...["deepseek-flash", "kimi-k3"].map((ref) => [
      /developer/,
      (role) => chat(ref, { messages: [{ ...NOTE, role }, HI] }),
      "developer",
      "system",
    ]),
    [/range of max_tokens/, (max_tokens) => chat("deepseek-flash", { max_tokens }), 400_000, 384_000],
    [/reasoning_content: Extra/, replying("mistral mistral-large"), THOUGHT, {}],
    [/length of 9/, withId("mistral mistral-large"), "call_1234", "call12345"],
    [
      /'user' after role 'tool'/,
      (more) => chat("mistral mistral-large", { messages: [HI, ...round("call12345"), ...more] }),
      [HI],
      [YES, HI],
    ],
    [/'reasoning_content' is unsupported/, replying("groq llama"), THOUGHT, { reasoning: "Hm." }],
    [/at the beginning/, sending(chat, { messages: [NOTE, HI, NOTE] }), "qwen3.5", "qwen3"],

    ...CLAUDES.map((ref) => [
      /maximum of 4/,
      (count) =>
        chat(ref, { messages: [system(marked(count)), user("Hi", MARK)], tools: [{ ...tools[0], ...MARK }], ...MARK }),
      2,
      1,
    ]),
    [
      /'1h'.* after/,
      (mark) => chat(CLAUDES[0], { messages: [system(marked(1)), user([text("Hi", mark)])] }),
      LONG_MARK,
      MARK,
    ],
    [/id: String should match/, withId(CLAUDES[0]), "functions.read:0", "read_0"],
    [/session_id/, (size) => chat(GEMINI, { session_id: "s".repeat(size) }), 257, 256],
    [/missing a thought_signature/, detailed(GEMINI), () => undefined, whole],
    [/missing a thought_signature/, detailed(GEMINI), each({ id: "other" }), whole],
    [/missing a thought_signature/, saying(chat, GEMINI), [HI, ...round("a")], [HI, ...round("a"), YES, HI]],
    [/missing a thought_signature/, (ref) => withId(ref)("a"), GEMINI, "openrouter google/gemini-2.5-pro"],
    [/Corrupted/, detailed(GEMINI), each({ data: "forged" }), whole],
    [/Corrupted/, detailed(GEMINI), (details) => details.slice(1), whole],
    [/Invalid `signature`/, detailed(CLAUDES[0]), each({ text: "H" }), whole],
    [/could not be verified/, detailed("openrouter openai/gpt-5.5"), each({ data: "forged" }), whole],
  ]);
});

describe("Gemini and Ollama", () => {
  const said = (role, ...parts) => ({ role, parts });
  const HELLO = said("user", { text: "Hi" });
  const call = (thoughtSignature?) => ({ functionCall: { name: "read", args: {} }, thoughtSignature });
  const RESULT = { functionResponse: { name: "read", response: {} } };
  const round = (signature?) => [HELLO, said("model", call(signature)), said("user", RESULT)];
  const given = (model) => (contents) => gemini(model, { contents });
  const thinking = (thinkingConfig) => ({ generationConfig: { thinkingConfig } });
  async function replayed(change, model) {
    const { content } = (await model.ask(gemini("3-pro"), { calls: [READ, READ] })).body.candidates[0];
    Object.assign(content.parts[0], change);
    return given("3-pro")([HELLO, content, said("user", RESULT, RESULT)]);
  }

  twins([
    [/missing a thought_signature/, replayed, { thoughtSignature: undefined }, {}],
    [/missing a thought_signature/, given("3-pro"), round(), round("skip_thought_signature_validator")],
    [/missing a thought_signature/, given("4-argon"), round(), [...round(), said("model", { text: "Yes." }), HELLO]],
    [/missing a thought_signature/, sending(gemini, { contents: round() }), "3-pro", "2.5-pro"],
    [/Corrupted/, replayed, { thoughtSignature: "forged" }, {}],
    [
      /number of function response/,
      given("2.5-pro"),
      [HELLO, said("model", call(), call()), said("user", RESULT)],
      round(),
    ],
    [/immediately after/, given("2.5-pro"), [HELLO, said("user", RESULT)], round()],
    [/valid role/, (role) => given("3-pro")([said(role, { text: "Hi" })]), "system", "user"],
    [/must not be empty/, given("3-pro"), [said("user")], [HELLO]],
    [/level MEDIUM/, sending(gemini, thinking({ thinkingLevel: "medium" })), "3-pro", "3.1-pro-preview"],
    [/level MINIMAL/, sending(gemini, thinking({ thinkingLevel: "MINIMAL" })), "3.8-flash", "3.5-flash"],
    [/level LOW/, sending(gemini, thinking({ thinkingLevel: "low" })), "2.5-pro", "3-pro"],
    [
      /only one of/,
      (thinkingBudget) => gemini("3-pro", thinking({ thinkingLevel: "low", thinkingBudget })),
      128,
      undefined,
    ],
    [/Budget 0/, sending(gemini, thinking({ thinkingBudget: 0 })), "2.5-pro", "2.5-flash"],
    [/maxOutputTokens/, sending(gemini, { generationConfig: { maxOutputTokens: 65_536 } }), "4-argon", "4-neon"],
    [/CachedContent/, (tools) => gemini("3-pro", { cachedContent: "cachedContents/a", tools }), [{}], undefined],
    [/unmarshal array/, (content) => ollama({ messages: [user(content)] }), [text("Hi")], "Hi"],
    [
      /unmarshal string/,
      (input) =>
        ollama({ messages: [HI, assistant("", { tool_calls: [{ function: { name: "read", arguments: input } }] })] }),
      "{}",
      {},
    ],
  ]);
});

describe("a refusal", () => {
  const message = expect.any(String);
  const thought = { messages: [HI, assistant("Yes.", { reasoning_content: "Hm." }), HI] };
  const fiveMarks = { messages: [user(marked(5))] };

  test.each([
    [
      "Anthropic",
      claude("opus-5", fiveMarks),
      400,
      { type: "error", error: { type: "invalid_request_error", message } },
    ],
    [
      "OpenAI",
      responses("gpt-4o", { prompt_cache_retention: "24h" }),
      400,
      { error: { message, param: "prompt_cache_retention", code: "invalid_parameter" } },
    ],
    ["Gemini", gemini("3-pro", { contents: [{}] }), 400, { error: { code: 400, status: "INVALID_ARGUMENT", message } }],
    [
      "Mistral",
      chat("mistral small", thought),
      422,
      { object: "error", message: { detail: [{ type: "extra_forbidden" }] } },
    ],
    [
      "OpenRouter",
      chat("openrouter anthropic/claude-opus-5", fiveMarks),
      400,
      {
        error: {
          message: "Provider returned error",
          metadata: { raw: expect.stringContaining("maximum of 4"), provider_name: "Anthropic" },
        },
      },
    ],
    ["LiteLLM", chat("litellm claude-opus-5", fiveMarks), 400, { error: { message, code: "400" } }],
    ["Ollama", ollama(fiveMarks), 400, { error: message }],
  ])("has the status and shape of %s, and takes no answer", async (_, request, status, body) => {
    const model = await startRaw();
    model.expectRefusal(/./);
    expect(await model.ask(request, { text: "Kept." })).toMatchObject({ status, body });
    expect(model.script).toHaveLength(1);
  });

  test("fails a test that expects none, or another, or that of another model", async () => {
    const [model, other] = [await startRaw(), await startRaw()];
    for (const hope of [() => {}, () => model.expectRefusal(/signature/), () => other.expectRefusal(/maximum/)]) {
      hope();
      await model.ask(claude("opus-5", fiveMarks));
      expect(settleRefusals).toThrow("refused a request: A maximum of 4");
    }
  });

  test("that is expected must come", async () => {
    (await startRaw()).expectRefusal(/signature/);
    expect(settleRefusals).toThrow("refused nothing with /signature/");
  });

  test.fails("fails its test by itself, even if every assertion holds", async () => {
    expect((await (await startRaw()).ask(claude("opus-5", fiveMarks))).status).toBe(400);
  });

  test("meets another vendor's signature, unless the test vouches for it", async () => {
    const model = await startRaw();
    const [{ encrypted_content: signature }] = (await model.ask(responses("gpt-5.5"), { reasoning: "Hm." })).body
      .output;
    const request = claude("opus-5", {
      messages: [HI, assistant([{ type: "thinking", thinking: "", signature }]), HI],
    });
    model.expectRefusal(/Invalid `signature`/);
    expect((await model.ask(request)).status).toBe(400);
    model.trust(signature);
    expect((await model.ask(request)).status).toBe(200);
  });
});
