import { readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { openAgent } from "../../src/index.js";
import { proem } from "../support/cli.js";
import { folder, put, skillFile } from "../support/files.js";
import { numbered, setUp } from "./setup.js";

const losses = ({ findings }) => findings.filter(({ level }) => level !== "info");

async function diagnose(files, config = undefined, env = {}) {
  const workspace = folder(files);
  const agent = await openAgent({ workspace, config, env: { ...process.env, ...env } });
  return { ...(await agent.doctor()), workspace };
}

const tree = (root) => readdirSync(root, { recursive: true }).map((name) => [name, statSync(join(root, name)).mtimeMs]);

test("a new workspace and the example are healthy, and nothing is written", async () => {
  const workspace = folder();
  await proem(["init", workspace]);
  const example = fileURLToPath(new URL("../../examples/workspace", import.meta.url));
  const before = [workspace, example, process.env.HOME].map(tree);
  const results = await Promise.all([workspace, example].map((cwd) => proem(["doctor"], { cwd })));

  for (const result of results) expect(result).toMatchObject({ code: 0, stderr: "" });
  expect([workspace, example, process.env.HOME].map(tree)).toEqual(before);
});

test("cut files, broken and shadowed skills and missing requirements are losses, each with a fix", async () => {
  const report = await diagnose({
    "AGENTS.md": numbered("Sweep the floor and count the loaves at the end of the day.", 500),
    "skills/binary/SKILL.md": new Uint8Array([0, 1, 2, 0]),
    "skills/deploy/SKILL.md": skillFile("deploy", "Deploys."),
    "skills/deploy-old/SKILL.md": skillFile("deploy", "Deployed."),
    "skills/needy/SKILL.md": skillFile(
      "needy",
      "Needs.",
      'metadata: {"openclaw":{"requires":{"bins":["no-such-program"]}}}',
    ),
  });
  expect(report.ok).toBe(false);
  expect(
    losses(report)
      .map(({ code }) => code)
      .sort(),
  ).toEqual(["file-cut", "not-text", "skill-ineligible", "skill-shadowed"]);
  for (const { fix } of losses(report)) expect(fix).toBeTruthy();
});

test("skills that are off on purpose, and files that are no prompt files, are no fault", async () => {
  const files = {
    "AGENTS.md": "Be brief.",
    "AGENTS.md.bak": "Old.",
    "users.txt": "root",
    tools: "#!/bin/sh",
    "project/AGENTS.md": "A project's own.",
    "memory/user.md": "A note.",
    "skills/README.md": "About these skills.",
    "skills/off/SKILL.md": skillFile("off", "Is off."),
    "skills/manual/SKILL.md": skillFile("manual", "By hand.", "disable-model-invocation: true"),
    "skills/other/SKILL.md": skillFile("other", "Elsewhere.", 'metadata: {"openclaw":{"os":["aix"]}}'),
  };
  put(join(process.env.HOME, ".proem/agents/main/agent/AGENTS.md"), "Be brief.\r\n");
  expect(losses(await diagnose(files, { skills: { entries: { off: { enabled: false } } } }))).toEqual([]);
});

test.each([
  ["SOUL.md.txt", "SOUL.md"],
  ["soul.md.md", "SOUL.md"],
  ["SOUL.txt", "SOUL.md"],
  ["AGENT.md", "AGENTS.md"],
  ["agent.md", "AGENTS.md"],
  ["HEART_BEAT.markdown", "HEARTBEAT.md"],
  ["memory/MEMORY.md", "MEMORY.md"],
  ["workspace/USER.md", "USER.md"],
  ["skills/oven.md", "skills/oven/SKILL.md"],
  ["skills/oven/SKILL.md.txt", "skills/oven/SKILL.md"],
  ["skills/oven/SKILLS.md", "skills/oven/SKILL.md"],
  ["skill/oven/SKILL.md", "skills/oven/SKILL.md"],
])("%s is found and unused, and belongs at %s", async (name, target) => {
  const report = await diagnose({ [name]: skillFile("oven", "Heats the oven.") });
  const { workspace } = report;
  expect(losses(report)).toMatchObject([
    { path: join(workspace, name), fix: `Move it to ${join(workspace, target)}.` },
  ]);
});

test.each([".proem/agents/main/agent", ".openclaw/agents/main/agent", ".openclaw"])(
  "SOUL.md in ~/%s is found and unused, unless the workspace links to it",
  async (place) => {
    const path = put(join(process.env.HOME, place, "SOUL.md"), "Be kind.");
    expect(losses(await diagnose({ "SOUL.md": "Be terse." }))).toMatchObject([
      { path, fix: expect.stringMatching(/^Merge/) },
    ]);
    const workspace = folder();
    symlinkSync(path, join(workspace, "SOUL.md"));
    expect((await (await openAgent({ workspace })).doctor()).ok).toBe(true);
  },
);

test.each([
  ["{ agents: ", "proem.json"],
  ['{ agents: { defaults: { userTimezone: "Europe/Berln" } } }', "Europe/Berln"],
  ["{ agents: { defaults: { bootstrapMaxChar: 5 } } }", "bootstrapMaxChar"],
  ['{ agents: { defaults: { workspace: "/no/such/folder" } } }', "/no/such/folder"],
])("the config %s is a finding", async (config, named) => {
  put(join(process.env.HOME, ".proem/proem.json"), config);
  const { code, stdout, stderr } = await proem(["doctor", "--json"]);
  expect({ code, stderr }).toEqual({ code: 1, stderr: "" });
  expect(losses(JSON.parse(stdout))).toMatchObject([{ message: expect.stringContaining(named) }]);
});

test("a sandbox or harness that is configured and absent is an error", async () => {
  const defaults = { sandbox: { mode: "all" }, harness: "codex" };
  const codes = async (config) => losses(await diagnose({}, config, { PATH: folder() })).map(({ code }) => code);
  expect(await codes({ agents: { defaults } })).toEqual(["no-sandbox", "harness-missing"]);
  expect(await codes({ agents: { defaults }, harnesses: { codex: { command: process.execPath } } })).toEqual([
    "no-sandbox",
  ]);
});

test("a job is a loss until a scheduler runs", async () => {
  const { agent, model } = await setUp({});
  const job = {
    name: "Stock",
    schedule: { kind: "every", everyMs: 3_600_000 },
    payload: { kind: "systemEvent", text: "Count." },
  };
  model.script.push({ call: { name: "cron", input: { action: "add", job } } });
  await agent.run({ message: "Remind me." });
  expect(losses(await agent.doctor())).toMatchObject([{ code: "no-scheduler" }]);
  await agent.startScheduler();
  expect((await agent.doctor()).ok).toBe(true);
});

test("heartbeats are costed by the day, and cost nothing without a task", async () => {
  const cost = async (heartbeat, text = "- Check the oven.") => {
    const defaults = { model: "anthropic/claude-sonnet-4-6", userTimezone: "UTC", heartbeat };
    const report = await diagnose(
      { "HEARTBEAT.md": text, "AGENTS.md": numbered("Sweep.", 200) },
      { agents: { defaults } },
    );
    expect(report.ok).toBe(true);
    return report.heartbeat;
  };
  const usual = await cost({});
  expect(usual).toMatchObject({ perDay: 48, tokensPerDay: 48 * usual.tokensEach, uncached: false });
  expect(await cost({ every: "2h", isolatedSession: true })).toMatchObject({ perDay: 12, uncached: true });
  expect(await cost({ every: "2m", activeHours: { start: "22:00", end: "04:00" } })).toMatchObject({
    perDay: 180,
    uncached: false,
  });
  expect((await cost({ isolatedSession: true, lightContext: true })).tokensEach).toBeLessThan(usual.tokensEach - 1000);
  expect(await cost({ every: "0m" })).toBeUndefined();
  expect(await cost({}, "# Heartbeat\n<!-- none -->")).toBeUndefined();
});

test("unset keys are no fault, unless a skill or the prompt needs them", async () => {
  const unset = (name) => `\${${name}}`;
  const config = {
    agents: { defaults: { model: "lab/q" } },
    models: { providers: { lab: { baseUrl: unset("LAB_URL"), apiKey: unset("LAB_KEY") } } },
    skills: { entries: { maps: { apiKey: unset("MAPS_KEY") } } },
    gateway: { auth: { token: unset("GATEWAY_TOKEN") } },
  };
  expect(losses(await diagnose({}, config))).toEqual([]);

  const gate = "metadata: { openclaw: { primaryEnv: KEY, requires: { env: [KEY] } } }";
  const maps = { "skills/maps/SKILL.md": skillFile("maps", "Finds places.", gate) };
  expect(losses(await diagnose(maps, config))).toMatchObject([{ code: "skill-ineligible" }]);
  expect(losses(await diagnose(maps, config, { MAPS_KEY: "dummy" }))).toEqual([]);
});
