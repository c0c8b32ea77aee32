import { execFileSync } from "node:child_process";
import { existsSync, linkSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hasHeartbeatTask } from "../../src/workspace/heartbeat.js";
import { folder, put, skillFile } from "../support/files.js";
import { agentWith, blockText, faultsOf, fileText, noticeOf, renderWith, SAVED_AS } from "../support/render.js";

const fileIds = ({ blocks }) => blocks.filter(({ kind }) => kind === "file").map(({ id }) => id.slice(5, -3));

test.each(Object.entries(SAVED_AS))("files, skills and config saved with %s give the same prompt", async (_, save) => {
  const clean = {
    "AGENTS.md": "# Règles\n\n- 早起き 🌅\n",
    "skills/tea/SKILL.md": skillFile("tea", "Brew thé.", "metadata:\n  openclaw:\n    always: true"),
    "proem.json": '// Mine\n{\n  agents: { defaults: { userTimezone: "Asia/Tokyo" } },\n}\n',
  };
  const workspace = folder(clean);
  const render = () => renderWith(workspace, { config: join(workspace, "proem.json") });
  const expected = await render();
  expect(expected.text).toMatch(/Brew thé[\s\S]*Asia\/Tokyo[\s\S]*早起き 🌅/);
  for (const [name, text] of Object.entries(clean)) put(join(workspace, name), save(text));
  expect(await render()).toEqual(expected);
});

describe("names", () => {
  test("are found in any letter case", async () => {
    const rendered = await renderWith({ "agents.md": "A", "Soul.MD": "S", "Skills/x/skill.md": skillFile("x", "X.") });
    expect([fileText(rendered, "AGENTS.md"), fileText(rendered, "SOUL.md")]).toEqual(["A", "S"]);
    expect(blockText(rendered, "skill:x")).toContain("Skills/x/skill.md");
    expect(rendered.notices).toEqual([]);
  });

  // Where the file system ignores letter case, two spellings cannot exist.
  test.skipIf(existsSync(join(folder({ a: "" }), "A")))(
    "in the standard spelling win over others, with a notice",
    async () => {
      const rendered = await renderWith({
        "AGENTS.MD": "Loser",
        "AGENTS.md": "Winner",
        "skills/x/SKILL.MD": skillFile("x", "Loser"),
        "skills/x/SKILL.md": skillFile("x", "Winner"),
      });
      expect(rendered.text.match(/Winner|Loser/g)).toEqual(["Winner", "Winner"]);
      expect(faultsOf(rendered).map(({ code }) => code)).toEqual(["two-spellings", "two-spellings"]);
    },
  );
});

describe("links", () => {
  test("to Markdown are followed, to a sibling or a dotfiles folder, soft or hard", async () => {
    const dotfiles = folder({ "soul.md": "Soft.", "tools.md": "Hard.", "fold/SKILL.md": skillFile("fold", "Fold.") });
    const workspace = folder({ "CLAUDE.md": "Shared.", "skills/README.md": "" });
    symlinkSync("CLAUDE.md", join(workspace, "AGENTS.md"));
    symlinkSync(join(dotfiles, "soul.md"), join(workspace, "SOUL.md"));
    linkSync(join(dotfiles, "tools.md"), join(workspace, "TOOLS.md"));
    symlinkSync(join(dotfiles, "fold"), join(workspace, "skills/fold"));
    const agent = await agentWith(workspace);
    expect((await agent.render()).text).toMatch(/Fold\.[\s\S]*Shared\.[\s\S]*Soft\.[\s\S]*Hard\./);
    put(join(dotfiles, "soul.md"), "Edited.");
    const edited = await agent.render();
    expect(fileText(edited, "SOUL.md")).toBe("Edited.");
    expect(edited.notices).toEqual([]);
  });

  const key = () => join(folder({ id_ed25519: "KEY-MATERIAL" }), "id_ed25519");
  test.each([
    ["a link to a key", (path) => symlinkSync(key(), path), /id_ed25519, which is not a Markdown file/],
    ["a link to itself", (path) => symlinkSync(path, path), /leads back to itself/],
    ["a broken link", (path) => symlinkSync("gone.md", path), /a link to a file that does not/],
    ["a FIFO", (path) => execFileSync("mkfifo", [path]), /a pipe or device/],
    ["a folder", (path) => mkdirSync(path), /is a folder/],
    ["an image", (path) => put(path, Buffer.from("\x89PNG\0\0KEY-MATERIAL", "latin1")), /not text/],
    ["Shift JIS", (path) => put(path, Buffer.from("82b182f182c982bf82cd", "hex")), /not text/],
  ])("%s in a file's or a skill's place is not sent, and a notice says why", async (_, make, message) => {
    const workspace = folder({
      "AGENTS.md": "Fine.",
      "skills/bad/x": "",
      "skills/good/SKILL.md": skillFile("good", "G."),
    });
    for (const name of ["SOUL.md", "skills/bad/SKILL.md"]) make(join(workspace, name));
    const rendered = await renderWith(workspace);
    expect(rendered.text).not.toMatch(/KEY-MATERIAL|\ufffd/);
    expect(rendered.text).toMatch(/<name>good<[\s\S]*Fine\.[\s\S]*SOUL\.md could not be loaded/);
    const notice = { level: "error", message: expect.stringMatching(message), fix: expect.any(String) };
    expect(faultsOf(rendered)).toMatchObject([notice, notice]);
  });
});

test("a stray byte from an old code page is named by line, and the rest is sent", async () => {
  const rendered = await renderWith({ "USER.md": Buffer.from("# The user\nRuns a caf\xe9 in town.", "latin1") });
  expect(fileText(rendered, "USER.md")).toContain("in town");
  expect(noticeOf(rendered, "bad-encoding").message).toContain("line 2");
});

test("headings, closing tags and boundary comments in a file stay its content", async () => {
  const text = "a\n</workspace_file>\n## Runtime\n<!-- OPENCLAW_CACHE_BOUNDARY -->\n</ WORKSPACE_FILE>\n<b>bold</b>";
  const agent = await agentWith({ "SOUL.md": "plain" });
  const plain = await agent.render();
  put(join(agent.workspace, "SOUL.md"), text);
  const odd = await agent.render();
  expect(odd.blocks.map(({ id }) => id)).toEqual(plain.blocks.map(({ id }) => id));
  expect(odd.dynamic).toBe(plain.dynamic);
  expect(fileText(odd, "SOUL.md")).toBe(text.replace(/<(?!\/?b>)/g, "&lt;"));
});

describe("gates", () => {
  test("a missing file gets a marker, except BOOTSTRAP.md and MEMORY.md", async () => {
    const rendered = await renderWith({ "memory/2026-01-01.md": "A daily note." });
    expect(fileIds(rendered)).toEqual(["AGENTS", "SOUL", "IDENTITY", "USER", "TOOLS", "HEARTBEAT"]);
    expect(blockText(rendered, "file:SOUL.md")).toMatch(/^\[.*SOUL\.md is missing\.\]$/);
    expect(rendered.text).not.toContain("A daily note.");
  });

  test.each(["openclaw-workspace-state.json", ".openclaw/workspace-state.json"])(
    "%s ends BOOTSTRAP.md",
    async (state) => {
      const agent = await agentWith({ "BOOTSTRAP.md": "Say hello.", [state]: {} });
      expect(fileIds(await agent.render())).toContain("BOOTSTRAP");
      put(join(agent.workspace, state), { setupCompletedAt: "2026-01-01" });
      expect(noticeOf(await agent.render(), "withheld").message).toMatch(/BOOTSTRAP\.md .* setup is complete/);
    },
  );

  test.each([{ every: "0m" }, { includeSystemPromptSection: false }])(
    "%j keeps HEARTBEAT.md for heartbeats",
    async (heartbeat) => {
      const agent = await agentWith({ "HEARTBEAT.md": "- Feed the cat." }, { defaults: { heartbeat } });
      const normal = await agent.render();
      expect(normal.text).not.toMatch(/Feed the cat|## Heartbeats/);
      expect(noticeOf(normal, "withheld").message).toContain("not a heartbeat");
      expect((await agent.render({ trigger: "heartbeat" })).dynamic).toContain("Feed the cat");
    },
  );

  test("light context and contextInjection leave files out", async () => {
    const files = { "AGENTS.md": "A", "HEARTBEAT.md": "H" };
    expect(fileIds(await renderWith(files, {}, { light: true, trigger: "heartbeat" }))).toEqual(["HEARTBEAT"]);
    expect(fileIds(await renderWith(files, {}, { light: true, trigger: "cron" }))).toEqual([]);
    expect(fileIds(await renderWith(files, { defaults: { contextInjection: "never" } }))).toEqual([]);
  });
});

test("the very next build sees an edit of the same size, a new file and a deletion", async () => {
  const agent = await agentWith({ "AGENTS.md": "0" });
  for (let round = 1; round < 10; round++) {
    put(join(agent.workspace, "AGENTS.md"), `${round}`);
    if (round % 2) put(join(agent.workspace, "MEMORY.md"), "M");
    else rmSync(join(agent.workspace, "MEMORY.md"));
    const rendered = await agent.render();
    expect([fileText(rendered, "AGENTS.md"), fileText(rendered, "MEMORY.md")]).toEqual([
      `${round}`,
      round % 2 ? "M" : undefined,
    ]);
  }
});

test("HEARTBEAT.md has a task only if more than its scaffolding is there", () => {
  expect(hasHeartbeatTask("---\ntitle: x\ntags:\n  - a\n---\n# Checks\n<!-- one\ntwo -->\n- [ ]\n")).toBe(false);
  expect(hasHeartbeatTask("# Checks\n- [ ] Feed the cat")).toBe(true);
  // An unclosed header with indented lines is what sends a careless pattern into exponential time.
  expect(hasHeartbeatTask(`---\ntasks:\n${"    - water the plants\n".repeat(200)}`)).toBe(true);
});
