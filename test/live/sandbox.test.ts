// Commands in real bubblewrap.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { folder, put, skillFile } from "../support/files.js";
import { startAgent, UNASKED, until } from "../tools/support.js";

beforeAll(() => {
  if (spawnSync("bwrap", ["--version"]).error) throw new Error("These tests need bubblewrap (bwrap) on PATH.");
});

async function start(sandbox, { defaults, ...options } = {}) {
  const started = await startAgent({
    config: UNASKED,
    defaults: { sandbox: { mode: "all", ...sandbox }, ...defaults },
    ...options,
  });
  const run = (command, facts) => started.call("exec", { command }, facts);
  /** The commands that succeed. */
  async function working(commands, facts) {
    const results = await started.calls(
      commands.map((one) => ["exec", { command: `(${one}) >/dev/null 2>&1 && echo ok` }]),
      facts,
    );
    return commands.filter((_, index) => results[index] === "ok");
  }
  return { ...started, run, working };
}

test.each([
  ["none", false, false],
  ["ro", true, false],
  ["rw", true, true],
])("with access %s, commands and file tools get what the prompt says", async (workspaceAccess, reads, writes) => {
  const real = folder({ "a.txt": "inside" });
  const workspace = join(folder(), "linked");
  symlinkSync(real, workspace);
  const outside = put(join(process.env.HOME, "private.txt"), "outside");
  const { agent, run, call, working, configFile } = await start({ workspaceAccess }, { workspace });
  expect((await agent.render()).text).toContain(`start in ${await run("pwd")}.`);
  const [read, write] = [`cat ${workspace}/a.txt`, `touch ${workspace}/b.txt`];
  const never = [`cat ${outside}`, `cat ${configFile}`, "test -w /usr", "touch /stray"];
  expect(await working([read, write, ...never])).toEqual([reads && read, writes && write].filter(Boolean));
  expect((await call("read", { path: join(workspace, "a.txt") })) === "inside").toBe(reads);
  await call("write", { path: join(workspace, "c.txt"), content: "" });
  expect(["b.txt", "c.txt"].map((name) => existsSync(join(real, name)))).toEqual([writes, writes]);

  await call("write", { path: "/workspace/note.txt", content: "shared" });
  expect(await run(`cat /workspace/note.txt; ln -s ${outside} /workspace/out`)).toBe("shared");
  expect(await call("read", { path: "/workspace/out" })).toMatch(/leads out of the sandbox/);
});

test.each(["none", "ro", "rw"])(
  "with access %s, every skill can be read at its listed location",
  async (workspaceAccess) => {
    const home = process.env.HOME;
    const dotfiles = folder({
      "far/SKILL.md": skillFile("far", "Far."),
      "single.md": skillFile("single", "Single."),
      "root/deep/SKILL.md": skillFile("deep", "Deep."),
      "private.md": "private",
    });
    const workspace = folder({ "skills/near/SKILL.md": skillFile("near", "Near.") });
    put(join(home, ".proem/skills/managed/SKILL.md"), skillFile("managed", "Managed."));
    symlinkSync(dotfiles, join(home, "dotfiles"));
    symlinkSync(join(home, "dotfiles/far"), join(workspace, "skills/far"));
    mkdirSync(join(workspace, "skills/single"));
    symlinkSync(join(dotfiles, "single.md"), join(workspace, "skills/single/SKILL.md"));
    mkdirSync(join(home, ".agents"));
    symlinkSync("../dotfiles/root", join(home, ".agents/skills"));
    const { agent, working, calls } = await start({ workspaceAccess }, { workspace });
    const locations = [...(await agent.render()).text.matchAll(/<location>(.*?)</g)].map(([, path]) => path);
    const reads = locations.map((path) => `grep Follow ${path}`);
    expect(reads).toHaveLength(5);
    expect(await working([...reads, `cat ${dotfiles}/private.md`, `touch ${dotfiles}/far/x`])).toEqual(reads);
    expect(
      (await calls(locations.map((path) => ["read", { path }]))).filter((text) => !text.includes("Follow")),
    ).toEqual([]);
  },
);

test("a writable workspace keeps its hooks, Git folder, keys and state out of reach", async () => {
  const files = { "hooks/a/handler.js": "", ".git/config": "", ".env": "A=key", ".ssh/id": "key", "a.txt": "" };
  const { working } = await start({ workspaceAccess: "rw" }, { workspace: process.env.HOME, files });
  const fine = ["touch a.txt"];
  const barred = [
    "touch hooks/a/handler.js",
    "mv hooks old",
    "touch .git/config",
    "grep key .env",
    "cat .ssh/id",
    "cat .proem/proem.json",
    "touch .proem/x",
  ];
  expect(await working([...fine, ...barred])).toEqual(fine);
});

test("a link that a command makes brings nothing new into the sandbox", async () => {
  const outside = folder({ "private.txt": "private" });
  const { run, call } = await start({ workspaceAccess: "rw" });
  await run(`ln -s ${outside} skills; ln -s ${outside} memory`);
  expect(await run("cat skills/private.txt")).toMatch(/No such file/);
  expect(await call("read", { path: "skills/private.txt" })).toMatch(/outside the workspace/);
  expect(await call("write", { path: "memory/a.md", content: "" })).toMatch(/cannot be changed/);
});

test("a guest who may run commands sees no private file, nor the owner's scratch folder", async () => {
  const files = {
    "MEMORY.md": "PRIVATE",
    "memory/a.md": "PRIVATE",
    "USER.md.bak": "PRIVATE",
    "shop/costs.md": "PRIVATE costs",
    "shop/open.txt": "PUBLIC",
  };
  const { run, working } = await start(
    { workspaceAccess: "ro" },
    { files, defaults: { audiences: { guest: { tools: ["exec"], paths: ["shop/open.txt"] } } } },
  );
  await run("echo PRIVATE > /workspace/a");
  const searches = ["PRIVATE", "PUBLIC"].map((word) => `grep -rq ${word} /tmp /workspace`);
  expect(await working(searches, { sender: "guest", senderId: "7" })).toEqual([searches[1]]);
});

test("there is no network unless config allows it, and no variable of the host's", async () => {
  const { run, model, configure } = await start({}, { env: { ...process.env, PLAIN: "plain" } });
  const connect = `exec 3<>/dev/tcp/127.0.0.1/${new URL(model.url).port} && echo connected`;
  expect(await run(connect)).not.toBe("connected");
  expect(await run('echo "[$PLAIN]"')).toBe("[]");
  configure(UNASKED, { sandbox: { mode: "all", network: true } });
  expect(await run(connect)).toBe("connected");
});

test("a timeout ends even a process that left its group", async () => {
  const { call, workspace } = await start({ workspaceAccess: "rw" });
  const command = "setsid flock lock sleep 600 & sleep 600";
  expect(await call("exec", { command, timeout: 3 })).toMatch(/timed out/);
  expect(existsSync(join(workspace, "lock"))).toBe(true);
  await until(() => expect(spawnSync("flock", ["-n", join(workspace, "lock"), "true"]).status).toBe(0));
});

test("non-main leaves the main session outside, and an elevated command needs approval", async () => {
  const config = { tools: { ...UNASKED.tools, elevated: { enabled: true } } };
  const { run, call, workspace } = await start({ mode: "non-main" }, { config });
  expect([await run("pwd"), await run("pwd", { session: "side" })]).toEqual([workspace, "/workspace"]);
  const elevated = (facts) => call("exec", { command: "pwd", elevated: true }, { session: "side", ...facts });
  expect(await elevated()).toMatch(/needs approval/);
  expect(await elevated({ approve: () => true })).toBe(workspace);
});

test("a command cannot create a folder that Git, Proem or a harness would obey, and no trace is left", async () => {
  const { agent, call, working, workspace } = await start({ workspaceAccess: "rw" });
  const late = "until [ -e go ]; do sleep 0.02; done; mkdir -p hooks/late";
  await call("exec", { command: late, background: true });
  const barred = ["mkdir -p .git/hooks", "mkdir -p hooks/a", "mkdir -p .claude/a", "echo > .mcp.json", "rmdir hooks"];
  expect(await working([...barred, "touch go"])).toEqual(["touch go"]);
  await agent.idle();
  await until(() => expect(readdirSync(workspace)).toEqual(["go"]));
});
