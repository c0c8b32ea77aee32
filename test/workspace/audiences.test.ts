import { linkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { excerptFinder } from "../../src/workspace/excerpts.js";
import { folder } from "../support/files.js";
import { agentWith, blockText, renderWith } from "../support/render.js";

const NAMES = ["AGENTS", "SOUL", "IDENTITY", "USER", "TOOLS", "BOOTSTRAP", "MEMORY", "HEARTBEAT"];
const MARKED = Object.fromEntries(NAMES.map((name) => [`${name}.md`, `mark-of-${name}`]));
const marks = (text) => [...text.matchAll(/mark-of-(\w+)/g)].map(([, name]) => name);
const SHARED = ["AGENTS", "SOUL", "IDENTITY", "TOOLS", "HEARTBEAT"];

test.each([
  [{}, NAMES],
  [{ sender: "guest" }, SHARED],
  [{ chat: "group", sender: "owner" }, SHARED],
  [{ mode: "minimal" }, ["AGENTS", "TOOLS"]],
  [{ trigger: "cron" }, ["AGENTS", "SOUL", "IDENTITY", "USER", "TOOLS"]],
  [{ trigger: "cron", chat: "group" }, ["AGENTS", "SOUL", "IDENTITY", "TOOLS"]],
])("a turn with %j gets %j, and the rest are named", async (facts, expected) => {
  const agent = await agentWith(MARKED);
  const { body, notices } = await agent.renderRequest({ ...facts, model: "llamacpp/m", message: "Hi" });
  expect(marks(body)).toEqual(expected);
  expect(notices.filter(({ code }) => code === "withheld").map(({ path }) => path)).toEqual(
    NAMES.filter((name) => !expected.includes(name)).map((name) => join(agent.workspace, `${name}.md`)),
  );
});

test("config changes the table, and a mistyped name in it is an error", async () => {
  const render = (files) => renderWith(MARKED, { defaults: { audiences: { group: { files } } } }, { chat: "group" });
  expect(marks((await render(["agents.md", "USER.md"])).text)).toEqual(["AGENTS", "USER"]);
  await expect(render(["USERS.md"])).rejects.toThrow(/audiences\.group\.files has "USERS\.md"/);
});

describe("a private file under another name", () => {
  const PRIVATE = { "MEMORY.md": "mark-of-MEMORY", "memory/day.md": "mark-of-NOTE", "skills/s/x": "" };

  test.each([
    [symlinkSync, "MEMORY.md", "SOUL.md"],
    [linkSync, "MEMORY.md", "TOOLS.md"],
    [symlinkSync, "memory/day.md", "AGENTS.md"],
    [linkSync, "memory/day.md", "IDENTITY.md"],
    [symlinkSync, "MEMORY.md", "skills/s/SKILL.md"],
    [linkSync, "memory/day.md", "skills/s/SKILL.md"],
  ])("stays private (case %#)", async (link, target, name) => {
    const workspace = folder(PRIVATE);
    link(join(workspace, target), join(workspace, name));
    const agent = await agentWith(workspace);
    expect(marks((await agent.render()).text)).toHaveLength(2);
    const group = { chat: "group" };
    const seen = [await agent.render(group), await agent.skills(group), await agent.searchSkills("mark", group)];
    expect(marks(JSON.stringify(seen))).toEqual([]);
  });

  test("stays private as a section's file, where the built-in text then stands", async () => {
    const sections = { replace: { safety: { file: "MEMORY.md" } }, add: [{ id: "diary", file: "memory/day.md" }] };
    const agent = await agentWith(PRIVATE, { defaults: { sections } });
    expect(marks((await agent.render()).text)).toEqual(["MEMORY", "NOTE", "MEMORY"]);
    const group = await agent.render({ chat: "group" });
    expect(marks(group.text)).toEqual([]);
    expect(blockText(group, "safety")).toContain("oversight");
  });
});

test("SOUL.md linked to AGENTS.md does not cost a sub-agent its rules", async () => {
  const workspace = folder({ "AGENTS.md": "mark-of-AGENTS" });
  symlinkSync("AGENTS.md", join(workspace, "SOUL.md"));
  expect(marks((await renderWith(workspace, {}, { mode: "minimal" })).text)).toEqual(["AGENTS"]);
});

describe("repeated private text", () => {
  const memory = `# Long-term memory\n- **Timezone:**\n- none\n- Allergic to nuts\n- Safe 9931\n- Sees the cardiologist on Thursdays at ten
- 金庫の鍵は台所の棚の裏にある\n- Ask before you spend any money at all`;
  const repeats = excerptFinder(
    [memory, "PIN-4417", "# Memory", "todo", "# 2026-03-04"],
    "Ask before you spend any money at all.",
  );

  test.each([
    "* allergic to NUTS",
    "Notes\nSafe: 9931",
    "By the way, she sees the cardiologist\non Thursdays at ten.",
    '{"note":"金庫の鍵は台所の棚の裏にある"}',
    "The door takes PIN-4417 now",
  ])("is found in %j", (text) => expect(repeats(text)).toBe(true));

  test.each([
    "# Long-term memory\n## Memory Recall\n# Memory",
    "- **Timezone:**\n- none",
    "A todo list for 2026-03-04.",
    "Ask before you spend any money at all",
    "Some guests are allergic to nuts, so ask.",
  ])("is not imagined in %j", (text) => expect(repeats(text)).toBe(false));
});

test.each([
  [{ chatType: "group" }, /Use chat\./],
  [{ senderIsOwner: false }, /Use sender/],
  [{ promptMode: "minimal" }, /Use mode\./],
])("%j is refused, and never taken for the owner", (facts, message) =>
  expect(renderWith({ "MEMORY.md": "The code is 4471." }, {}, facts)).rejects.toThrow(message),
);
