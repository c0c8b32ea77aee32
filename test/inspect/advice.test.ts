import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { openAgent } from "../../src/index.js";
import { numbered, setClock } from "../support/agent.js";
import { proem } from "../support/cli.js";
import { folder, put, skillFile } from "../support/files.js";
import { call } from "../users/support.js";
import { setUp, tooWide } from "./setup.js";

const SHARED = "Never promise that a loaf is free of nuts or sesame.";
const FILES = {
  "AGENTS.md": `# Rules\n${SHARED}\n## Refunds\n${numbered(200, "Refund")}## Hours\n${numbered(30, "Hour")}`,
  "SOUL.md": `- ${SHARED.toUpperCase()}`,
  "HEARTBEAT.md": "- Check the oven.",
  "skills/used/SKILL.md": skillFile("used", "Does one thing."),
  "skills/idle/SKILL.md": skillFile("idle", "Does another."),
};
const byCode = ({ advice }) => Object.fromEntries(advice.map((one) => [one.code, one]));

test("advice comes in order of what it saves, at the session's own rhythm", async () => {
  const { agent, model, cli } = await setUp(FILES);
  expect((await agent.context()).rhythm.measured).toBe(false);
  model.script.push(call("read", { path: "skills/used/SKILL.md" }));
  for (const message of ["One.", "Two.", "Three."]) await agent.run({ message });
  const report = await agent.context();
  const advice = byCode(report);
  expect(report.rhythm).toEqual({ requestsPerDay: 4, uncachedPerDay: 1, measured: true });
  expect(advice["large-headings"].names).toEqual(["Refunds", "Hours"]);
  expect(advice["repeated-text"].message).toContain("AGENTS.md and SOUL.md");
  expect(advice["unused-skills"].names).toEqual(["idle"]);
  expect(["gateway", "read"].map((name) => advice["unused-tools"].names.includes(name))).toEqual([true, false]);
  expect(advice.heartbeats.tokensPerDay).toBe(48 * advice.heartbeats.tokens);
  // This model's cache costs $3.75 to write and $0.30 to read, for a million tokens.
  const { tokens, dollarsPerDay } = advice["large-headings"];
  expect(dollarsPerDay).toBeCloseTo((tokens * (3.75 + 3 * 0.3)) / 1e6, 8);
  const savings = report.advice.map((one) => one.dollarsPerDay);
  expect(savings).toEqual(savings.toSorted((a, b) => b - a));

  expect((await agent.doctor()).advice).toEqual(report.advice);
  expect((await agent.contextMap()).html).toContain("the agent never used 1 skill: idle");
  for (const command of ["doctor", "context"]) {
    const { stdout } = await cli(command);
    expect([/To pay less\n {2}1\. \$\d.* tokens a day/.test(stdout), tooWide(stdout)]).toEqual([true, []]);
  }
  // Without its large headings, a guest's prompt would be too short to cache.
  expect(Object.keys(byCode(await agent.context({ sender: "guest", senderId: "1" })))).toEqual(["repeated-text"]);
});

test("a prompt that is too short to cache is named, and an unknown price gives tokens alone", async () => {
  const { agent } = await setUp(FILES);
  const short = byCode(await agent.context({ mode: "none", tools: [] }));
  expect(short["too-short"].message).toMatch(/caches nothing under 1,024/);
  expect(byCode(await agent.context({ model: "local/qwen" }))["large-headings"]).toMatchObject({
    dollarsPerDay: null,
    tokensPerDay: expect.any(Number),
  });
});

test("context, doctor, explain and the map give the same true cause for each miss", async () => {
  setClock("2027-03-01T09:00:00Z");
  const { agent, model, cli } = await setUp(FILES, { defaults: { params: { cacheRetention: "short" } } });
  await agent.run({ message: "One." });
  await agent.run({ message: "Two.", thinking: "high" });
  vi.setSystemTime(new Date("2027-03-01T09:40:00Z"));
  const step = call("read", { path: "SOUL.md" });
  model.script.push(
    { ...step, usage: { input: 9000, written: 9000 } },
    ...Array(2).fill({ ...step, usage: { input: 9100, cached: 9000 } }),
  );
  await agent.run({ message: "Three.", thinking: "high" });

  const facts = { session: "main" };
  const { turns } = await agent.explain(facts);
  expect(turns.map(({ miss }) => miss)).toEqual([
    undefined,
    expect.stringContaining("thinking"),
    "the cache had expired while idle, after 40 minutes",
  ]);
  const misses = turns.slice(1).map(({ turn, at, miss }) => ({ turn, at, cause: miss }));
  expect([(await agent.context(facts)).misses, (await agent.doctor(facts)).misses]).toEqual([misses, misses]);
  const { html } = await agent.contextMap(facts);
  for (const { cause } of misses) expect(html.replaceAll("&#39;", "'")).toContain(cause);
  expect(html).toMatch(/miss, keep.*2027-03-01 09:40 UTC.*4 requests/);
  expect((await cli("explain")).stdout.replace(/\s+/g, " ")).toContain(
    "2027-03-01 09:40 UTC; 4 requests, the first with 0 of 9,000 cached",
  );
  expect((await cli("explain", "--harness", "claude")).stderr).not.toMatch(/unknown option/i);
});

test("a provider that gives no cache figures is not said to have cached nothing", async () => {
  const chunk = {
    choices: [{ delta: { content: "Hi." }, finish_reason: "stop" }],
    usage: { prompt_tokens: 5000, completion_tokens: 2 },
  };
  const server = createServer((_, res) => res.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`));
  await new Promise((resolve) => server.unref().listen(0, "127.0.0.1", resolve));
  const providers = { lab: { baseUrl: `http://127.0.0.1:${server.address().port}/v1` } };
  const { agent, cli } = await setUp(FILES, { ref: "lab/q", rest: { models: { providers } } });
  for (const message of ["One.", "Two."]) await agent.run({ message });
  expect([(await agent.status()).cacheHitRate, (await agent.doctor()).misses]).toEqual([undefined, []]);
  const texts = [(await agent.run({ message: "/status" })).text, (await agent.contextMap({ session: "main" })).html];
  for (const command of ["status", "explain", "context"]) texts.push((await cli(command, "--session", "main")).stdout);
  for (const text of texts) expect(text).toContain("not reported");
});

test.each([
  {
    ts: "2027-01-01",
    seq: 1,
    stage: "stream:context",
    system: "Be brief.",
    messages: [{ role: "user", content: "Hi." }],
  },
  { runId: "1", stage: "request", payload: { model: "m", messages: [] }, payloadDigest: "ab" },
])("explain refuses OpenClaw's redacted logs, and says how to record one", async (line) => {
  expect(await proem(["explain", put(join(folder(), "log.jsonl"), line)])).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/redacted.*proem proxy --observe --record/),
  });
});

test("the map opens a recording, with its files, its breaks and the advice", async () => {
  const body = (rules, ...said) => ({
    model: "claude-sonnet-4-6",
    tools: [{ name: "browse", input_schema: {} }],
    system: [{ type: "text", text: `You help.\n## /w/AGENTS.md\n${rules}`, cache_control: {} }],
    messages: said.map((content, n) => ({ role: n % 2 ? "assistant" : "user", content })),
  });
  const requests = [body(FILES["AGENTS.md"], "One."), body(`${FILES["AGENTS.md"]}- New.`, "One.", "Yes.", "Two.")];
  const log = put(join(folder(), "log.jsonl"), requests.map((one) => JSON.stringify(one)).join("\n"));
  const html = readFileSync((await proem(["context", "map", log])).stdout.trim(), "utf8");
  expect(html).toMatch(/aria-label="AGENTS.md, [\d,]+ tokens, Workspace files"/);
  expect(html).toMatch(/\$0\.0\d+ and .* most tokens of AGENTS.md[\s\S]*never used 1 tool: browse/);
  expect(html).toMatch(/line 2[\s\S]*miss, break.*the file AGENTS.md changed/);
});

test("the map of an empty folder names the files that it lacks", async () => {
  const { html } = await (await openAgent({ workspace: folder(), config: {} })).contextMap();
  expect([/class="alerts">.*has no AGENTS.md, SOUL.md/.test(html), html.includes("Nothing was cut")]).toEqual([
    true,
    false,
  ]);
});
