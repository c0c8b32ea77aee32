import { linkSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openAgent } from "../../src/index.js";
import { withFakes } from "../harness/fakes.js";
import { numbered, startAgent } from "../support/agent.js";
import { proem } from "../support/cli.js";
import { folder, put, skillFile } from "../support/files.js";
import { call } from "../users/support.js";

const marks = (text) => text.match(/(?<=«)\w+/g) ?? [];
const problems = (notices) => notices.filter(({ level }) => level !== "info").map(({ message }) => message);

async function inRepository(files, { at = ".", config = {} } = {}) {
  const root = join(folder({ "outside.md": "«outside»" }), "repo");
  for (const [name, text] of Object.entries({ ".git/HEAD": "", [`${at}/.keep`]: "", ...files }))
    put(join(root, name), text);
  const agent = await openAgent({ workspace: join(root, at), config });
  return { root, agent, sent: async (facts?) => marks((await agent.render(facts)).text) };
}

test("rules come from the root down, CLAUDE.md stands in for AGENTS.md, and nothing is called missing", async () => {
  const { root, agent, sent } = await inRepository(
    {
      "AGENTS.md": "«root»",
      "CLAUDE.md": "@AGENTS.md",
      "apps/.claude/CLAUDE.md": "«apps»",
      "apps/shop/claude.md": Buffer.from("\ufeff«shop»\r\n@rules/money.md\r\n", "utf16le"),
      "apps/shop/rules/money.md": "«money»",
      "apps/other/AGENTS.md": "«other»",
      ".claude/skills/release/SKILL.md": skillFile("release", "«release»"),
      "apps/shop/.claude/skills/lint/SKILL.md": skillFile("lint", "«lint»"),
    },
    { at: "apps/shop" },
  );
  expect(await sent()).toEqual(["lint", "release", "root", "apps", "shop", "money"]);
  expect((await agent.render()).text).not.toContain("is missing");
  expect((await agent.doctor()).findings).toEqual([]);
  put(join(root, "apps/AGENTS.md"), "«newer»");
  put(join(root, "apps/shop/rules/money.md"), "«cash»");
  expect((await sent()).slice(2)).toEqual(["root", "newer", "shop", "cash"]);
});

test("the rules above the workspace reach the owner and sub-agents, and others only by the config", async () => {
  const files = {
    "AGENTS.md": "«root»",
    "bot/AGENTS.md": "«bot» @more.md @MEMORY.md",
    "bot/more.md": "«more»",
    "bot/MEMORY.md": "«memory»",
  };
  const { agent, sent } = await inRepository(files, { at: "bot" });
  expect(await sent({ mode: "minimal" })).toEqual(["root", "bot", "more"]);
  for (const facts of [{ sender: "guest" }, { chat: "group" }, { user: { id: 1 } }])
    expect(await sent(facts)).toEqual(["bot", "more"]);
  expect(await sent({ host: "none" })).toEqual(["bot", "more", "memory"]);
  expect(JSON.stringify((await agent.render({ sender: "guest" })).notices)).toMatch(/repo\/AGENTS.md is withheld/);
  const config = { agents: { defaults: { audiences: { guest: { files: ["repository"] } } } } };
  expect(await (await inRepository(files, { at: "bot", config })).sent({ sender: "guest" })).toEqual(["root"]);
});

test("what was written for a coding agent reaches no guest or user", async () => {
  const { sent } = await inRepository(
    {
      ".claude/skills/up/SKILL.md": skillFile("up", "«up»"),
      "bot/CLAUDE.md": "«claude»",
      "bot/.claude/skills/own/SKILL.md": skillFile("own", "«own»"),
      "bot/SOUL.md": "«soul»",
    },
    { at: "bot" },
  );
  for (const facts of [{ sender: "guest" }, { user: { id: 1 } }]) expect(await sent(facts)).toEqual(["soul"]);
});

test("a workspace may be a link into a repository", async () => {
  const { root } = await inRepository({ "AGENTS.md": "«root»" }, { at: "sub" });
  const workspace = join(folder(), "link");
  symlinkSync(join(root, "sub"), workspace);
  expect(marks((await (await openAgent({ workspace, config: {} })).render()).text)).toEqual(["root"]);
});

test("doctor looks below the workspace too", async () => {
  const { agent } = await inRepository({
    "pay/AGENTS.override.md": "# Never push to main",
    "api/AGENTS.md": `@absent.md\n${numbered(900, "Rule")}`,
    "web/.claude/CLAUDE.md": "Use tabs.",
    "node_modules/x/.cursorrules": "Not ours.",
  });
  expect((await agent.doctor()).findings.map(({ code }) => code)).toEqual([
    "other-rules",
    "import-refused",
    "file-cut",
  ]);
});

describe("an import", () => {
  test("may loop, have a space, end a sentence, and is no handle, address or code", async () => {
    const { agent, sent } = await inRepository({
      "AGENTS.md":
        "See @a.md. Ask @ann or ann@b.md, use @types/node, not `@b.md`.\n```\n@b.md\n```\n<!-- @b.md -->\n- @my\\ docs/c.md",
      "docs/user.md": "«user»",
      "a.md": "«a» @docs/user.mdを参照。 @AGENTS.md @a.md @./my\\ docs/../a.md",
      "b.md": "«b»",
      "my docs/c.md": "«c» (@../a.md)",
    });
    expect([await sent(), (await agent.render()).notices]).toEqual([["a", "user", "c"], []]);
  });

  test.each([
    ["../outside.md", "outside the repository"],
    ["out.md", "outside the repository"],
    ["~/notes.md", "home folder"],
    [".env", "not a Markdown file"],
    ["key.md", "not a Markdown file"],
    ["memory/diary.md", "private"],
    ["soft.md", "private"],
    ["hard.md", "private"],
    ["other/MEMORY.md", "private"],
    ["CLAUDE.local.md", "private"],
    ["absent.md", "no such file"],
  ])("of %s is refused and named", async (path, reason) => {
    const secrets = Object.fromEntries(
      [".env", "memory/diary.md", "other/MEMORY.md", "CLAUDE.local.md"].map((name) => [name, "«secret»"]),
    );
    const { root, agent, sent } = await inRepository({ "AGENTS.md": `@${path}`, ...secrets });
    for (const [name, target] of [
      ["out.md", "../outside.md"],
      ["key.md", ".env"],
      ["soft.md", "memory/diary.md"],
    ])
      symlinkSync(target, join(root, name));
    linkSync(join(root, "memory/diary.md"), join(root, "hard.md"));
    expect([await sent(), await sent({ sender: "guest" })]).toEqual([[], []]);
    expect(problems((await agent.render()).notices)).toEqual([expect.stringContaining(reason)]);
  });

  test("shares the budget, and the model can read what was cut", async () => {
    const config = { agents: { defaults: { bootstrapTotalMaxChars: 4000 } } };
    const files = {
      "AGENTS.md": "@long.md",
      "long.md": numbered(400, "Rule"),
      "sub/AGENTS.md": numbered(400, "Habit"),
    };
    const { root, agent } = await inRepository(files, { at: "sub", config });
    const report = await agent.context();
    expect(report.files.map(({ name, state }) => `${name} ${state}`)).toEqual([
      "../AGENTS.md whole",
      "../long.md cut",
      "AGENTS.md cut",
    ]);
    expect(report.files.reduce((sum, { injectedChars }) => sum + injectedChars, 0)).toBeLessThanOrEqual(4000);
    expect((await agent.callTool({ name: "read", input: { path: join(root, "long.md") } })).text).toContain(
      "Rule number 200",
    );
  });
});

describe("a nested AGENTS.md", () => {
  const files = {
    "web/AGENTS.md": "«web» @style.md",
    "web/style.md": "«style»",
    "web/ui/CLAUDE.md": "«ui»",
    "web/ui/a.txt": "A.",
    "api/AGENTS.md": "«api»",
    "skills/s/SKILL.md": skillFile("s", "A skill."),
    "skills/s/AGENTS.md": "«skill»",
  };
  const read = (path) => call("read", { path });

  test("arrives once, as a note after the first call in its folder, and is kept up to date", async () => {
    const t = await startAgent({ files });
    t.model.script.push(read("skills/s/SKILL.md"), read("web/ui/a.txt"));
    await t.say("Look.");
    expect([marks(t.model.requests[1].raw), marks(t.news())]).toEqual([[], ["web", "style", "ui"]]);
    expect(t.news()).toMatch(/tool_result[\s\S]*<context_update>/);
    await t.restart();
    t.model.script.push(read("web/ui/a.txt"));
    await t.say("Again.");
    expect(marks(t.last().raw)).toEqual(["web", "style", "ui"]);
    t.add("web/AGENTS.md", "\n\n«later»");
    await t.say("And now?");
    expect(marks(t.news())).toContain("later");
    await t.say("/new");
    expect(marks(t.last().raw)).toEqual([]);
  });

  test("follows a command too, within what is left of the budget", async () => {
    const tune = (config) => Object.assign(config, { tools: { exec: { security: "full" } } });
    const t = await startAgent({ files: { ...files, "api/AGENTS.md": `«api»\n${numbered(900, "Rule")}` }, tune });
    t.model.script.push(call("exec", { command: "cd api && ls" }));
    const { notices } = await t.say("Look.");
    expect([marks(t.news()), problems(notices)]).toEqual([["api"], [expect.stringMatching(/api\/AGENTS.md was cut/)]]);
  });

  test("does not reach a guest with whom one file there is shared", async () => {
    const t = await startAgent({ files, defaults: { audiences: { guest: { paths: ["web/ui/a.txt"] } } } });
    t.model.script.push(read("web/ui/a.txt"));
    await t.say("Look.", { sender: "guest", senderId: "1" });
    expect(marks(t.last().raw)).toEqual([]);
  });
});

test("doctor names other programs' rules, until the model gets them", async () => {
  const others = ["CLAUDE.md", ".cursorrules", ".cursor/rules/ts.mdc", ".github/copilot-instructions.md"];
  const { root, agent } = await inRepository({
    "AGENTS.md": "Be brief.",
    "GEMINI.md": "# Gemini\nBe brief.",
    ".mcp.json": "{}",
    ...Object.fromEntries(others.map((name) => [name, `A rule of ${name}.`])),
  });
  const named = async () =>
    (await agent.doctor()).findings.flatMap(({ level, names }) =>
      names.map((name) => `${level} ${name.slice(root.length + 1)}`),
    );
  expect(await named()).toEqual([...others.map((name) => `warning ${name}`), "info .mcp.json"]);
  put(
    join(root, "AGENTS.md"),
    `Be brief. A rule of .cursorrules.\n${others.map((name) => (name.includes(".md") ? `@${name}` : "")).join("\n")}`,
  );
  expect(await named()).toEqual(["info .mcp.json"]);
  expect((await proem(["doctor"], { cwd: root })).stdout).not.toContain("Everything that is meant");
});

test("a command says when its workspace is not the project that it was started in", async () => {
  const [workspace, cwd] = [folder(), folder({ "CLAUDE.md": "Be brief." })];
  const env = { HOME: folder({ ".openclaw/openclaw.json": { agents: { defaults: { workspace } } } }) };
  for (const command of ["render", "doctor"]) {
    expect((await proem([command], { cwd, env })).stderr).toContain(
      `The workspace is ${workspace}, not the current folder.`,
    );
    expect((await proem([command, "--workspace", "."], { cwd, env })).stderr).toBe("");
  }
});

test("Codex gets a long AGENTS.md from the root together with the workspace's, and the cut is named", async () => {
  const { root } = await inRepository({ "AGENTS.md": `«root»\n${numbered(800, "Rule")}`, "sub/AGENTS.md": "«sub»" });
  const { run, agent } = await withFakes({ options: { workspace: join(root, "sub") } });
  const { thread } = (await run("codex")).sent;
  expect([marks(thread.developerInstructions), thread.config.project_doc_max_bytes]).toEqual([["root", "sub"], 0]);
  expect(problems((await agent.doctor({ harness: "codex" })).findings)).toEqual([
    expect.stringMatching(/repo\/AGENTS.md was cut/),
  ]);
});

test("first-run setup ends once IDENTITY.md has been written", async () => {
  const t = await startAgent({ files: { "IDENTITY.md": "Name:", "BOOTSTRAP.md": "«setup»" } });
  for (const name of ["IDENTITY.md", "BOOTSTRAP.md"]) utimesSync(join(t.workspace, name), 1e9, 1e9);
  t.model.script.push(call("write", { path: "IDENTITY.md", content: "You are Wren." }));
  await t.say("You are Wren.");
  expect(marks(t.last().raw)).toEqual(["setup"]);
  await t.say("Hello.");
  expect(t.news()).toContain("no longer applies: BOOTSTRAP.md");
  expect(marks((await t.agent.render()).text)).toEqual([]);
});

test.each([
  ["- **Name:** Wren", []],
  ["- **Name:**\n  Wren", []],
  ["- **Name:**\n  _(choose one)_\n- **Emoji:**", ["setup"]],
])("in a copy, IDENTITY.md with %j tells whether it has ended", async (identity, expected) => {
  const { sent } = await inRepository({ "IDENTITY.md": identity, "BOOTSTRAP.md": "«setup»" });
  expect(await sent()).toEqual(expected);
});

test("a cut never leaves a heading without its text, and names that section", async () => {
  const text = Array.from({ length: 30 }, (_, n) => `## Part ${n}\n\n«p${n}» ${"word ".repeat(60)}\n`).join("\n");
  for (let limit = 1500; limit < 2000; limit += 13) {
    const agent = await openAgent({
      workspace: folder({ "AGENTS.md": text }),
      config: { agents: { defaults: { bootstrapMaxChars: limit } } },
    });
    const rendered = await agent.render();
    const { names } = rendered.notices.find(({ code }) => code === "file-cut");
    expect(names.length + marks(rendered.text).length).toBeGreaterThanOrEqual(30);
  }
});
