import { execFile } from "node:child_process";
import { once } from "node:events";
import { readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { FILES } from "../support/agent.js";
import { BIN, proem } from "../support/cli.js";
import { folder } from "../support/files.js";
import { MODELS, startModel } from "../support/model.js";
import { addedBy, wireText } from "../support/wire.js";

async function start(ref = MODELS.anthropic) {
  const model = await startModel();
  onTestFinished(() => model.close());
  const cwd = folder(FILES);
  const env = { PROEM_CONFIG: join(folder({ "proem.json": model.config(ref) }), "proem.json") };
  return { model, cwd, run: (args, options) => proem(["run", ...args], { cwd, env, ...options }), env };
}

const until = (condition) => vi.waitUntil(condition, { timeout: 50_000, interval: 20 });

test("it streams the reply, runs a tool, and goes on from standard input", async () => {
  const { model, run } = await start();
  model.script.push({ call: { name: "read", input: { path: "USER.md" } } }, { text: "A baker." });
  expect(await run(["-m", "Who am I?"])).toMatchObject({
    code: 0,
    stdout: "A baker.\n",
    stderr: expect.stringContaining("read"),
  });
  const { stdout } = await run(["--json"], { input: "\ufeffAnd now?\r\n" });
  expect(JSON.parse(stdout)).toMatchObject({ session: "main", text: "Reply 3.", ledger: { kind: "keep" } });
  expect(addedBy(model.requests[1], model.requests[2]).map(({ text }) => text)).toEqual(["A baker.", "And now?"]);
});

test("/context and /model status are answered without the model", async () => {
  const { model, run } = await start();
  expect((await run(["-m", "/context list"])).stdout).toContain("MEMORY.md");
  expect((await run(["-m", "/model status"])).stdout).toContain(MODELS.anthropic);
  expect(model.requests).toEqual([]);
});

test("a provider's name may have capitals, and half a name is refused", async () => {
  const { run } = await start();
  expect((await run(["--model", "OpenAI/gpt-5.5", "-m", "Hi"])).stdout).toBe("Reply 1.\n");
  for (const name of ["anthropic/", "sonnet"])
    expect((await run(["--model", name, "-m", "Hi"])).stderr).toContain(`"${name}" names no model`);
});

test("piped input beside -m is not dropped in silence", async () => {
  const { cwd, env } = await start();
  const line = ["-c", 'echo diff | "$0" "$1" run -m Review', process.execPath, BIN];
  const { stderr } = await promisify(execFile)("sh", line, { cwd, env: { ...process.env, ...env } });
  expect(stderr).toContain("standard input is not sent");
});

test.each([
  ["anthropic/claude-sonnet-5", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "anthropic"],
  ["openai/gpt-5.5", "OPENAI_BASE_URL", "OPENAI_API_KEY", "openai"],
  ["google/gemini-3-pro", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "gemini"],
])("%s needs no config, and render --format prints its body", async (ref, urlVariable, keyVariable, format) => {
  const { model, cwd } = await start();
  const args = ["--model", ref, "-m", "Hello."];
  const rendered = await proem(["render", "--format", format, ...args], { cwd });
  const env = { [urlVariable]: model.url, [keyVariable]: "dummy-from-env" };
  expect((await proem(["run", ...args], { cwd, env })).stdout).toBe("Reply 1.\n");
  expect(JSON.stringify(model.requests[0].headers)).toContain("dummy-from-env");
  const undated = (text) => text.replace(/Today is [^.]*/, "");
  expect(undated(rendered.stdout)).toBe(undated(`${model.requests[0].raw}\n`));
});

test.each([
  [["-m", "Hi"], 1, /No model is set.*--model.*ANTHROPIC_API_KEY/],
  [["-m", "Hi", "--model", "anthropic/claude-sonnet-5"], 1, /needs a key. Set ANTHROPIC_API_KEY/],
  [["-m", "Hi", "--model", "antropic/claude"], 1, /No provider is set up.*use one of: anthropic/],
  [[], 2, /no message/],
])("%j exits with %i and one line", async (args, code, message) => {
  const result = await proem(["run", ...args]);
  expect(result).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(message) });
  expect(result.stderr.trim().split("\n")).toHaveLength(1);
});

test("a heartbeat's acknowledgement is not printed, and an alert is", async () => {
  const { model, run } = await start();
  model.script.push({ text: "HEARTBEAT_OK" }, { text: "The oven is cold." });
  expect(await run(["--trigger", "heartbeat"])).toMatchObject({ code: 0, stdout: "" });
  expect(await run(["--trigger", "heartbeat"])).toMatchObject({ code: 0, stdout: "The oven is cold.\n" });
});

test("processes on one session take turns", async () => {
  const { model, run } = await start();
  const results = await Promise.all(["A.", "B.", "C."].map((words) => run(["-m", words])));
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0]);
  expect([1, 2].map((n) => addedBy(model.requests[n - 1], model.requests[n])?.length)).toEqual([2, 2]);
});

test("Ctrl-C keeps what was shown, and frees the session", async () => {
  const { model, run } = await start();
  model.script.push({ text: "I was saying that", hang: true });
  const running = run(["-m", "One."]);
  await until(() => running.output.stdout);
  running.child.kill("SIGINT");
  expect(await running).toMatchObject({ code: 130, stderr: "proem: Stopped. The session is intact.\n" });
  expect(readdirSync(join(process.env.HOME, ".proem/sessions")).filter((name) => name.includes("lock"))).toEqual([]);
  await run(["-m", "Two."]);
  expect(addedBy(...model.requests)[0].text).toMatch(/^I was saying that/);
});

test("a kill in mid-turn loses no finished turn, and its lock lapses", async () => {
  const { model, run } = await start();
  await run(["-m", "One."]);
  model.script.push({ call: { name: "read", input: { path: "USER.md" } } }, { text: "Half", hang: true });
  const running = run(["-m", "Two."]);
  await until(() => model.requests.length === 3);
  running.child.kill("SIGKILL");
  await once(running.child, "close");
  // This stands in for the five seconds after which the lock is stale.
  const sessions = join(process.env.HOME, ".proem/sessions");
  const lock = readdirSync(sessions).find((name) => name.endsWith(".lock"));
  utimesSync(join(sessions, lock), 1, 1);
  expect((await run(["-m", "Three."])).code).toBe(0);
  expect(addedBy(...model.requests.slice(-2))).toHaveLength(2);
  expect(wireText(model.requests[3])).toMatch(/One\.[\s\S]*Reply 1\.[\s\S]*Two\.[\s\S]*Three\.$/);
});
