import { createHash } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { FILES } from "../support/agent.js";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { startModel } from "../support/model.js";
import { freePort } from "../support/ports.js";
import { tinyModel } from "../support/tiny-model.js";
import { condaProgram, startServer } from "./programs.js";

/** Ollama takes tools only for a model whose template names them. */
const TEMPLATE = `{{ if .Tools }}[tools]{{ range .Tools }}{{ . }}{{ end }}{{ end }}
{{- range .Messages }}[{{ .Role }}]{{ .Content }}
{{- if .ToolCalls }}[call]{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}{{ end }}[end]
{{- end }}[assistant]`;
const WINDOW = 32_768;

let server = null;
let url = "";

async function post(path, body) {
  const response = await fetch(url + path, { method: "POST", body });
  if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
}

beforeAll(async () => {
  const program = condaProgram("ollama", "ollama=*=cpu*", "ollama");
  url = `http://127.0.0.1:${await freePort()}`;
  const env = { HOME: folder(), TMPDIR: folder(), OLLAMA_HOST: url, OLLAMA_NO_CLOUD: "1" };
  server = await startServer(program, ["serve"], `${url}/api/version`, { env });
  const weights = tinyModel("");
  const digest = `sha256:${createHash("sha256").update(weights).digest("hex")}`;
  await post(`/api/blobs/${digest}`, weights);
  const model = { model: "tiny", files: { "tiny.gguf": digest }, template: TEMPLATE, parameters: { num_thread: 1 } };
  await post("/api/create", JSON.stringify({ ...model, stream: false }));
});
// Ollama ends the process that runs its model only if it is left to stop by itself.
afterAll(() => server?.kill("SIGTERM") && once(server, "exit"));

function startAgent({ files, providers } = {}) {
  const cwd = folder({ ...FILES, ...files });
  const ollama = { baseUrl: url, models: [{ id: "tiny", contextWindow: WINDOW }] };
  const config = put(join(folder(), "proem.json"), {
    models: { providers: { ...providers, ollama } },
    agents: { defaults: { model: "ollama/tiny", params: { temperature: 0, maxTokens: 8 } } },
  });
  const attempt = (...args) => proem(["run", "--config", config, "--json", ...args], { cwd });
  async function run(...args) {
    const { code, stdout, stderr } = await attempt(...args);
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  }
  return { run, attempt };
}

// The model has a token for each byte, so a count shows exactly what it was given.
test("the window reaches the server, which counts a prompt of over 4,096 tokens whole", async () => {
  const { run } = startAgent();
  const short = await run("--session", "one", "-m", "x");
  expect(short).toMatchObject({ text: "z", notices: [] });
  expect(short.usage.input).toBeGreaterThan(4096);
  const long = await run("--session", "two", "-m", "x".repeat(10_001));
  expect(long.usage.input - short.usage.input).toBe(10_000);
  const { models } = await (await fetch(`${url}/api/ps`)).json();
  expect(models).toMatchObject([{ context_length: WINDOW }]);
});

test("tools, and a history of calls and results, reach the model", async () => {
  // This model calls no tool, so another one makes the history.
  const other = await startModel();
  onTestFinished(other.close);
  async function inputAfter(session, path, note) {
    const { run } = startAgent({ files: { [path]: note }, providers: other.config().models.providers });
    other.script.push({ call: { name: "read", input: { path } } }, { text: "Read." });
    await run("--session", session, "--model", "local/qwen", "-m", "Read the note.");
    return (await run("--session", session, "--model", "ollama/tiny", "-m", "Go on.")).usage.input;
  }
  const plain = await inputAfter("one", "a.txt", "x");
  expect(await inputAfter("two", "a.txt", "x".repeat(501))).toBe(plain + 500);
  expect(await inputAfter("six", "abcd.txt", "x")).toBe(plain + 3);
  const withoutTools = await startAgent().run("--session", "ten", "--tools", "", "-m", "Go on.");
  expect(plain - withoutTools.usage.input).toBeGreaterThan(JSON.stringify(other.requests[0].body.tools).length / 2);
});

test("a history that outgrows the window is compacted, and not cut", async () => {
  const { run } = startAgent();
  const { usage } = await run("-m", "Hello.");
  const filler = "x".repeat(Math.floor((WINDOW - usage.input) * 0.6));
  expect((await run("-m", filler)).ledger).toEqual({ kind: "keep" });
  expect((await run("-m", filler)).ledger).toEqual({ kind: "rebase", reason: "compaction" });
});

test("one message that is over the window is an error, and the session goes on", async () => {
  const { run, attempt } = startAgent();
  const { code, stderr } = await attempt("-m", "x".repeat(WINDOW));
  expect(code).toBe(1);
  expect(stderr).toContain("exceeds the context length. Send less");
  expect((await run("-m", "Hello.")).text).toBe("z");
});

test("an unknown model is an error that names it", async () => {
  const { code, stderr } = await startAgent().attempt("--model", "ollama/absent", "-m", "Hello.");
  expect(code).toBe(1);
  expect(stderr).toContain("ollama/absent failed with 404: model 'absent' not found. Check the model's id");
});
