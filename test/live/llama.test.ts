import { appendFileSync, existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import OpenAI from "openai";
import { afterAll, beforeAll, expect, test } from "vitest";
import { FILES, numbered } from "../support/agent.js";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { freePort } from "../support/ports.js";
import { tinyModel } from "../support/tiny-model.js";
import { condaProgram, startServer } from "./programs.js";
import { REPLIES, startProxy } from "./proxy-setup.js";

/** Like many real templates, it puts the tools after the system text and rejects a later system message. */
const TEMPLATE = `{%- for message in messages -%}
{%- if message.role == "system" and not loop.first -%}
{{- raise_exception("System message must be at the beginning.") -}}
{%- endif -%}
[{{ message.role }}]{{ message.content or "" }}
{%- if loop.first and tools -%}[tools]{{ tools | tojson }}{%- endif -%}
{%- for call in message.tool_calls or [] -%}[call]{{ call.function | tojson }}{%- endfor -%}
[end]
{%- endfor -%}
{%- if add_generation_prompt -%}[assistant]{%- endif -%}`;
const WINDOW = 32_768;

function findServer() {
  const onPath = process.env.PATH.split(delimiter).map((one) => join(one, "llama-server"));
  const found = process.env.PROEM_LIVE_LLAMA_SERVER ?? onPath.find(existsSync);
  return found ?? condaProgram("llama", "llama.cpp", "llama-server");
}

let server = null;
let url = "";

beforeAll(async () => {
  const [program, port] = [findServer(), await freePort()];
  const model = put(join(folder(), "tiny.gguf"), tinyModel(TEMPLATE));
  // One slot and no spare cache: only a request that extends the last can be served from it.
  const options = `--host 127.0.0.1 --port ${port} --ctx-size ${WINDOW} --parallel 1 --cache-ram 0 --threads 1`;
  const args = ["--model", model, ...options.split(" "), "--jinja", "--metrics", "--offline"];
  url = `http://127.0.0.1:${port}`;
  server = await startServer(program, args, `${url}/health`);
});
afterAll(() => server?.kill("SIGKILL"));

/** The prompt tokens that the server has had to process since it started. */
const processed = async () =>
  Number(/^llamacpp:prompt_tokens_total (\S+)/m.exec(await (await fetch(`${url}/metrics`)).text())[1]);

function startAgent(facts = {}) {
  const cwd = folder({ ...FILES, "MEMORY.md": `# Memory\n${numbered(200, "Fact")}` });
  const config = put(join(folder(), "proem.json"), {
    models: { providers: { llamacpp: { baseUrl: `${url}/v1`, models: [{ id: "tiny", ...facts }] } } },
    agents: { defaults: { model: "llamacpp/tiny", params: { temperature: 0, maxTokens: 8 } } },
  });
  async function run(...args) {
    const before = await processed();
    const { code, stdout, stderr } = await proem(["run", "--config", config, "--json", ...args], { cwd });
    expect(code, stderr).toBe(0);
    const result = JSON.parse(stdout);
    const fresh = (await processed()) - before;
    return { ...result, fresh, reused: 1 - fresh / result.usage.input };
  }
  return { run, remember: (line) => appendFileSync(join(cwd, "MEMORY.md"), `${line}\n`) };
}

test("the turn after a file edit reuses at least 98% of the prompt", async ({ annotate }) => {
  const { run, remember } = startAgent();
  expect((await run("-m", "Hello.")).reused).toBeLessThan(0.2);
  remember("- Rye comes on Friday.");
  const edited = await run("-m", "Any news?");
  await annotate(`processed ${edited.fresh} of ${edited.usage.input} tokens`);
  expect(edited.ledger).toEqual({ kind: "append" });
  expect(edited.reused).toBeGreaterThanOrEqual(0.98);
  expect(edited.usage.cacheRead).toBe(edited.usage.input - edited.fresh);
  expect((await run("--trigger", "heartbeat")).reused).toBeGreaterThanOrEqual(0.98);
  expect((await run("-m", "/compact")).reused).toBeGreaterThanOrEqual(0.98);

  // The same edit, folded into the system text, shows what the note has saved.
  await run("-m", "Go on.");
  remember("- Spelt comes on Monday.");
  await run("-m", "/refresh");
  expect((await run("-m", "Any news?")).reused).toBeLessThan(0.8);
});

test("a template that rejects a later system message gets the note in the user's turn, still cached", async () => {
  const { run, remember } = startAgent({ compat: { supportsMidConvoSystemMessages: true } });
  await run("-m", "Hello.");
  remember("- Rye comes on Friday.");
  const edited = await run("-m", "Any news?");
  expect(edited.notices.map(({ code }) => code)).toContain("system-role");
  expect(edited.reused).toBeGreaterThanOrEqual(0.98);
});

test("the server's own overflow error leads to compaction", async () => {
  const { run } = startAgent();
  const { usage } = await run("-m", "Hello.");
  const filler = "x".repeat(Math.floor((WINDOW - usage.input) * 0.6));
  await run("-m", filler);
  expect((await run("-m", filler)).ledger).toEqual({ kind: "rebase", reason: "compaction" });
});

test("through the proxy, a changed system text reuses at least 95% of the prompt", async ({ annotate }) => {
  /** The share of the second request that the server did not process. */
  async function reusedAt(base) {
    const { completions } = new OpenAI({ baseURL: `${base}/v1`, apiKey: "dummy-key-for-tests", maxRetries: 0 }).chat;
    const history = [];
    async function say(content, day) {
      history.push({ role: "user", content });
      const system = { role: "system", content: `Rye comes on ${day}.\n${numbered(400, "Fact")}` };
      // Left alone, this model says only "z", by which no conversation can be told from another.
      const reply = REPLIES[history.length >> 1];
      const body = { model: "tiny", messages: [system, ...history], grammar: `root ::= "${reply}"` };
      const { choices, usage } = await completions.create(body);
      history.push(choices[0].message);
      expect(choices[0].message.content).toBe(reply);
      return usage;
    }
    await say("Hello.", "Friday");
    const before = await processed();
    const { prompt_tokens } = await say("Any news?", "Monday");
    return 1 - ((await processed()) - before) / prompt_tokens;
  }
  const proxy = await startProxy(url);
  const [proxied, direct] = [await reusedAt(proxy.url), await reusedAt(url)];
  await annotate(`reused ${proxied.toFixed(3)} through the proxy, and ${direct.toFixed(3)} without it`);
  const lines = await proxy.stop();
  expect(proxied).toBeGreaterThanOrEqual(0.95);
  expect(direct).toBeLessThan(0.1);
  expect(lines[1]).toContain("noted");
});
