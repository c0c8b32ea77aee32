import { describe, expect, test } from "vitest";
import { memoryStore, openAgent } from "../../src/index.js";
import { ROWS } from "../../src/wire/catalogue-rows.js";
import { startAgent } from "../support/agent.js";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { MODELS } from "../support/model.js";

const open = (options) => openAgent({ workspace: folder(), config: {}, store: memoryStore(), ...options });
const codes = ({ notices }) => notices.map(({ code }) => code);

test.each(["claude-sonnet-5-6", "claude-haiku-5-5", "claude-opus-5-6", "claude-fable-5-2"])(
  "%s is used as its entry says",
  async (id) => {
    const t = await startAgent({ ref: `anthropic/${id}` });
    t.model.script.push({ reasoning: "Let me see.", text: "Yes." });
    let shown = "";
    const onEvent = ({ type, text }) => {
      if (type === "reasoning") shown += text;
    };
    await t.say("One.", { thinking: "xhigh", reasoning: "on", onEvent });
    expect(shown).toBe("Let me see.");
    expect(t.last().body).toMatchObject({ max_tokens: 128_000, output_config: { effort: "xhigh" } });
    t.add("USER.md", "Amira has moved.");
    await t.say("Two.", { thinking: "xhigh" });
    expect(t.last().body.messages.at(-1).role).toBe("system");
    expect((await t.agent.context()).window).toBe(1_000_000);
  },
);

test("every listed model of the three makers takes every thinking level", async () => {
  const t = await startAgent({ files: { "AGENTS.md": "", "MEMORY.md": "" } });
  const names = ROWS.match(/^(anthropic\/claude|openai\/gpt-\d|google\/gemini-\d)\S*/gm);
  // Rows have dashes where OpenAI's and Google's ids have a dot.
  const models = names.map((name) =>
    name.includes("claude") ? name : name.replace(/(?<=(gpt|gemini)-\d)-(?=\d(-|$))/, "."),
  );
  for (const [index, model] of models.entries()) {
    for (const thinking of index % 2 ? ["minimal", "xhigh"] : ["medium", "max"])
      await t.say("One.", { model, thinking, session: `${model} ${thinking}`, mode: "none", tools: [] });
  }
  expect([t.model.requests.length, t.model.refused]).toEqual([2 * models.length, []]);
});

test.each([
  ["gateway/claude-sonnet-4.6", 1_000_000, true],
  ["gateway/us.anthropic.claude-haiku-4-5-20251001-v1:0", 200_000, true],
  ["openai/gpt-5.4-2026-03-05", 272_000, true],
  ["anthropic/claude-opus-9", 200_000, false],
  ["openai/gpt-5-mini", 272_000, true],
  ["openai/gpt-9", 272_000, false],
  ["llamacpp/deepseek-v4-pro", undefined, false],
  ["ollama/qwen3", 16_384, false],
])("%s has the window %s, and is listed: %s", async (model, window, listed) => {
  const report = await (await open()).context({ model });
  expect([report.window, codes(report).filter((code) => code === "unknown-model").length]).toEqual([
    window,
    listed ? 0 : 1,
  ]);
});

test("the config overrides the catalogue", async () => {
  const entry = { id: "house", contextWindow: 50_000, efforts: ["low"], compat: { cacheControlFormat: "anthropic" } };
  const agent = await open({ config: { models: { providers: { litellm: { models: [entry] } } } } });
  const rendered = await agent.renderRequest({ model: "litellm/house", thinking: "max" });
  expect(JSON.parse(rendered.body)).toMatchObject({ reasoning_effort: "low" });
  expect(rendered.body).toContain("cache_control");
  expect(codes(rendered)).not.toContain("unknown-model");
});

test.each([
  ["deepseek/deepseek-flash", "DEEPSEEK_API_KEY", "https://api.deepseek.com/chat/completions"],
  ["moonshot/kimi-k3", "MOONSHOT_API_KEY", "https://api.moonshot.ai/v1/chat/completions"],
  ["mistral/mistral-large-latest", "MISTRAL_API_KEY", "https://api.mistral.ai/v1/chat/completions"],
  ["groq/openai/gpt-oss-120b", "GROQ_API_KEY", "https://api.groq.com/openai/v1/chat/completions"],
  ["xai/grok-4.7", "XAI_API_KEY", "https://api.x.ai/v1/responses"],
  ["together/zai-org/GLM-5.3-Flash", "TOGETHER_API_KEY", "https://api.together.ai/v1/chat/completions"],
  ["cerebras/gpt-oss-120b", "CEREBRAS_API_KEY", "https://api.cerebras.ai/v1/chat/completions"],
  ["vercel-ai-gateway/anthropic/claude-sonnet-5", "AI_GATEWAY_API_KEY", "https://ai-gateway.vercel.sh/v1/messages"],
  ["lmstudio/qwen3", "LM_API_TOKEN", "http://127.0.0.1:1234/v1/chat/completions"],
])("%s needs only %s", async (model, variable, address) => {
  const t = await startAgent();
  const asked = [];
  const toMock = (url, init) => {
    asked.push(String(url));
    return fetch(`${t.model.url}/v1/${/(chat\/completions|responses|messages)$/.exec(url)[0]}`, init);
  };
  const agent = await open({ env: { HOME: folder(), [variable]: "dummy-key" }, fetch: toMock });
  expect((await agent.run({ message: "Hi.", model })).text).toBe("Reply 1.");
  expect([asked, JSON.stringify(t.last().headers)]).toEqual([[address], expect.stringContaining("dummy-key")]);
});

describe("doctor --live", () => {
  const obedient = ({ raw }) => ({ text: raw.includes("walnut") ? "Walnut." : "Heron." });

  test.each([
    MODELS.anthropic,
    "anthropic/claude-opus-5-6",
    "anthropic/claude-haiku-4-5",
    "openai/gpt-6-sol",
    MODELS.gemini,
  ])("on %s finds the cache, with none of the user's text", async (ref) => {
    const t = await startAgent({ ref });
    t.model.respond = obedient;
    const { ok, live } = await t.agent.doctor({ live: true });
    expect([ok, live.note.followed]).toEqual([true, true]);
    expect(live.requests.map(({ usage }) => usage.cacheRead > 0)).toEqual([false, true, true]);
    expect(t.model.requests.map(({ raw }) => /Amira|Fact number/.test(raw))).toEqual([false, false, false]);
  });

  test("names a route that does not cache, refuses a system note, and ignores the edit", async () => {
    const entry = { id: "qwen", compat: { supportsMidConvoSystemMessages: true } };
    const t = await startAgent({
      ref: MODELS.local,
      tune: (config) => Object.assign(config.models.providers.local, { models: [entry] }),
    });
    t.model.respond = ({ body }) =>
      body.messages.at(-1).role === "system" ? { status: 400, error: "No." } : { text: "Heron.", usage: { cached: 0 } };
    const { findings, live } = await t.agent.doctor({ live: true });
    const warnings = findings.filter(({ level }) => level === "warning").map(({ code }) => code);
    expect([warnings, live.cost]).toEqual([["live-no-cache", "live-system-role", "live-note-ignored"], undefined]);
  });

  test("prints the counts and the cost, and runs only when asked", async () => {
    const t = await startAgent();
    t.model.respond = obedient;
    const args = ["doctor", "--workspace", t.workspace, "--config", put(`${folder()}/proem.json`, t.config)];
    await proem(args);
    expect(t.model.requests).toEqual([]);
    const { code, stdout } = await proem([...args, "--live"]);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/After an edit +[\d,]+ +[\d,]+[\s\S]*cost \$0\.00\d/)]);
  });
});
