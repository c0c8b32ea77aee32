// Users' programs, from clients/, on the packed package and the real client libraries.
import { execFile } from "node:child_process";
import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { FILES, numbered } from "../support/agent.js";
import { textOf } from "../support/examples.js";
import { folder, put } from "../support/files.js";
import { startModel } from "../support/model.js";
import { typeErrors } from "../support/tsc.js";
import { addedBy } from "../support/wire.js";
import { startClientServer } from "./client-server.js";
import { condaProgram } from "./programs.js";
import { REPLIES, startProxy } from "./proxy-setup.js";

const PINNED = {
  official: { "@anthropic-ai/sdk": "1.25.0", "@google/genai": "3.12.0", openai: "7.83.0" },
  LangChain: { "@langchain/anthropic": "1.6.6", "@langchain/core": "1.5.1" },
  "AI SDK 6": {
    ai: "6.0.347",
    "@ai-sdk/amazon-bedrock": "4.0.186",
    "@ai-sdk/anthropic": "3.0.146",
    "@ai-sdk/azure": "3.0.128",
    "@ai-sdk/google": "3.0.152",
    "@ai-sdk/openai": "3.0.141",
    "@ai-sdk/openai-compatible": "2.0.92",
    "@openrouter/ai-sdk-provider": "2.10.0",
    zod: "4.6.7",
  },
  "AI SDK 7": {
    ai: "7.1.21",
    "@ai-sdk/amazon-bedrock": "5.0.152",
    "@ai-sdk/anthropic": "4.0.129",
    "@ai-sdk/azure": "4.0.134",
    "@ai-sdk/google": "4.0.137",
    "@ai-sdk/openai": "4.0.145",
    "@ai-sdk/openai-compatible": "3.0.103",
    "@openrouter/ai-sdk-provider": "3.1.0",
    zod: "4.6.7",
  },
};
/** The declarations of LangChain and of @ai-sdk/google 3 have errors of their own. */
const FAULTY_TYPES = ["fetch-ai-sdk.ts", "fetch-langchain.ts"];
const SOURCES = "test/live/clients";
const EDIT = "Rye comes on Friday.";
const CALL = { name: "stock", input: { grain: "rye" } };
const KEY = expect.stringMatching(/^proem-\w{24}$/);
const BREAKPOINT = { mode: "explicit" };
const VARIANTS = ["whole", "streamed"];
const MARK = { type: "ephemeral" };

const exec = promisify(execFile);
const npm = (args, cwd) => exec("npm", args, { cwd, env: globalThis.realEnvironment });

let tarball = "";
beforeAll(async () => {
  const target = folder();
  const { stdout } = await npm(["pack", "--silent", "--pack-destination", target]);
  tarball = join(target, stdout.trim().split("\n").at(-1));
});

/** Installs and compiles a project before a suite's tests. It gives functions that run one of its programs. */
function useProject(name, files) {
  const project = {};
  beforeAll(async () => {
    project.root = folder({
      "package.json": { type: "module", dependencies: { ...PINNED[name], proem: `file:${tarball}` } },
      ...Object.fromEntries(files.map((file) => [file, textOf(join(SOURCES, file))])),
    });
    await npm(["install", "--no-audit", "--no-fund", "--prefer-offline"], project.root);
    const unchecked = files.filter((file) => FAULTY_TYPES.includes(file));
    const checked = files.filter((file) => !unchecked.includes(file));
    project.errors = typeErrors(project.root, ...checked);
    if (unchecked.length) project.errors += typeErrors(project.root, "--skipLibCheck", ...unchecked);
    // The others need Node 22 or later.
    project.node = ["AI SDK 6", "LangChain"].includes(name)
      ? process.execPath
      : condaProgram("node24", "nodejs=24", "node");
  });
  test("the programs compile under --strict", () => expect(project.errors).toBe(""));

  /** Each program has three turns. The first calls a tool, and a file is edited as it ends. `told` is the next body. */
  async function run(program, args, { calls = [CALL], before = [], usage } = {}) {
    const model = await startModel();
    const server = await startClientServer(model);
    onTestFinished(() => [model, server].forEach((one) => void one.close()));
    const cwd = folder(FILES);
    model.script.push(...before, { reasoning: "Let me count.", calls, usage }, () => {
      appendFileSync(join(cwd, "MEMORY.md"), `- ${EDIT}\n`);
      return { text: "Seven sacks.", usage };
    });
    const { stdout, stderr } = await exec(project.node, [join(project.root, program), server.url, ...args], { cwd });
    const requests = model.requests.slice(before.length);
    expect(requests, stderr).toHaveLength(4);
    expectEachToExtendTheLast(requests);
    return { stdout, stderr, requests, all: model.requests, told: requests[2].body };
  }

  /** The same turns, for a program whose system text is that file. It checks that the edit costs only a note. */
  async function runCached(program, args, upstreamOf = async ({ url }) => url) {
    const model = await startModel();
    onTestFinished(() => model.close());
    const memoryWith = (line) => `# Memory\n- ${line}\n${numbered(600, "Fact")}`;
    const cwd = folder({ "MEMORY.md": memoryWith("Rye comes on Monday.") });
    const [first, ...later] = REPLIES.map((text) => ({ text, pieces: 40 }));
    const edit = () => {
      put(join(cwd, "MEMORY.md"), memoryWith(EDIT));
      return first;
    };
    model.script.push({ reasoning: "Let me count.", call: CALL }, edit, ...later);
    const url = await upstreamOf(model);
    const { stdout, stderr } = await exec(project.node, [join(project.root, program), url, ...args], { cwd });
    const { requests } = model;
    expect(stdout).toBe(`${REPLIES.join("\n")}\n`);
    expect(stderr).not.toContain("proem:");
    expect(requests).toHaveLength(4);
    expectEachToExtendTheLast(requests);
    for (const { usage } of requests.slice(1)) expect(usage.cached / usage.input).toBeGreaterThan(0.9);
    const reports = [...stderr.matchAll(/^report (.*)/gm)].map(([, json]) => JSON.parse(json));
    return { requests, reports };
  }

  return { run, runCached };
}

/** A request of Bedrock or the gateway in the shape of the other APIs, without its marks. */
function comparable({ raw }) {
  const { prompt, toolConfig, ...body } = JSON.parse(raw, (key, value) => {
    if (key === "providerOptions") return undefined;
    return Array.isArray(value) ? value.filter((item) => !item?.cachePoint) : value;
  });
  return { body: { messages: prompt, tools: toolConfig?.tools, ...body } };
}

function expectEachToExtendTheLast(requests) {
  const [first, second, third, fourth] = requests.map(comparable);
  expect(JSON.stringify(addedBy(first, second)) ?? "another prefix").toContain("7 sacks");
  expect(JSON.stringify(addedBy(second, third)) ?? "another prefix").toContain(EDIT);
  expect(JSON.stringify(addedBy(third, fourth)) ?? "another prefix").toContain("Thanks.");
}

/** The reports of `cacheFetch` give the provider's own counts, and no miss. */
function expectReportsOf({ requests, reports }) {
  const counts = requests.map(({ usage }) => ({ input: usage.input, cacheRead: usage.cached }));
  expect(reports.map(({ usage }) => usage)).toMatchObject(counts);
  expect(reports.flatMap(({ miss }) => miss ?? [])).toEqual([]);
  expect(reports[2].sent).toBe("noted");
}

/** Each mark or breakpoint in a body, by its path. Indexes in the history count from its end. */
function marksOf(value, path = []) {
  if (typeof value !== "object" || !value) return {};
  if (/^(cache_?control|cachePoint|prompt_?cache_?breakpoint)$/i.test(path.at(-1))) return { [path.join(".")]: value };
  const fromEnd = (key) => path.length === 1 && /^(user|assistant|tool)$/.test(value[key]?.role);
  const inner = Object.keys(value).map((key) =>
    marksOf(value[key], [...path, fromEnd(key) ? key - value.length : key]),
  );
  return Object.assign({}, ...inner);
}

const at = (paths, mark = MARK) => Object.fromEntries(paths.map((path) => [path, mark]));
const inChat = (...indexes) => indexes.map((index) => `messages.${index}.content.0.cache_control`);
const ANTHROPIC = ["system.0.cache_control", "system.1.cache_control", ...inChat(-3, -1)];

/** By route, where the marks of the third request are: both halves of the system text, the last request's end, and its own. */
const MARKS = {
  anthropic: at(ANTHROPIC),
  bedrock: at(
    ["system.1", "system.3", "messages.-3.content.1", "messages.-1.content.1"].map((path) => `${path}.cachePoint`),
    { type: "default" },
  ),
  gateway: at([0, 1, -3, -1].map((index) => `prompt.${index}.providerOptions.anthropic.cacheControl`)),
  litellm: at(inChat(0, 1, -3, -1)),
  openrouter: at([...inChat(0, 1, -1), "messages.-3.cache_control"]),
  "openrouter-compatible": at(inChat(0, 1, -3, -1)),
  "gateway-gpt": at(
    ["openai", "azure"].map((name) => `prompt.0.providerOptions.${name}.promptCacheBreakpoint`),
    BREAKPOINT,
  ),
  azure: at(["input.0.content.0.prompt_cache_breakpoint"], BREAKPOINT),
  openai: at(["input.0.content.0.prompt_cache_breakpoint"], BREAKPOINT),
  "azure-chat": {},
  "openai-chat": {},
  unknown: {},
};
const KEYS = {
  openrouter: { session_id: KEY },
  "openrouter-compatible": { session_id: KEY },
  "gateway-gpt": { providerOptions: { openai: { promptCacheKey: KEY } } },
  ...at(["azure", "azure-chat", "openai", "openai-chat"], { prompt_cache_key: KEY }),
};

test.each(readdirSync(SOURCES))("%s has no cast", (file) => {
  const code = textOf(join(SOURCES, file));
  expect(code).not.toContain("@ts-");
  expect(code.replace(/\/\/.*|\/\*.*|"[^"]*"/g, "")).not.toMatch(/\b(as|any)\b|[\w)\]]!\W/);
});

describe("the official clients:", () => {
  const fetching = ["anthropic", "chat", "google", "responses"].map((name) => `fetch-${name}.ts`);
  const { run, runCached } = useProject("official", [
    "anthropic.ts",
    "responses.ts",
    "chat.ts",
    "baker.ts",
    ...fetching,
  ]);

  test.each(VARIANTS)("Anthropic's takes the body for a %s reply", async (variant) => {
    const { told, requests } = await run("anthropic.js", ["claude-sonnet-4-6", variant]);
    expect(marksOf(told)).toEqual(MARKS.anthropic);
    expect(told.tools.map(({ name }) => name)).toEqual(["stock", "web_search"]);
    expect(requests[2].raw).toContain("signed-1");
  });

  test("a limit on the reply that the config sets goes into the body as it is", async () => {
    const config = { agents: { defaults: { params: { maxTokens: 64_000 } } } };
    put(join(process.env.HOME, ".proem/proem.json"), config);
    expect((await run("anthropic.js", ["claude-sonnet-4-6", "streamed"])).told.max_tokens).toBe(64_000);
  });

  test("the caller's marks stay within four, all with the long life that it asked for", async () => {
    const { told } = await run("anthropic.js", ["claude-sonnet-4-6", "marked"]);
    const paths = ["system.0.cache_control", ...inChat(-5, -3, -1)];
    expect(marksOf(told)).toEqual(at(paths, { ...MARK, ttl: "1h" }));
  });

  test.each([
    ["responses.js", ["gpt-5.6-sol"], MARKS.openai, { prompt_cache_key: KEY }],
    ["responses.js", ["gpt-5.5"], {}, { prompt_cache_key: KEY }],
    ["chat.js", ["gpt-4.1"], {}, { prompt_cache_key: KEY }],
    [
      "chat.js",
      ["gpt-5.6-sol"],
      at(["messages.0.content.0.prompt_cache_breakpoint"], BREAKPOINT),
      { prompt_cache_key: KEY },
    ],
    ["chat.js", ["litellm/claude-sonnet-4-6", "compatible"], MARKS.litellm, { model: "claude-sonnet-4-6" }],
    ["chat.js", ["openrouter/~anthropic/claude-sonnet-latest", "compatible"], MARKS.litellm, KEYS.openrouter],
    ["chat.js", ["vllm/qwen", "compatible"], {}, { model: "qwen" }],
  ])("OpenAI's takes the body in %s for %j", async (program, args, marks, fields) => {
    const { told } = await run(program, args);
    expect(marksOf(told)).toEqual(marks);
    expect(told).toMatchObject(fields);
    expect(told.tools).toHaveLength(2);
  });

  describe.each(VARIANTS)("with %s replies,", (variant) => {
    test.each([
      ["fetch-anthropic.js", "claude-sonnet-4-6"],
      ["fetch-anthropic.js", "claude-opus-5-6"],
      ["fetch-chat.js", "gpt-4.1"],
      ["fetch-responses.js", "gpt-5.6-sol"],
      ["fetch-google.js", "gemini-3-pro"],
    ])("cacheFetch keeps the cache of %s on %s", async (program, model) => {
      expectReportsOf(await runCached(program, [model, variant]));
    });
  });

  test("Google's takes the proxy as its base URL", async () => {
    const throughProxy = async ({ url }) => (await startProxy(url)).url;
    const { requests, reports } = await runCached("fetch-google.js", ["gemini-3-pro", "plain"], throughProxy);
    expect(reports).toEqual([]);
    expect(requests[2].url).toBe("/v1/models/gemini-3-pro:streamGenerateContent?alt=sse");
  });
});

describe("LangChain:", () => {
  const { runCached } = useProject("LangChain", ["baker.ts", "fetch-langchain.ts"]);

  test.each(VARIANTS)("cacheFetch keeps the cache with %s replies", async (variant) => {
    expectReportsOf(await runCached("fetch-langchain.js", ["claude-sonnet-4-6", variant]));
  });
});

describe.each(["AI SDK 6", "AI SDK 7"])("%s:", (name) => {
  const { run, runCached } = useProject(name, ["middleware.ts", "run.ts", "routes.ts", "baker.ts", "fetch-ai-sdk.ts"]);
  const chat = (route, own = {}, options) => run("middleware.js", [route, JSON.stringify(own)], options);
  const count = ({ body }) => Object.keys(marksOf(body)).length;

  test.each(Object.keys(MARKS))("the middleware caches through %s", async (route) => {
    const { told, stderr } = await chat(route);
    expect(marksOf(told)).toEqual(MARKS[route]);
    expect(told).toMatchObject(KEYS[route] ?? {});
    expect(JSON.stringify(told)).toContain("Answer as a baker would.");
    expect(stderr).not.toContain("proem:");
  });

  const long = { ...MARK, ttl: "1h" };
  const OWN = {
    anthropic: { anthropic: { cacheControl: long } },
    bedrock: { bedrock: { cachePoint: { type: "default", ttl: "1h" } } },
    gateway: { anthropic: { cacheControl: long } },
    litellm: { openaiCompatible: { cache_control: long } },
    openrouter: { openrouter: { cacheControl: long } },
  };
  const three = { calls: [CALL, CALL, CALL] };

  test.each(Object.keys(OWN))("three calls at once leave at most four marks through %s", async (route) => {
    const { requests } = await chat(route, {}, three);
    expect(requests.map(count)).toEqual([3, 4, 4, 4]);
  });

  test.each(Object.keys(OWN))("a caller's mark in the history stays through %s", async (route) => {
    const { told } = await chat(route, { part: OWN[route] });
    const marks = marksOf(told);
    expect(Object.keys(marks).map((path) => path.split(".")[1])).toEqual([expect.any(String), "-5", "-3", "-1"]);
    expect(Object.values(marks).map(({ ttl }) => ttl)).toEqual(["1h", "1h", "1h", "1h"]);
  });

  test.each(Object.keys(OWN))("a caller's marks everywhere leave at most four through %s", async (route) => {
    const own = at(["system", "part", "tool", "output", "call"], OWN[route]);
    for (const request of (await chat(route, own, three)).requests) {
      const marks = marksOf(request.body);
      expect(count(request), Object.keys(marks).join()).toBeLessThanOrEqual(4);
      expect(Object.keys(marks).at(-1)).toMatch(/^\w+\.-1\./);
      expect(new Set(Object.values(marks).map(({ ttl }) => ttl))).toEqual(new Set(["1h"]));
    }
  });

  test.each(["anthropic", "litellm"])("a tool's result in parts keeps its form through %s", async (route) => {
    const { requests } = await chat(route, { outputPart: route === "anthropic" ? OWN.anthropic : {} }, three);
    expect(Math.max(...requests.map(count))).toBe(4);
    for (const { body } of requests) expect(Object.keys(marksOf(body)).at(-1)).toMatch(/^messages\.-1\./);
  });

  test("the gateway is not asked to add a fifth mark", async () => {
    const { told } = await chat("gateway", { call: { gateway: { caching: "auto", order: ["anthropic"] } } });
    expect(told.providerOptions.gateway).toEqual({ order: ["anthropic"] });
  });

  test("a route that Proem does not know keeps all of the caller's marks", async () => {
    const { told } = await chat("unknown", at(["system", "part"], OWN.litellm));
    expect(marksOf(told)).toEqual(
      at(
        ["0", "-5", "-1"].map((index) => `messages.${index}.cache_control`),
        long,
      ),
    );
  });

  test("Azure gets the key beside the caller's own options", async () => {
    const { told } = await chat("azure", { call: { azure: { store: false } } });
    expect(told).toMatchObject({ store: false, prompt_cache_key: KEY });
  });

  test("run gives Gemini its signature back through a compatible provider", async () => {
    const { requests } = await run("run.js", ["litellm-gemini"]);
    expect(requests[1].raw).toContain('"thought_signature":"signed-1"');
  });

  const adaptive = { thinking: { type: "adaptive" }, output_config: { effort: "high" } };
  const high = { reasoning: { effort: "high" } };
  test.each([
    ["anthropic", adaptive, true],
    ["anthropic-opus", adaptive, true],
    ["bedrock", { additionalModelRequestFields: adaptive }, true],
    ["gateway", { providerOptions: { anthropic: { thinking: { type: "adaptive" }, effort: "high" } } }, true],
    ["openrouter", high, true],
    ["openrouter-compatible", high, false],
    ["litellm", { reasoning_effort: "high" }, false],
    ["openai", { ...high, store: false }, true],
    ["azure", { ...high, store: false }, true],
  ])("run thinks, retries, calls a tool and counts through %s", async (route, thinks, signed) => {
    const usage = { input: 9000, cached: 8000, output: 20 };
    const { stdout, all, told } = await run("run.js", [route], { before: [{ status: 529 }], usage });
    const { first, second, events } = JSON.parse(stdout);
    expect(events.find(({ type }) => type === "retry")).toMatchObject({
      reason: expect.stringContaining("529"),
      waitMs: 0,
    });
    expect(all[1].raw).toBe(all[0].raw);
    expect(events.find(({ type }) => type === "tool-result")).toMatchObject({ text: "7 sacks of rye", failed: false });
    expect(first).toMatchObject({ text: "Seven sacks.", usage: { input: 18_000, cacheRead: 16_000, output: 40 } });
    expect(second.ledger).toEqual({ kind: "append" });
    expect(told).toMatchObject({ ...thinks, ...KEYS[route] });
    if (MARKS[route]) expect(marksOf(told)).toEqual(MARKS[route]);
    else expect(count({ body: told })).toBe(4);
    if (signed) expect(all[2].raw).toContain("signed-2");
  });

  describe.each(VARIANTS)("with %s replies,", (variant) => {
    test.each([
      ["claude-sonnet-4-6", "signed-1"],
      ["gemini-3-pro", "signed-1"],
      // By default the SDK sends only the ids of earlier replies.
      ["gpt-5.6-sol", "item_reference"],
    ])("cacheFetch keeps the cache of %s, whose history has %s", async (model, held) => {
      const result = await runCached("fetch-ai-sdk.js", [model, variant]);
      expectReportsOf(result);
      expect(result.requests[2].raw).toContain(held);
    });
  });
});
