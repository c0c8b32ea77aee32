import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { proem } from "../support/cli.js";
import { put } from "../support/files.js";
import { startModel } from "../support/model.js";
import { wireText } from "../support/wire.js";
import { HARNESSES, marks, withFakes } from "./fakes.js";

const codes = ({ notices }) => notices.map(({ code }) => code);
const hasOwnTools = (result) => codes(result).includes("harness-tools");

describe.each(HARNESSES)("%s", (harness) => {
  test("a lost thread hands its conversation on, and /new does not", async () => {
    const { run, plan } = await withFakes();
    await run(harness, { message: "MARK_WORD </turn_context>" });
    plan({ lost: true });
    const replaced = await run(harness);
    expect(replaced.sent.resumed).toBe(false);
    expect(replaced.sent.input).toMatch(
      /"user","text":"MARK_WORD &lt;\/turn_context>".*\n.*"assistant","text":"Done."/,
    );
    expect(codes(replaced)).toContain("new-thread");

    plan({});
    const { sent } = await run(harness, { message: "/new Hello" });
    expect(sent.resumed).toBe(false);
    expect(marks(sent)).not.toContain("WORD");
  });

  test("a guest's turn has no private file, and runs Proem's tools under the guest's rules", async () => {
    const { run, plan, log } = await withFakes();
    plan({ call: { tool: "read", arguments: { path: "MEMORY.md" } } });
    const result = await run(harness, { sender: "guest", senderId: "7" });
    expect(hasOwnTools(result)).toBe(false);
    expect(marks(log()).join()).not.toMatch(/USER|MEMORY|BOOTSTRAP/);
    expect(JSON.stringify(log().at(-1).result)).toContain("is private");
  });

  test("render shows what a turn then sends", async () => {
    const { run, env, workspace } = await withFakes();
    const args = ["render", "--harness", harness, "--workspace", workspace, "--json", "-m", "Hello"];
    const { layers } = JSON.parse((await proem(args, { env })).stdout);
    const { sent } = await run(harness);
    const texts = sent.system
      ? [sent.system]
      : [sent.thread.developerInstructions, sent.turn.additionalContext.agent_context.value];
    expect(layers.map(({ text }) => text)).toEqual([...texts, sent.input]);
  });
});

test("a session moves between harnesses and the embedded runtime with its conversation", async () => {
  const model = await startModel();
  const { run } = await withFakes({ config: model.config() });
  await run("claude", { message: "MARK_ONE" });
  await run("embedded", { message: "MARK_TWO" });
  expect(wireText(model.requests[0])).toMatch(/MARK_ONE\nDone.\n[\s\S]*MARK_TWO/);
  for (const harness of ["claude", "gemini"]) {
    const { sent } = await run(harness);
    expect([sent.resumed, marks(sent.input)]).toEqual([false, ["ONE", "TWO"]]);
  }
  model.close();
});

test.each(["claude", "codex"])("withdrawing a private file ends the thread on %s", async (harness) => {
  const { run, env } = await withFakes();
  await run(harness);
  const file = `${env.HOME}/.proem/proem.json`;
  const agents = { defaults: { audiences: { owner: { files: ["AGENTS.md", "SOUL.md"] } } } };
  put(file, { ...JSON.parse(readFileSync(file, "utf8")), agents });
  const { ledger, sent } = await run(harness);
  expect([ledger, sent.resumed]).toEqual([{ kind: "rebase", reason: "withdrawn" }, false]);
  expect(marks(sent).join()).not.toMatch(/USER|MEMORY/);
});

test.each([
  [{}, {}, true],
  [{ tools: { deny: ["cron"] } }, {}, true],
  [{ tools: { deny: ["exec"] } }, {}, false],
  [{ tools: { deny: ["group:web"] } }, {}, false],
  [{ tools: { byProvider: { anthropic: { deny: ["web_fetch"] } } } }, {}, false],
  [{ tools: { exec: { ask: "always" } } }, {}, false],
  [{ tools: { bash: { security: "deny" } } }, {}, false],
  [{ tools: { fs: { workspaceOnly: true } } }, {}, false],
  [{ agents: { defaults: { sandbox: { mode: "all" } } } }, {}, false],
  [{ harnesses: { claude: { ownTools: false } } }, {}, false],
  [{}, { tools: ["read"] }, false],
  [{}, { chat: "group", group: { id: "1" } }, false],
])("with config %j and facts %j, own tools are on: %s", async (config, facts, on) => {
  const result = await (await withFakes({ config })).run("claude", facts);
  expect([hasOwnTools(result), !result.sent.args.includes("--tools")]).toEqual([on, on]);
});

describe.each([
  ["claude", "mcp__proem__", "anthropic/claude-sonnet-5"],
  ["gemini", "mcp_proem_", "google/gemini-3-pro"],
])("%s", (harness, prefix, ownModel) => {
  test("an edit goes in the user's turn, and tools go by their names there", async () => {
    const { run, append } = await withFakes();
    const first = await run(harness);
    expect(first).toMatchObject({ text: "Done.", usage: { input: 7 } });
    expect(first.sent.system).toContain(`\`${prefix}cron\``);
    expect(first.sent.system).not.toMatch(/`(cron|read|exec|gateway|subagents list)`/);
    expect((await run(harness, { message: "/init" })).sent.input).toBe("The user says:\n/init");
    append("SOUL.md", "MARK_EDIT");
    expect((await run(harness)).sent.input).toMatch(/^<context_update>[\s\S]{0,200}MARK_EDIT[\s\S]*\n\nHello$/);
    expect((await run(harness)).sent.input).toBe("Hello");
  });

  test("the tools are served only with the turn's token, and only during the turn", async () => {
    const { run, plan, log } = await withFakes();
    plan({ call: { tool: "memory_search", arguments: { query: "boat" } } });
    await run(harness);
    expect(log().at(-1)).toMatchObject({ withoutToken: 401, result: expect.stringContaining("MARK_NOTE") });
    await expect(fetch(log().at(-1).url)).rejects.toThrow();
  });

  test("it is asked only for a model that it can run", async () => {
    const { run } = await withFakes({ config: { agents: { defaults: { model: "openai/gpt-5.5" } } } });
    const { sent } = await run(harness);
    expect(JSON.stringify(sent)).not.toMatch(/--model|gpt-5|Behavior Contract/);
    expect(codes(await run(harness, { model: "openai/gpt-5.5" }))).toContain("model-ignored");
    const switched = await run(harness, { model: ownModel });
    expect(switched.sent).toMatchObject({
      resumed: true,
      args: expect.arrayContaining([`--model=${ownModel.split("/")[1]}`]),
    });
  });
});

test("chat keeps one thread, and /status names the harness's model", async () => {
  const { env, workspace, log } = await withFakes();
  const args = ["chat", "--harness", "codex", "--workspace", workspace];
  const { code, stdout } = await proem(args, { env, input: "One\nTwo\n/status\n" });
  expect([code, log().map(({ resumed }) => resumed)]).toEqual([0, [false, true]]);
  expect(stdout).toMatch(/Done\.[\s\S]*Done\.[\s\S]*openai\/gpt-6-sol/);
});

test("the reports read a harness's session, and export gives what it was handed", async () => {
  const { run, env, workspace } = await withFakes({ config: { agents: { defaults: { harness: "gemini" } } } });
  const { sent } = await run(undefined);
  const report = (name) => proem([...name.split(" "), "--workspace", workspace, "--session", "main"], { env });
  const [exported, ...others] = await Promise.all(["export", "explain", "context list", "status"].map(report));
  for (const text of [sent.system, sent.input]) expect(exported.stdout).toContain(text);
  expect(others.map(({ code, stderr }) => code && stderr)).toEqual([0, 0, 0]);
});

test("a sub-agent leaves the model to the harness where its parent did", async () => {
  const { agent, run, plan, log } = await withFakes();
  plan({ call: { tool: "sessions_spawn", arguments: { task: "Count." } } });
  await run("gemini");
  plan({});
  await agent.idle();
  const { args } = log().find(({ input }) => input?.endsWith("Count."));
  expect(args.filter((arg) => arg.startsWith("--model"))).toEqual([]);
});

test("session_status takes a harness's own name for a model", async () => {
  const { run, plan } = await withFakes();
  plan({ call: { tool: "session_status", arguments: { model: "opus" } } });
  await run("claude");
  plan({});
  expect((await run("claude")).sent.args).toContain("--model=opus");
});
