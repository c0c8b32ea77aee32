import { join } from "node:path";
import { Readable } from "node:stream";
import fc from "fast-check";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { describe, expect, test } from "vitest";
import { explainLog } from "../../src/index.js";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { MODELS } from "../support/model.js";
import { numbered, setUp, sum, tooWide } from "./setup.js";

const SYSTEM = `You help in a bakery.
## Skills
<available_skills>
  <skill>
    <name>oven</name>
    <description>Heats the oven.</description>
  </skill>
</available_skills>
## /srv/bakery/MEMORY.md
# Suppliers
${numbered("Rye comes on Monday.", 30)}

<!-- CACHE_BOUNDARY -->
## Runtime
Date: 3 March`;

const schema = (name) => ({ name, description: `The ${name} tool.` });
const mark = { cache_control: { type: "ephemeral" } };
const roles = (texts) => texts.map((content, index) => ({ role: index % 2 ? "assistant" : "user", content }));

const FORMATS = {
  anthropic: ({ system, tools, texts, model = "claude-sonnet-4-6" }) => ({
    model,
    tools: tools.map(schema),
    system: [{ type: "text", text: system, ...mark }],
    messages: roles(texts.map((text, index) => (index < texts.length - 1 ? text : [{ type: "text", text, ...mark }]))),
  }),
  chat: ({ system, tools, texts, model = "gpt-4.1" }) => ({
    model,
    tools: tools.map((name) => ({ type: "function", function: schema(name) })),
    messages: [{ role: "system", content: system }, ...roles(texts)],
  }),
  responses: ({ system, tools, texts, model = "gpt-5.5" }) => ({
    model,
    instructions: system,
    tools: tools.map((name) => ({ type: "function", ...schema(name) })),
    input: roles(texts.map((text) => [{ type: "input_text", text }])),
  }),
};

const geminiRequest = (system, texts) => ({
  systemInstruction: { parts: [{ text: system }] },
  tools: [{ functionDeclarations: [schema("read")] }],
  contents: texts.map((text, index) => ({ role: index % 2 ? "model" : "user", parts: [{ text }] })),
});

const talk = (topic, turns) =>
  Array.from(
    { length: 2 * turns - 1 },
    (_, n) => `${topic} ${n}: ${"a sentence about the day's bread and its prices. ".repeat(2)}`,
  );
const request = (format, more) =>
  FORMATS[format]({ system: SYSTEM, tools: ["read", "write"], texts: talk("Rye", 3), ...more });
const jsonl = (bodies) => bodies.map((body) => `${JSON.stringify(body)}\n`).join("");
const explain = (bodies, options = undefined) => explainLog(Readable.from([Buffer.from(jsonl(bodies))]), options);

test("a log of Gemini's requests is read too", async () => {
  const systems = [SYSTEM, SYSTEM, SYSTEM.replace("3 March", "4 March")];
  const report = await explain(systems.map((system, index) => geminiRequest(system, talk("Rye", index + 2))));
  expect(report).toMatchObject({
    requests: 3,
    conversations: 1,
    breaks: [{ line: 3, changes: [{ after: expect.stringContaining("4 March") }] }],
  });
  expect(report.cachedTokens).toBeGreaterThan(report.lostTokens);
});

describe.each(Object.keys(FORMATS))("in the %s format", (format) => {
  const longer = talk("Rye", 4);
  const edit = (from, to) => ({ system: SYSTEM.replace(from, to) });
  test.each([
    [edit("- 7: Rye", "- 7: Spelt"), /^the file MEMORY.md changed under "Suppliers"$/, "Spelt"],
    [edit("Heats", "Cools"), /^the skill oven changed$/, "Cools"],
    [
      edit("  <skill>", "  <skill>\n    <name>mixer</name>\n  </skill>\n  <skill>"),
      /^the skill mixer was added$/,
      "mixer",
    ],
    [edit("3 March", "4 March"), /^the system text changed under "Runtime"$/, "4 March"],
    [edit("## Runtime", "## Voice\nSpeak up.\n## Runtime"), /^the section "Voice" was added$/, "Speak up."],
    [edit("bakery.", "café."), /^line 1 of the system text changed$/, "café"],
    [{ tools: ["read", "exec", "write"] }, /^the tool exec was added$/, "The exec tool"],
    [{ tools: ["write", "read"] }, /^the tools changed their order$/, ""],
    [{ model: "claude-opus-5" }, /^the model changed$/, "claude-opus-5"],
    [{ texts: longer.with(1, "[pruned]") }, /^message [23] \(assistant\) changed$/, "[pruned]"],
    [{ texts: longer.slice(2) }, /^message [12] \(user\) and the messages after it were removed$/, ""],
  ])("names break %#", async (change, cause, shown) => {
    const { breaks, conversations, lostTokens } = await explain([
      request(format),
      request(format, { texts: longer, ...change }),
    ]);
    expect(conversations).toBe(1);
    expect(breaks).toMatchObject([{ line: 2, previousLine: 1, lostTokens }]);
    expect(breaks[0].changes).toMatchObject([
      { cause: expect.stringMatching(cause), after: expect.stringContaining(shown) },
    ]);
    expect(lostTokens).toBeGreaterThan(0);
  });

  test("conversations that only grow have no break, however they interleave", async () => {
    const order = fc.array(fc.nat(3), { minLength: 1, maxLength: 25 });
    const property = fc.asyncProperty(order, fc.boolean(), async (speakers, sameOpening) => {
      const turns = [0, 0, 0, 0];
      const bodies = speakers.map((who) => {
        const texts = talk(`Topic ${who}`, ++turns[who]);
        return request(format, { texts: sameOpening ? texts.with(0, "Hello") : texts });
      });
      const report = await explain(bodies);
      expect(report).toMatchObject({ requests: speakers.length, breaks: [], lostTokens: 0 });
      if (!sameOpening) expect(report.conversations).toBe(new Set(speakers).size);
    });
    await fc.assert(property, { seed: 6, numRuns: 60 });
  });

  test("a break is laid to its own conversation", async () => {
    const [rye, oats] = ["Rye", "Oats"].map(
      (topic) => (turns, more) => request(format, { texts: talk(topic, turns), ...more }),
    );
    const report = await explain([rye(1), oats(1), rye(2), oats(2), rye(3, edit("3 March", "4 March")), oats(3)]);
    expect(report.breaks).toMatchObject([{ line: 5, previousLine: 3, conversation: 1 }]);
  });

  test("a clock in the system text breaks even one-turn conversations", async () => {
    const bodies = [1, 2, 3].map((n) =>
      request(format, { system: `Time: 9:0${n}\n${SYSTEM}`, texts: [`Ticket ${n}`] }),
    );
    const report = await explain(bodies, { limit: 1 });
    expect(report).toMatchObject({ conversations: 3, breakCount: 2, breaks: [{ line: 2 }], causes: [{ breaks: 2 }] });
  });
});

test("the totals follow Anthropic's marks", async () => {
  const changed = { system: SYSTEM.replace("3 March", "4 March") };
  const [first, second] = [request("anthropic"), request("anthropic", changed)];
  const size = sum(
    [
      ...first.tools.map((tool) => JSON.stringify(tool)),
      SYSTEM,
      ...roles(talk("Rye", 3)).map((one) => `${one.role}: ${one.content}`),
    ].map((text) => countTokens(text)),
  );
  expect(await explain([first, second, first])).toMatchObject({
    sentTokens: 3 * size,
    cachedTokens: size,
    processedTokens: 2 * size,
    lostTokens: size,
  });

  const bare = (turns) => ({ model: "claude-sonnet-4-6", system: SYSTEM, messages: roles(talk("Rye", turns)) });
  expect((await explain([bare(1), bare(2)])).causes).toMatchObject([
    { cause: "the request has no cache_control mark" },
  ]);
  expect((await explain([1, 2].map((turns) => ({ ...bare(turns), ...mark })))).breaks).toEqual([]);
  expect((await explain([first, request("anthropic", { texts: talk("Rye", 20) })])).causes[0].cause).toContain(
    "no cache_control mark reaches",
  );
  expect((await explain([first, { ...first, thinking: { type: "adaptive" } }])).causes[0].cause).toBe(
    "the setting thinking changed",
  );
});

test("a note that trails each request is named as moved", async () => {
  const body = (turns) => ({
    model: "gpt-4.1",
    messages: [...roles(talk("Rye", turns)), { role: "user", content: "No jobs are running." }],
  });
  expect((await explain([1, 2, 3].map(body))).causes).toEqual([
    {
      cause: "a message (user) was moved behind newer messages",
      breaks: 2,
      lostTokens: 2 * countTokens("user: No jobs are running."),
    },
  ]);
});

test.each([MODELS.anthropic, MODELS.chat, MODELS.responses])(
  "Proem's own requests to %s have no break",
  async (ref) => {
    const { agent, model, save } = await setUp({ "AGENTS.md": "Be brief." }, { ref });
    model.script.push({ call: { name: "read", input: { path: "AGENTS.md" } } });
    for (const n of [1, 2, 3]) {
      save("MEMORY.md", `Fact ${n}.`);
      await agent.run({ message: `Question ${n}`, channel: n === 2 ? "telegram" : undefined });
    }
    expect(await explain(model.requests.map(({ body }) => body))).toMatchObject({
      requests: 4,
      conversations: 1,
      breaks: [],
    });
  },
);

describe("a log as people save it", () => {
  const bodies = [
    request("chat", { texts: ["パン"] }),
    request("chat", { texts: ["パン", "نان", "🍞"], tools: ["read"] }),
  ];
  const text = jsonl(bodies);
  const saved = (content) => put(join(folder(), "log.jsonl"), content);

  test.each([
    ["a mark and CRLF", `\ufeff${text.replaceAll("\n", "\r\n")}`],
    ["UTF-16", Buffer.from(`\ufeff${text}`, "utf16le")],
    ["no last line break", text.trimEnd()],
    ["a body field", jsonl(bodies.map((body) => ({ url: "/v1/chat/completions", body })))],
    ["a request whose body is a string", jsonl(bodies.map((body) => ({ request: { body: JSON.stringify(body) } })))],
  ])("gives the same report with %s", async (_, content) => {
    expect(await explainLog(saved(content))).toEqual(await explain(bodies));
  });

  test("gives the same report a byte at a time", async () => {
    const bytes = [...Buffer.from(text)].map((byte) => Buffer.of(byte));
    expect(await explainLog(Readable.from(bytes))).toEqual(await explain(bodies));
  });

  test("has its broken lines named, and the rest read", async () => {
    const [first, second] = text.split("\n");
    const input = [first, "", first.slice(0, 50), '{"event":"start"}', "null", second].join("\n");
    const { code, stdout } = await proem(["explain", "-"], { input });
    expect(code).toBe(0);
    expect(stdout).toContain("Line 6, against line 1");
    expect(stdout).toContain("Line 3 is not valid JSON");
    expect(stdout).toContain("Line 4 is not an Anthropic, OpenAI or Gemini request");
    expect(tooWide(stdout)).toEqual([]);
  });

  test("has a line that is past the limit skipped", async () => {
    const megabyte = Buffer.alloc(1 << 20, "x");
    const report = await explainLog(Readable.from([...Array(33).fill(megabyte), Buffer.from(`\n${text}`)]));
    expect(report).toMatchObject({ requests: 2, notices: [{ message: expect.stringContaining("Line 1 is longer") }] });
  });

  test("never throws on a line of another shape", async () => {
    const value = fc.jsonValue({ maxDepth: 2 });
    const message = fc.record({ role: value, content: value, tool_calls: value, type: value }, { requiredKeys: [] });
    const body = fc.record(
      { model: value, tools: value, system: value, messages: fc.array(fc.oneof(message, value)) },
      { requiredKeys: ["messages"] },
    );
    const property = fc.asyncProperty(fc.array(body, { maxLength: 4 }), async (odd) => {
      const report = await explain([...odd, ...bodies]);
      expect(report.requests + report.skippedLines).toBe(odd.length + 2);
      expect(report.lostTokens).toBeLessThanOrEqual(report.processedTokens);
    });
    await fc.assert(property, { seed: 6, numRuns: 150 });
  });

  test.each([
    [() => join(folder(), "absent.jsonl"), "does not exist"],
    [() => folder(), "is a folder"],
    [() => saved(""), "It is empty"],
    [() => saved(JSON.stringify(bodies[0], null, 2)), "one whole request body on each line"],
  ])("is refused clearly when it cannot be used %#", async (path, message) => {
    await expect(explainLog(path())).rejects.toThrow(message);
  });
});
