import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { proem } from "../support/cli.js";
import { folder, skillFile } from "../support/files.js";
import { chapters } from "../support/render.js";

const FILES = {
  "AGENTS.md": chapters(30, 26_000),
  "MEMORY.md": "The shed key is under the blue pot.",
  "skills/prune/SKILL.md": skillFile("prune", "Prune fruit trees in winter."),
  "skills/water/SKILL.md": skillFile("water", "Water the seedlings."),
  "skills/empty/SKILL.md": "",
};

describe("render", () => {
  test("prints the current folder's prompt, with notices on standard error, and stores nothing", async () => {
    const cwd = folder(FILES);
    const [plain, json] = await Promise.all([proem(["render"], { cwd }), proem(["render", "--json"], { cwd })]);
    const rendered = JSON.parse(json.stdout);
    expect(Object.keys(rendered)).toEqual(["text", "stable", "dynamic", "blocks", "notices", "audience", "tools"]);
    expect(plain).toMatchObject({ code: 0, stdout: `${rendered.text}\n` });
    expect(plain.stdout).toContain("blue pot");
    expect(plain.stderr).toMatch(/^warning: .*AGENTS\.md was cut .* raise agents\.defaults\.bootstrapMaxChars\.$/m);
    expect(readdirSync(process.env.HOME)).toEqual([]);
  });

  test("takes the turn's facts as options", async () => {
    const facts = "--channel discord --chat group --host openclaw --tools none --extra-context Harvest".split(" ");
    const { stdout } = await proem(["render", "--workspace", folder(FILES), ...facts]);
    expect(stdout).toMatch(/running in OpenClaw[\s\S]*on discord[\s\S]*Harvest/);
    expect(stdout).not.toMatch(/blue pot|## Tooling/);
  });

  test("does not let many notices of one kind bury another", async () => {
    const broken = Array.from({ length: 30 }, (_, n) => [`skills/s${n}/SKILL.md`, ""]);
    const { stderr } = await proem(["render"], { cwd: folder({ ...FILES, ...Object.fromEntries(broken) }) });
    expect(stderr.match(/^error: /gm)).toHaveLength(20);
    expect(stderr).toMatch(/AGENTS\.md was cut[\s\S]*There are 31 error notices/);
  });

  test("shows a request body, or another harness's layers", async () => {
    const cwd = folder(FILES);
    const [body, layers, json] = await Promise.all([
      proem(["render", "--format", "anthropic", "-m", "Good morning"], { cwd }),
      proem(["render", "--harness", "claude"], { cwd }),
      proem(["render", "--harness", "gemini", "--json"], { cwd }),
    ]);
    expect(JSON.stringify(JSON.parse(body.stdout).messages)).toContain("Good morning");
    expect(layers.stdout).toMatch(/^===== [\s\S]*blue pot/);
    expect(JSON.stringify(JSON.parse(json.stdout).layers)).toContain("blue pot");
  });

  test.each([
    [["--workspace", "nowhere"], 1, /no workspace folder at .*nowhere.*proem init/],
    [["--config", "nowhere.json"], 1, /no config file at .*nowhere\.json/],
    [["--config", "broken.json"], 1, /broken\.json:3:\d+: .*Check the commas/],
    [["--agent", "ghost"], 1, /no agent "ghost".*main/],
    [["--window", "500"], 1, /cannot fit a window of 500/],
    [["--window", "lots"], 2, /whole number/],
    [["--mode", "tiny"], 2, /full, minimal, none/],
  ])("%j exits %i with one line", async (args, code, message) => {
    const result = await proem(["render", ...args], { cwd: folder({ "broken.json": "{\n a: 1\n b: 2\n}" }) });
    expect(result).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(message) });
    expect(result.stderr.trim().split("\n")).toHaveLength(1);
  });
});

describe("skills", () => {
  test("gives a row for every skill file", async () => {
    const cwd = folder(FILES);
    const [plain, json] = await Promise.all([proem(["skills"], { cwd }), proem(["skills", "--json"], { cwd })]);
    expect(JSON.parse(json.stdout).skills).toMatchObject([
      { name: "empty", status: "invalid", reason: expect.stringContaining("no description") },
      { name: "prune", status: "listed", path: join(cwd, "skills/prune/SKILL.md") },
      { name: "water", status: "listed" },
    ]);
    expect(plain.stdout).toMatch(/^listed +prune +Prune fruit trees in winter\.$/m);
    expect(plain.stderr).toContain("3 skill files, 2 listed.");
  });

  test("says where to add one when there are none", async () => {
    expect(await proem(["skills"])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("skills/<name>/SKILL.md"),
    });
  });

  test("search takes words, a limit and the shared options", async () => {
    const search = (...args) => proem(["skills", "search", ...args, "--workspace", folder(FILES)]);
    const [found, none, wordless] = await Promise.all([
      search("fruit", "trees", "seedlings", "--limit", "1", "--json"),
      search("astronomy"),
      search(),
    ]);
    expect(JSON.parse(found.stdout).skills).toMatchObject([{ name: "prune" }]);
    expect(none).toMatchObject({ code: 0, stdout: "", stderr: expect.stringContaining("No skill matches") });
    expect(wordless.code).toBe(2);
  });
});

describe("init", () => {
  test("creates a workspace that renders with nothing missing", async () => {
    const cwd = folder();
    expect((await proem(["init", "new/agent"], { cwd })).code).toBe(0);
    const { stdout, stderr } = await proem(["render", "--workspace", "new/agent"], { cwd });
    expect(stdout.match(/<workspace_file /g)).toHaveLength(6);
    expect(stderr).toBe("");
  });

  test("overwrites nothing, under any spelling", async () => {
    const cwd = folder({ "AGENTS.md": "Mine.", "soul.md": "Also mine." });
    expect((await proem(["init"], { cwd })).stdout).toMatch(/kept +AGENTS\.md\nkept +SOUL\.md\ncreated +IDENTITY\.md/);
    expect(readFileSync(join(cwd, "AGENTS.md"), "utf8")).toBe("Mine.");
    expect(readdirSync(cwd)).not.toContain("SOUL.md");
  });

  test("refuses a file as the folder", async () => {
    const result = await proem(["init", "notes"], { cwd: folder({ notes: "Mine." }) });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/notes: it is a file\. Name another/) });
  });
});

test("reports in Japanese fit 80 columns, and context alone lists", async () => {
  const words = "請求書を作成して取引先に送る".repeat(5);
  const cwd = folder({
    "AGENTS.md": chapters(30, 26_000).replaceAll("## Rule", `## ${words}`),
    "skills/bill/SKILL.md": skillFile("bill", words),
  });
  const commands = [["context"], ["doctor"], ["skills"], ["skills", "search", "請求書"]];
  for (const { stdout } of await Promise.all(commands.map((args) => proem(args, { cwd })))) {
    expect(stdout).toContain("請求書");
    const lines = stdout.split("\n").filter((line) => !line.includes(cwd));
    expect(lines.filter((line) => line.replace(/[^ -~…]/g, "  ").length > 80)).toEqual([]);
  }
});

test.each([".git/HEAD", ".git"])(
  "the Runtime line names the repository that has %s, past an empty .git",
  async (mark) => {
    const root = folder({ [mark]: "x", "agent/AGENTS.md": "Be brief." });
    mkdirSync(join(root, "agent/.git"));
    expect((await proem(["render"], { cwd: join(root, "agent") })).stdout).toContain(` repo=${root} `);
  },
);
