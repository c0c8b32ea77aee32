import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { BIN, proem } from "../support/cli.js";
import { folder } from "../support/files.js";
import { markedWorkspace, marks } from "./fakes.js";

async function connect(args = [], config = {}) {
  const workspace = markedWorkspace({ "skills/knots/bowline.md": "MARK_BOWLINE" });
  const client = new Client({ name: "test", version: "1" });
  const env = { HOME: folder({ ".proem/proem.json": config }) };
  const command = [BIN, "mcp", "--workspace", workspace, ...args];
  await client.connect(new StdioClientTransport({ command: process.execPath, args: command, env, stderr: "ignore" }));
  onTestFinished(() => client.close());
  return {
    client,
    workspace,
    tools: async () => (await client.listTools()).tools.map(({ name }) => name).sort(),
    async call(name, input = {}) {
      const { content, isError } = await client.callTool({ name, arguments: input });
      return `${isError ? "FAILED " : ""}${content[0].text}`;
    },
  };
}

test("the owner gets the prompt, skills, memory, status and the context report", async () => {
  const { client, workspace, tools, call } = await connect();
  expect((await tools()).join()).toBe(
    "context_report,memory_get,memory_search,session_status,skill_get,skill_search,system_prompt",
  );
  const prompt = (await client.getPrompt({ name: "system" })).messages[0].content.text;
  expect(marks(prompt)).toEqual([
    "AGENTS",
    "BOOTSTRAP",
    "HEARTBEAT",
    "IDENTITY",
    "MEMORY",
    "SKILL",
    "SOUL",
    "TOOLS",
    "USER",
  ]);
  expect(prompt).not.toMatch(/`(exec|cron|read)`/);
  expect(await call("system_prompt")).toBe(prompt);
  expect(await call("memory_search", { query: "boat" })).toContain("MARK_NOTE");
  expect(await call("memory_get", { path: "memory/boat.md" })).toContain("MARK_NOTE");
  expect(await call("skill_search", { query: "knots" })).toContain("MARK_SKILL");
  expect(await call("skill_get", { name: "knots", file: "bowline.md" })).toContain("MARK_BOWLINE");
  expect(await call("session_status")).toContain(`${new Date().getUTCFullYear()}`);
  expect(await call("context_report")).toMatch(/SOUL.md/);

  const { resources } = await client.listResources();
  expect(resources.map(({ uri }) => uri)).toEqual(["proem://prompt", "proem://context", "proem://skills/knots"]);
  expect((await client.readResource({ uri: "proem://skills/knots" })).contents[0].text).toContain(
    "Follow these steps.",
  );
  appendFileSync(join(workspace, "SOUL.md"), "MARK_EDIT\n");
  expect((await client.readResource({ uri: "proem://prompt" })).contents[0].text).toContain("MARK_EDIT");

  expect(await call("memory_search", { query: 7 })).toMatch(/^FAILED .*query/);
  expect(await call("exec", { command: "true" })).toMatch(/^FAILED .*no tool "exec"/);
  await expect(client.readResource({ uri: "proem://skills/none" })).rejects.toThrow();
  await expect(client.getPrompt({ name: "other" })).rejects.toThrow(/no prompt "other"/);
});

test("a group gets nothing private by any route", async () => {
  const { client, tools, call } = await connect(["--chat", "group"]);
  expect(await tools()).toEqual(["session_status", "skill_get", "skill_search", "system_prompt"]);
  expect(marks(await call("system_prompt")).join()).not.toMatch(/USER|MEMORY|BOOTSTRAP/);
  expect(await call("memory_search", { query: "boat" })).toMatch(/^FAILED/);
  expect(await call("context_report")).toMatch(/^FAILED/);
  expect(await call("skill_get", { name: "knots", file: "../../MEMORY.md" })).toMatch(/^FAILED .*outside the skill/);
  await expect(client.readResource({ uri: "proem://context" })).rejects.toThrow();
});

test("tool policy holds", async () => {
  const { client, tools, call } = await connect([], { tools: { deny: ["group:memory", "read"] } });
  expect((await tools()).join()).not.toMatch(/memory|skill_get/);
  expect(await call("skill_get", { name: "knots" })).toMatch(/^FAILED/);
  await expect(client.readResource({ uri: "proem://skills/knots" })).rejects.toThrow();
});

test("it ends when its client leaves, and a bad workspace stops it at once", async () => {
  expect(await proem(["mcp"])).toMatchObject({ code: 0, stdout: "" });
  expect(await proem(["mcp", "--workspace", "nowhere"], { input: null })).toMatchObject({ code: 1, stdout: "" });
});
