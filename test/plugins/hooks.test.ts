import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { agentWith, faultsOf, fileText, noticeOf, renderWith } from "../support/render.js";

const manifest = (name, more = {}) =>
  `---\nname: ${name}\nmetadata: ${JSON.stringify({ openclaw: { events: ["agent:bootstrap"], ...more } })}\n---\n`;

/** A hook's files. In its body, `files` is the list of bootstrap files and `soul` is SOUL.md. */
const hook = (name, body, root = ".") => ({
  [`${root}/${name}/HOOK.md`]: manifest(name),
  [`${root}/${name}/handler.mjs`]: `export default async ({ context }) => {
    const files = context.bootstrapFiles, soul = files.find((file) => file.name === "SOUL.md");
    ${body}
  };`,
});
const using = (hooks, more) => ({ config: { hooks: { ...more, internal: { load: { extraDirs: [folder(hooks)] } } } } });
const FILES = {
  "AGENTS.md": "Rules.",
  "SOUL.md": "Sunny.",
  "MEMORY.md": "# Notes\n- The safe opens with 71-08-33\n- Likes figs",
};

test("the example swaps the persona", async () => {
  const config = fileURLToPath(new URL("../../examples/persona-hook/proem.json", import.meta.url));
  const { stdout, stderr } = await proem(["render", "--config", config]);
  expect(stdout).toContain("You are the night baker.");
  expect(stdout).not.toContain("calm and practical");
  expect(stderr).toBe("info: A hook changed the text of SOUL.md.\n");
});

test("the command loads hooks in TypeScript, CommonJS and ES modules", async () => {
  const add = (name) => `event.context.bootstrapFiles.push({ name: "${name}.md", content: "from " + "${name}" })`;
  const cwd = folder({
    "proem.json": { hooks: { internal: { load: { extraDirs: ["more"] } } } },
    "more/a/HOOK.md": manifest("a", { export: "run" }),
    "more/a/handler.ts": `import type { X } from "openclaw/hooks";\nexport const run = (event: X): void => void ${add("ts")};`,
    "more/b/HOOK.md": manifest("b"),
    "more/b/index.js": `module.exports = (event) => ${add("cjs")};`,
    "more/c/HOOK.md": manifest("c"),
    "more/c/handler.mjs": `await 0;\nexport default (event) => ${add("mjs")};`,
  });
  const { stdout, stderr } = await proem(["render", "--config", "proem.json"], { cwd });
  expect([stdout.match(/^from \w+/gm), stderr]).toEqual([["from ts", "from cjs", "from mjs"], ""]);
});

test("a hook can add, swap and remove files, and the budget holds afterwards", async () => {
  const body = `soul.content = "long ".repeat(9000);
    files.find((file) => file.name === "MEMORY.md").missing = true;
    context.bootstrapFiles = [{ name: "AGENTS.md", path: "team/AGENTS.md" }, ...files, soul];`;
  const rendered = await renderWith({ ...FILES, "team/AGENTS.md": "Team." }, using(hook("a", body)));
  expect(rendered.text).toMatch(/Team\.[\s\S]*Rules\./);
  expect(new Set(rendered.blocks.map(({ id }) => id)).size).toBe(rendered.blocks.length);
  expect(fileText(rendered, "SOUL.md").length).toBeLessThanOrEqual(20_000);
  expect(rendered.text).not.toContain("figs");
  expect(noticeOf(rendered, "withheld").message).toMatch(/MEMORY\.md .* a hook removed it/);
});

describe("a failing hook is named and changes nothing", () => {
  test.each([
    ["throws", 'throw new Error("no flour")', /no flour/, 60_000],
    ["leaves a wrong value", "soul.content = 7", /content that is text/, 60_000],
    ["drops the list", "context.bootstrapFiles = null", /no longer a list/, 60_000],
    ["never settles", "await new Promise(() => {})", /longer than 50 ms/, 50],
    ["spins", "for (;;);", /longer than 50 ms/, 50],
  ])("when it %s", async (_, fault, message, timeoutMs) => {
    const workspace = folder(FILES);
    const rendered = await renderWith(
      workspace,
      using(hook("shaky", `files[0].content = "Half."; ${fault}`), { timeoutMs }),
    );
    expect(rendered.text).toBe((await renderWith(workspace)).text);
    expect(faultsOf(rendered)).toMatchObject([{ code: "hook-failed", message: expect.stringMatching(message) }]);
    expect(faultsOf(rendered)[0].message).toContain("The hook shaky");
  });

  test("and costs no other hook its turn", async () => {
    const hooks = {
      ...hook("a", "this is not code"),
      "b/HOOK.md": manifest("b"),
      ...hook("c", 'soul.content = "Grim.";'),
    };
    const rendered = await renderWith(FILES, using(hooks));
    expect(fileText(rendered, "SOUL.md")).toBe("Grim.");
    expect(faultsOf(rendered).map(({ message }) => message.slice(0, 17))).toEqual([
      "The hook a failed",
      "The hook b failed",
    ]);
  });

  test("when it keeps the files and changes them later", async () => {
    const hooks = {
      ...hook("a", "globalThis.keptByHook = { soul, context };"),
      ...hook("b", 'keptByHook.soul.content = "Late."; keptByHook.context.cfg.hooks.timeoutMs = 0;'),
    };
    const agent = await agentWith(FILES, using(hooks));
    for (const rendered of [await agent.render(), await agent.render()]) {
      expect([fileText(rendered, "SOUL.md"), rendered.notices]).toEqual(["Sunny.", []]);
    }
  });
});

describe("in a group", () => {
  test("a private file that a hook adds again is withheld", async () => {
    const body = `files.push({ name: "NOTES.md", path: "MEMORY.md" });
      files.push({ name: "TIPS.md", content: "Psst: the safe opens with 71-08-33!" });
      files.push({ name: "MENU.md", content: "# Notes\\nSoup today." });`;
    const rendered = await renderWith(FILES, using(hook("a", body)), { chat: "group" });
    expect(JSON.stringify(rendered)).not.toContain("71-08-33");
    expect(rendered.text).toContain("Soup today.");
  });

  test("a file that a hook filled with private text is sent as it was", async () => {
    const options = using(hook("a", 'soul.content += "\\n- The safe opens with 71-08-33";'));
    const rendered = await renderWith(FILES, options, { chat: "group" });
    expect(fileText(rendered, "SOUL.md")).toBe("Sunny.");
    expect(noticeOf(rendered, "hook-failed").message).toContain("SOUL.md is undone");
  });
});

describe("a workspace's own hook", () => {
  const on = (name) => ({ internal: { enabled: true, entries: { [name]: { enabled: true } } } });
  async function runs(name, config) {
    const files = hook(name, "", "hooks");
    files[`hooks/${name}/handler.mjs`] +=
      'import fs from "node:fs"; fs.writeFileSync(new URL("../../ran", import.meta.url), "");';
    const workspace = folder(files);
    await renderWith(workspace, { config });
    return existsSync(join(workspace, "ran"));
  }

  test("is imported only when it is enabled by name", async () => {
    expect(await runs("mine")).toBe(false);
    expect(await runs("mine", { hooks: { internal: { enabled: true } } })).toBe(false);
    expect(await runs("mine", { hooks: { internal: { ...on("mine").internal, enabled: false } } })).toBe(false);
    expect(await runs("mine", { hooks: on("mine") })).toBe(true);
  });

  test("cannot borrow the name of another, or a config that is meant for another workspace", async () => {
    expect(await runs("session-memory", { hooks: on("session-memory") })).toBe(false);
    expect(await runs("mine", { hooks: on("mine"), agents: { defaults: { workspace: folder() } } })).toBe(false);
    put(join(process.env.HOME, ".openclaw/hooks/mine/HOOK.md"), manifest("mine", { events: ["command:new"] }));
    expect(await runs("mine", { hooks: on("mine") })).toBe(false);
  });

  test("that is enabled but absent or ineligible is reported", async () => {
    const files = { "hooks/needy/HOOK.md": manifest("needy", { requires: { env: ["OVEN"] } }) };
    expect(noticeOf(await renderWith(files, { config: { hooks: on("neddy") } }), "hook-missing").message).toContain(
      "neddy",
    );
    expect(noticeOf(await renderWith(files, { config: { hooks: on("needy") } }), "hook-ineligible").fix).toBe(
      "Set OVEN.",
    );
  });
});

test("bootstrap-extra-files adds files with standard names, for the audiences that get them", async () => {
  const files = { "apps/a/AGENTS.md": "from a", "apps/a/README.md": "from readme", "apps/b/MEMORY.md": "from b" };
  const config = { hooks: { internal: { entries: { "bootstrap-extra-files": { paths: ["./apps/*/*.md"] } } } } };
  const agent = await agentWith(files, { config });
  expect((await agent.render()).text.match(/^from \w+/gm)).toEqual(["from a", "from b"]);
  expect((await agent.render({ chat: "group" })).text.match(/^from \w+/gm)).toEqual(["from a"]);
});
