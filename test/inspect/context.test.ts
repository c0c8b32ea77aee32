import { chmodSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { proem } from "../support/cli.js";
import { folder, put, skillFile } from "../support/files.js";
import { MODELS } from "../support/model.js";
import { numbered, setUp, sum, tooWide } from "./setup.js";

const FILES = {
  "AGENTS.md": numbered("Sweep the floor and count the loaves at the end of the day.", 500),
  "SOUL.md": "Be kind.",
  "MEMORY.md": "# PRIVATE-HEADING\nThe safe's code is PRIVATE-TEXT.",
  "skills/oven/SKILL.md": skillFile("oven", "Heats the oven."),
};

test("the parts add up, and each file has its state and both sizes", async () => {
  const { agent } = await setUp(FILES);
  const report = await agent.context();
  const { text, blocks, tools } = await agent.render();
  const system = report.parts.filter(({ group }) => ["sections", "skills", "files"].includes(group));

  expect(JSON.parse(JSON.stringify(report))).toEqual(report);
  expect(sum(report.parts.map(({ tokens }) => tokens))).toBe(report.totalTokens);
  expect(sum(Object.values(report.groups))).toBe(report.totalTokens);
  expect(system.map(({ id }) => id)).toEqual(blocks.map(({ id }) => id));
  expect(sum(system.map(({ tokens }) => tokens))).toBe(countTokens(text));
  expect(report.parts.filter(({ group }) => group === "tools").map(({ name }) => name)).toEqual(tools);
  const file = (name) => report.files.find((one) => one.name === name);
  expect(file("AGENTS.md")).toMatchObject({ state: "cut", rawChars: FILES["AGENTS.md"].length });
  expect(file("AGENTS.md").injectedChars).toBeLessThanOrEqual(20_000);
  expect([file("SOUL.md").state, file("USER.md").state]).toEqual(["whole", "missing"]);
  expect(report).toMatchObject({ estimate: true, window: 1_000_000, skills: { listed: 1 } });
  expect((await agent.context({ model: MODELS.responses })).estimate).toBe(false);
});

test("a session's report has its stored head, updates, history and usage", async () => {
  const { agent, model, save } = await setUp(FILES);
  model.respond = () => ({ text: "Done.", usage: { input: 8000, cached: 6000, output: 5 } });
  await agent.run({ message: "Hello", channel: "telegram" });
  const before = await agent.context({ session: "main" });
  save("SOUL.md", "Be kind.\nBe very brief, and never use an exclamation mark.");
  const after = await agent.context({ session: "main" });

  expect(before.groups.updates).toBe(0);
  expect(before.groups.history).toBeGreaterThan(0);
  expect(after.groups.files).toBe(before.groups.files);
  expect(after.totalTokens - before.totalTokens).toBe(after.groups.updates);
  expect(after.session).toMatchObject({ key: "main", turns: 1, lastUsage: { input: 8000, cacheRead: 6000 } });
  expect(await agent.status()).toMatchObject({
    cacheHitRate: 0.75,
    tokensSaved: 6000,
    cutFiles: [{ name: "AGENTS.md" }],
  });
});

test("no report shows a group what is withheld from it", async () => {
  const { agent, model } = await setUp(FILES);
  const group = { chat: "group" };
  model.script.push({
    call: {
      name: "cron",
      input: {
        action: "add",
        job: {
          name: "PRIVATE-JOB",
          schedule: { kind: "every", everyMs: 3_600_000 },
          payload: { kind: "systemEvent", text: "Go." },
        },
      },
    },
  });
  await agent.run({ message: "PRIVATE-WORDS" });
  await agent.run({ ...group, session: "club", message: "Hello" });
  expect((await agent.status()).jobs).toMatchObject([{ name: "PRIVATE-JOB" }]);
  expect((await agent.contextMap()).html).toContain("PRIVATE-TEXT");

  for (const name of ["context", "contextMap", "status", "doctor", "explain", "export"]) {
    for (const facts of [{ ...group, session: "club" }, { session: "club" }])
      expect(JSON.stringify(await agent[name](facts))).not.toContain("PRIVATE");
    const refusal = await agent[name]({ ...group, session: "main" }).then(
      ({ findings }) => findings[0],
      (error) => error,
    );
    expect(refusal.code).toBe("wider-audience");
  }
  const { files } = await agent.context(group);
  expect(files.find(({ name }) => name === "MEMORY.md")).toMatchObject({
    state: "withheld",
    tokens: 0,
    reason: expect.stringContaining("group"),
  });
});

test("the text of a file that was withdrawn leaves the reports too", async () => {
  const { agent, model, save, config } = await setUp({ "SOUL.md": "Be kind." });
  const facts = { chat: "group", session: "club" };
  await agent.run({ ...facts, message: "One" });
  save("SOUL.md", "PRIVATE-TEXT");
  await agent.run({ ...facts, message: "Two" });
  put(config, model.config(MODELS.anthropic, { audiences: { group: { files: ["AGENTS.md"] } } }));

  for (const turn of [false, true]) {
    if (turn) await agent.run({ ...facts, message: "Three" });
    for (const name of ["contextMap", "explain"])
      expect(JSON.stringify(await agent[name](facts))).not.toContain("PRIVATE");
    await expect(agent.export({ ...facts, turn: 2 })).rejects.toThrow("SOUL.md");
  }
  expect((await agent.export({ session: "club", turn: 2 })).body).toContain("PRIVATE-TEXT");
});

test("the commands fit 80 columns, and put no escape codes in a pipe", async () => {
  const { agent, cli } = await setUp({
    ...FILES,
    "skills/odd/SKILL.md": skillFile('"odd\\e[2J"', "Clears the screen."),
  });
  await agent.run({ message: "Hello" });
  const commands = [["context", "list"], ["context", "detail"], ["status"], ["explain"], ["doctor"]];
  const results = await Promise.all(commands.map((command) => cli(...command, "--session", "main")));
  for (const { stdout } of results) {
    expect(tooWide(stdout)).toEqual([]);
    expect(stdout).not.toContain("\x1b");
  }
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0, 0, 1]);
  expect(results[0].stdout).toMatch(/cut +[\d,]+ +[\d,]+ +[\d,]+ +AGENTS.md/);
  expect(results[0].stdout).toContain("Reported by the provider");
  expect(results[1].stdout).toMatch(/stable +oven\n/);
  expect(JSON.parse((await cli("context", "list", "--json")).stdout).totalTokens).toBe(
    (await agent.context()).totalTokens,
  );
  expect(await cli("status", "--session", "nope")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no session "nope"'),
  });
});

test("a terminal gets colour, unless NO_COLOR is set", async () => {
  const terminal = put(join(folder(), "terminal.cjs"), "process.stdout.isTTY = true;");
  const run = (env) => proem(["status"], { env: { NODE_OPTIONS: `--require ${terminal}`, ...env } });
  const [coloured, plain] = await Promise.all([run({}), run({ NO_COLOR: "1" })]);
  expect(coloured.stdout).toContain("\x1b[1mStatus");
  expect(plain.stdout).toMatch(/^Status\n/);
});

test("the map is a file for its owner alone, outside the workspace", async () => {
  const { cli } = await setUp({ "SOUL.md": "</pre><script>alert(1)</script>" });
  const out = put(join(folder(), "map.html"), "old");
  chmodSync(out, 0o644);
  const [usual, named, wrong] = await Promise.all([
    cli("context", "map"),
    cli("context", "map", "--out", out, "--json"),
    cli("context", "map", "--out", "SOUL.md"),
  ]);

  expect(usual.stdout).toBe(`${join(process.env.HOME, ".proem", "context-map.html")}\n`);
  expect(JSON.parse(named.stdout)).toMatchObject({ path: out, totalTokens: expect.any(Number) });
  for (const path of [usual.stdout.trim(), out]) expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(readFileSync(out, "utf8").match(/<script/g)).toHaveLength(1);
  expect(wrong.code).toBe(2);
});
