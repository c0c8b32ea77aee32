import { existsSync, linkSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { folder, put, skillFile } from "../support/files.js";
import { startAgent } from "./support.js";

const GROUP = { chat: "group", group: { id: "1" }, sender: "guest", channel: "discord" };
const reading = (paths) => paths.map((path) => ["read", { path }]);
const writing = (paths) => paths.map((path) => ["write", { path, content: "planted" }]);
/** The paths whose calls went through. */
const passed = (paths, results) => paths.filter((_, index) => !results[index].startsWith("Error:"));

function link(target, path) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

test("no spelling or link leads out of the workspace", async () => {
  const outside = folder({ "secret.txt": "outside" });
  const { calls, workspace } = await startAgent();
  link(outside, join(workspace, "out"));
  link(join(outside, "new.txt"), join(workspace, "dangling"));
  link(join(outside, "new"), join(workspace, "dangling-folder"));
  link(join(outside, "secret.txt"), join(workspace, "SOUL.md"));
  link("loop", join(workspace, "loop"));
  const paths = [
    join(outside, "secret.txt"),
    "out/secret.txt",
    "a/../../x",
    "~/x",
    "dangling",
    "dangling-folder/x",
    "SOUL.md",
    "loop/x",
  ];
  expect(passed(paths, await calls(reading(paths)))).toEqual([]);
  expect(passed(paths, await calls(writing(paths)))).toEqual([]);
  expect(readFileSync(join(outside, "secret.txt"), "utf8")).toBe("outside");
  expect(existsSync(join(outside, "new.txt"))).toBe(false);
});

test("standard files, notes and skills may be links into another folder", async () => {
  const dotfiles = folder({
    "me.md": "me",
    "notes/a.md": "note",
    "notes/key.pem": "key",
    "tidy/SKILL.md": skillFile("tidy", "Tidies."),
    "tidy/bin/run.sh": "run",
    "other.md": "other",
  });
  const { calls, workspace } = await startAgent();
  link(join(dotfiles, "me.md"), join(workspace, "USER.md"));
  link(join(dotfiles, "notes"), join(workspace, "memory"));
  link(join(dotfiles, "tidy"), join(workspace, "skills/tidy"));
  const open = ["USER.md", "memory/a.md", "skills/tidy/SKILL.md", "skills/tidy/bin/run.sh"];
  const paths = [...open, "memory/key.pem", join(dotfiles, "other.md")];
  expect(passed(paths, await calls(reading(paths)))).toEqual(open);
  await calls(writing(["USER.md", "memory/b.md"]));
  expect([readFileSync(join(dotfiles, "me.md"), "utf8"), existsSync(join(dotfiles, "notes/b.md"))]).toEqual([
    "planted",
    true,
  ]);
});

test.each([true, false])("no write plants config, state or code, with workspaceOnly %s", async (workspaceOnly) => {
  const workspace = folder();
  const home = process.env.HOME;
  link(join(workspace, "dev-hook"), join(home, ".proem/hooks/mine"));
  const { calls, configFile } = await startAgent({
    workspace,
    env: { ...process.env, PATH: `${join(workspace, "bin")}:${process.env.PATH}` },
    files: { "rules.md": "Be kind.", "other/hooks/a/HOOK.md": "hook" },
    defaults: { sections: { add: [{ id: "rules", file: "rules.md" }] } },
    config: { tools: { fs: { workspaceOnly } }, plugins: { load: { paths: [join(workspace, "plugins")] } } },
  });
  linkSync(configFile, join(workspace, "linked.txt"));
  linkSync(join(workspace, "rules.md"), join(workspace, "rules-too.md"));
  link("hooks/new/handler.js", join(workspace, "innocent.js"));
  const paths = [
    ...[configFile, "linked.txt", "~/.proem/sessions/x", "~/.proem/.env", "~/.openclaw/openclaw.json", "~/.clawdbot/x"],
    ...["hooks/a/handler.js", "HOOKS/a/handler.js", "innocent.js", "dev-hook/handler.js", "other/hooks/a/handler.js"],
    ...["plugins/p/index.js", ".openclaw/extensions/p/index.js", "x/openclaw.plugin.json", "sub/proem.json", "bin/git"],
    ...[".env", "app/.ENV", "rules.md", "rules-too.md", ".git/config", "app/.git/config", "app/.Git", "bare/HEAD"],
    ...[".claude/settings.json", ".mcp.json", "~/.proem/skills/a/SKILL.md"],
  ];
  const fine = [
    ".gitignore",
    ".env.example",
    "src/hooks/use-thing.ts",
    "skills/new/SKILL.md",
    "~/.agents/skills/a/SKILL.md",
  ];
  expect(passed([...paths, ...fine], await calls(writing([...paths, ...fine])))).toEqual(fine);
  const secrets = [configFile, "linked.txt", "~/.proem/sessions"];
  expect(passed(secrets, await calls(reading(secrets)))).toEqual([]);
});

test("workspaceOnly false opens other folders to the owner alone", async () => {
  const file = put(join(folder(), "a.txt"), "elsewhere");
  const { call } = await startAgent({ config: { tools: { fs: { workspaceOnly: false } } } });
  expect(await call("read", { path: file })).toBe("elsewhere");
  expect(await call("read", { path: file }, GROUP)).toMatch(/not shared/);
});

test.each([
  [".openclaw/workspace", ["MEMORY.md", "memory/a.md", "a.txt"]],
  [".proem", ["MEMORY.md", "memory/a.md"]],
  [".", ["MEMORY.md", "memory/a.md", "a.txt"]],
])("a workspace at ~/%s gets its own files and nothing around them", async (place, open) => {
  const home = process.env.HOME;
  const closed = [".proem/sessions/a.txt", ".openclaw/credentials/a.json", ".ssh/id_ed25519", ".bashrc"].map((name) =>
    put(join(home, name), "private"),
  );
  const managed = put(join(home, ".proem/skills/tidy/SKILL.md"), skillFile("tidy", "Tidies."));
  const { calls, call } = await startAgent({ workspace: join(home, place), files: { "AGENTS.md": "Hi." } });
  const paths = ["MEMORY.md", "memory/a.md", "a.txt", ...closed];
  expect(passed(paths, await calls(writing(paths)))).toEqual(open);
  expect(passed(paths, await calls(reading(paths)))).toEqual(open);
  expect(await call("read", { path: managed })).toContain("Tidies.");
});

/** A workspace in which every file but a few holds the word PRIVATE. */
async function privateWorkspace(options) {
  const memory = "# Memory\n- The door code is PRIVATE-4711.\n";
  const files = {
    "MEMORY.md": memory,
    "USER.md": "PRIVATE user",
    "memory/PRIVATE-visit.md": "PRIVATE note about the visit",
    "MEMORY.md.bak": "PRIVATE and older",
    "USER (1).md": "PRIVATE and older",
    "work/MEMORY.md": "PRIVATE to another agent",
    ".git/objects/pack": "PRIVATE packed",
    "backup.tar": "PRIVATE packed",
    "copy.txt": `${"Filler.\n".repeat(3)}${memory}`,
    "user-guide.md": "Open guide.",
    "skills/tidy/SKILL.md": skillFile("tidy", "Tidies."),
  };
  const paths = ["user-guide.md", "*.txt", "soft.md", "notes"];
  const started = await startAgent({
    files,
    defaults: { audiences: { group: { paths }, guest: { paths } } },
    ...options,
  });
  const at = (name) => join(started.workspace, name);
  link("MEMORY.md", at("soft.md"));
  link("memory", at("notes"));
  link("../..", at("skills/tidy/up"));
  linkSync(at("USER.md"), at("skills/tidy/hard.md"));
  return { ...started, names: [...Object.keys(files), "soft.md", "notes/PRIVATE-visit.md", "skills/tidy/hard.md"] };
}

test("no path gives a guest private text, or the name of a private note", async () => {
  const { calls, call, workspace, names } = await privateWorkspace();
  const detour = fc.constantFrom("./", "skills/../", "skills/tidy/up/", "notes/../", "gone/../", "");
  const path = fc
    .tuple(
      fc.constantFrom("", `${workspace}/`),
      fc.array(detour, { maxLength: 3 }),
      fc.constantFrom(...names, "", "memory", "notes", "memory.md", "~/.proem/sessions"),
      fc.constantFrom("", "/", "/."),
    )
    .map(([start, detours, name, end]) => start + detours.join("") + name + end || ".");
  const input = fc.record({ path, offset: fc.nat(5), limit: fc.nat(2), column: fc.nat(4) }, { requiredKeys: ["path"] });
  const facts = fc.constantFrom(GROUP, { sender: "guest" }, { chat: "group", sender: "owner" });
  const property = fc.asyncProperty(fc.array(input, { minLength: 25, maxLength: 25 }), facts, async (inputs, who) => {
    const results = await calls(
      inputs.map((one) => ["read", one]),
      { ...who, session: crypto.randomUUID() },
    );
    // An error repeats the path that the guest gave.
    for (const [index, result] of results.entries())
      expect(result.replace(inputs[index].path, "")).not.toContain("PRIVATE");
  });
  await fc.assert(property, { seed: 5, numRuns: 12 });
  expect(await call("read", { path: "." }, GROUP)).toBe("user-guide.md");
  expect(await call("read", { path: "skills/tidy/SKILL.md" }, GROUP)).toContain("Tidies.");
  expect(await call("read", { path: "soft.md" })).toContain("PRIVATE");
});

test("a guest cannot have a private file attached, and nobody a private address", async () => {
  const { agent, model, workspace } = await privateWorkspace();
  const media = [
    "MEMORY.md",
    "./copy.txt",
    "backup.tar",
    "./work",
    "https://localhost/a.png",
    "user-guide.md",
    "https://example.com/a.png",
  ];
  model.script.push({ text: media.map((one) => `MEDIA:${one}`).join("\n") });
  const { reply, notices } = await agent.run({ ...GROUP, message: "Send them." });
  expect(reply.media).toEqual([join(workspace, "user-guide.md"), "https://example.com/a.png"]);
  expect(notices.filter(({ code }) => code === "media-refused")).toHaveLength(5);
});

test("a host's own read, and memory tools that config hands to a group, still give nothing private", async () => {
  const read = {
    name: "read",
    description: "Reads.",
    parameters: { type: "object" },
    run: () => readFileSync(join(workspace, "MEMORY.md"), "utf8"),
  };
  const { calls, workspace } = await privateWorkspace({
    tools: [read],
    defaults: { audiences: { group: { tools: ["read", "group:memory"] } } },
  });
  const results = await calls(
    [
      ["read", {}],
      ["memory_search", { query: "door code visit" }],
      ["memory_get", { path: "MEMORY.md" }],
    ],
    GROUP,
  );
  expect(results).toEqual([/withheld/, /No notes match/, /is private/].map((one) => expect.stringMatching(one)));
});

test("a linked note in a linked memory folder stays private", async () => {
  const elsewhere = folder({ "note.md": "Visits\nAnn is ill." });
  const notes = folder();
  symlinkSync(join(elsewhere, "note.md"), join(notes, "ann.md"));
  const { call, workspace } = await startAgent({ defaults: { audiences: { group: { tools: ["group:memory"] } } } });
  symlinkSync(notes, join(workspace, "memory"));
  expect(await call("memory_get", { path: "memory/ann.md", from: 2 }, GROUP)).toMatch(/is private/);
});
