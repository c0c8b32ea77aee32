import { join } from "node:path";
import { expect, test } from "vitest";
import { folder, put } from "../support/files.js";
import { marks, withFakes } from "./fakes.js";

const GPT5 = { model: "openai/gpt-5.5" };
const turnScoped = ({ turn }) => turn.collaborationMode?.settings.developer_instructions;

test("each file takes its route, and the catalogue chooses the carrier", async () => {
  const { run, plan } = await withFakes();
  const { sent } = await run("codex", GPT5);
  expect(marks(sent.thread)).toEqual(["TOOLS"]);
  expect(marks(turnScoped(sent))).toEqual(["IDENTITY", "SKILL", "SOUL", "USER"]);
  expect(marks(sent.input)).toEqual(["BOOTSTRAP"]);
  expect(sent.turn.additionalContext).toEqual({});
  expect(turnScoped(sent)).toMatch(/MEMORY.md.*`memory_search`.*`memory_get`/);
  expect(JSON.stringify(sent)).not.toMatch(/`(read|exec|process)`/);

  plan({ models: [{ slug: "gpt-5.5", model_messages: { collaboration_modes: {} } }] });
  const moved = (await run("codex", GPT5)).sent;
  expect([moved.resumed, turnScoped(moved)]).toEqual([false, undefined]);
  expect(moved.turn.additionalContext.agent_context.value).toBe(turnScoped(sent));
});

test.each([
  ["tools are off", {}, { tools: [] }],
  ["memory search is denied", { tools: { deny: ["memory_search"] } }, {}],
  ["the agent's own workspace is another", { agents: { defaults: { workspace: folder() } } }, {}],
])("MEMORY.md goes in the user's turn, once, when %s", async (_, config, facts) => {
  const { run } = await withFakes({ config });
  expect(marks((await run("codex", facts)).sent.input)).toEqual(["BOOTSTRAP", "MEMORY"]);
  expect((await run("codex", facts)).sent.input).toBe("Hello");
});

test.each([
  ["is cut", { "AGENTS.md": `MARK_AGENTS\n${"A rule to keep.\n".repeat(2200)}` }, "file-cut"],
  ["is UTF-16", { "AGENTS.md": Buffer.from("\ufeffMARK_AGENTS", "utf16le") }],
  ["has an override beside it", { "AGENTS.override.md": "Other rules." }],
])("Proem sends AGENTS.md itself when it %s", async (_, files, code = "project-docs-off") => {
  const { sent, notices } = await (await withFakes({ files })).run("codex");
  expect([sent.thread.config.project_doc_max_bytes, marks(sent.thread)]).toEqual([0, ["AGENTS", "TOOLS"]]);
  expect(notices.map((notice) => notice.code)).toContain(code);
});

test("only a heartbeat is pointed to HEARTBEAT.md, and only while it holds a task", async () => {
  const { run, workspace } = await withFakes();
  const noteOn = async (trigger) => (await run("codex", { trigger })).sent.turn.additionalContext.heartbeat?.value;
  expect([await noteOn("heartbeat"), await noteOn("user")]).toEqual([
    expect.stringContaining("HEARTBEAT.md"),
    undefined,
  ]);
  put(join(workspace, "HEARTBEAT.md"), "# Tasks\n");
  expect(await noteOn("heartbeat")).toBeUndefined();
});

test("updates are added to unchanged instructions, and a compaction brings back only what it may drop", async () => {
  const { run, append, plan } = await withFakes();
  const first = (await run("codex", GPT5)).sent;
  for (const mark of ["MARK_ONE", "MARK_TWO"]) {
    append("SOUL.md", mark);
    plan({ compact: mark === "MARK_TWO" });
    const { sent } = await run("codex", GPT5);
    expect([sent.thread.developerInstructions, turnScoped(sent)]).toEqual([
      first.thread.developerInstructions,
      turnScoped(first),
    ]);
    expect(marks(Object.values(sent.turn.additionalContext).at(-1))).toEqual([mark.slice(5)]);
  }
  plan({});
  const { sent } = await run("codex", GPT5);
  expect(Object.values(sent.turn.additionalContext).map(marks)).toEqual([["ONE"], ["TWO"], ["BOOTSTRAP"]]);
  expect(sent.input).toContain("Today is");
});

test("a tool with a reserved name gets another, and still runs", async () => {
  const tools = ["wait", "mcp__x"].map((name) => ({
    name,
    description: "Mine.",
    parameters: { type: "object" },
    run: () => name,
  }));
  const { run, plan, log } = await withFakes({ options: { tools } });
  plan({ call: { tool: "proem_wait", arguments: {} } });
  const { sent } = await run("codex");
  expect(sent.thread.dynamicTools.slice(-2).map(({ name }) => name)).toEqual(["proem_wait", "proem_mcp__x"]);
  expect(log().at(-1).result).toEqual({ contentItems: [{ type: "inputText", text: "wait" }], success: true });
});

test("Codex's sub-agents are off unless its config asks for them, which gets a warning", async () => {
  const { run, plan } = await withFakes();
  expect((await run("codex")).sent.thread.config.agents).toEqual({ enabled: false });
  plan({ config: { agents: { enabled: true } } });
  const { sent, notices } = await run("codex");
  expect([sent.thread.config.agents, notices.at(-1).code]).toEqual([undefined, "subagents-inherit"]);
});
