import { chmodSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { folder, put, skillFile } from "../support/files.js";
import { agentWith, noticeOf } from "../support/render.js";

const skillsOf = async (text, options) => (await agentWith({ "skills/folder/SKILL.md": text }, options)).skills();
const rowOf = async (text, options) => (await skillsOf(text, options)).skills[0];

test.each([
  ["description: Use when: the dough is slack", "Use when: the dough is slack"],
  ["description: Shapes loaves.\n  Use when: asked to", "Shapes loaves. Use when: asked to"],
  [
    "description: Shapes loaves.\nUse when: asked, see\nhttps://bread.example",
    "Shapes loaves. Use when: asked, see https://bread.example",
  ],
  ["argument-hint: [loaf] [size]\ndescription: Shapes loaves.", "Shapes loaves."],
  ["description: `knead` wraps the mixer", "`knead` wraps the mixer"],
  ["description: Posts to #orders daily", "Posts to #orders daily"],
  ['description: "Proof" means *rise*', '"Proof" means *rise*'],
  ["description: 'It''s quoted' # a comment", "It's quoted"],
  ["description: >-\n  Folded\n  text.\nlicense: MIT", "Folded text."],
  ['description: ">-"\n  Mangled by a script.', "Mangled by a script."],
  ["description: |\n\tTabbed\n\tlines.", "Tabbed lines."],
  ["Description：烤面包", "烤面包"],
  ["summary: &s Shared text.\ndescription: *s", "Shared text."],
  ['description: Shapes loaves.\nmetadata.openclaw: {"emoji":"🍞"}', "Shapes loaves."],
])("%j is read whole", async (lines, description) => {
  const { skills, notices } = await skillsOf(`---\nname: bread\n${lines}\n---\nBody.`);
  expect(skills).toMatchObject([{ name: "bread", status: "listed", description }]);
  expect(notices).toEqual([]);
});

test.each([
  ["a blank line before it", "\n\n---\nname: bread\ndescription: Bakes.\n---\nBody."],
  ["spaces after its rules", "--- \nname: bread\ndescription: Bakes.\n---  \nBody."],
  ["no body", "---\nname: bread\ndescription: Bakes.\n---"],
  ["a comment before it", "<!-- MIT -->\n---\nname: bread\ndescription: Bakes.\n---\nBody."],
  ["no closing rule", "---\nname: bread\ndescription: Bakes.\n\n# Bread\n\nBody."],
  ["no rules", "name: bread\ndescription: Bakes.\n"],
])("frontmatter with %s is found", async (_, text) => {
  expect(await rowOf(text)).toMatchObject({ name: "bread", description: "Bakes." });
});

test("a skill with no name takes its folder's", async () => {
  expect(await rowOf("---\ndescription: Bakes.\n---")).toMatchObject({ name: "folder", status: "listed" });
});

test.each([
  "# Bread\n\n<!-- draft -->\nBakes\nbread.\n\nMore.",
  "---\n---\nBakes bread.",
  "---\nname: folder\ndescription:\n---\nBakes bread.",
  "Bakes bread.\n\n```\n---\nname: example\ndescription: Only an example.\n---\n```",
])("%j is described by its first paragraph, with a notice", async (text) => {
  const report = await skillsOf(text);
  expect(report.skills).toMatchObject([{ name: "folder", status: "listed", description: "Bakes bread." }]);
  expect(noticeOf(report, "skill-description")).toBeDefined();
});

test("a skill past a limit is refused by that limit's name", async () => {
  const aliases = `a: &a [x]\nb: [${Array(101).fill("*a")}]`;
  expect((await rowOf(skillFile("bomb", "B.", aliases))).reason).toContain("100 YAML aliases");
  const large = skillFile("large", "L.") + "x".repeat(256_000);
  expect(noticeOf(await skillsOf(large), "too-large").fix).toContain("maxSkillFileBytes");
  expect((await rowOf(large, { config: { skills: { limits: { maxSkillFileBytes: 300_000 } } } })).status).toBe(
    "listed",
  );
});

// Any of these would outlast the test's time limit if it were read in quadratic time.
test.each([
  ["lines", `---\nmetadata: {\n${"a,\n".repeat(700_000)}description: D.\n---\nText.`],
  ["comments", `Text.\n\n${"<!--".repeat(500_000)}`],
  ["spaces", `---\ndescription: a${" ".repeat(2_000_000)}b\n---`],
  ["blank lines", `${"\n".repeat(2_000_000)}Text.`],
])("a skill with a great many %s is still read", async (_, text) => {
  expect((await rowOf(text, { config: { skills: { limits: { maxSkillFileBytes: 3_000_000 } } } })).status).toBe(
    "listed",
  );
});

describe("gates", () => {
  const gated = (gates, more = "") => skillFile("s", "S.", `metadata: ${JSON.stringify({ openclaw: gates })}${more}`);

  test.each(["openclaw", "clawdbot", "clawdis", "moltbot"])("under %s are honoured as YAML and JSON", async (space) => {
    for (const metadata of [
      `\n  ${space}:\n    requires:\n      env:\n        - OVEN_KEY`,
      ` {"${space}":{"requires":{"env":["OVEN_KEY"]}}}`,
      ` {\n${space}: { requires: { env: 'OVEN_KEY' } },\n}`,
      ` '{"${space}":{"requires":{"env":["OVEN_KEY"]}}}'`,
    ]) {
      const row = await rowOf(skillFile("s", "S.", `metadata:${metadata}`));
      expect(row).toMatchObject({ status: "ineligible", reason: expect.stringContaining("OVEN_KEY") });
    }
  });

  test("for a system go by its common names", async () => {
    for (const [name, platform] of Object.entries({ macOS: "darwin", windows: "win32", Linux: "linux" })) {
      expect((await rowOf(gated({ os: [name] }))).status).toBe(platform === process.platform ? "listed" : "ineligible");
    }
  });

  test.each([
    [{ requires: { bins: ["node", "no-such-mixer"] } }, {}, "ineligible"],
    [{ requires: { anyBins: "no-such-mixer, node" } }, {}, "listed"],
    [{ requires: { anyBins: ["no-such-mixer"] } }, {}, "ineligible"],
    [{ always: true, requires: { bins: ["no-such-mixer"] } }, {}, "listed"],
    [{ always: true, os: ["aix"] }, {}, "ineligible"],
    [{ requires: { env: ["K"] } }, { skills: { entries: { s: { env: { K: "1" } } } } }, "listed"],
    [{ requires: { env: ["K"] }, primaryEnv: "K" }, { skills: { entries: { s: { apiKey: "1" } } } }, "listed"],
    [{ requires: { config: ["oven.on"] } }, {}, "ineligible"],
    [{ requires: { config: ["oven.on", "browser.enabled"] } }, { oven: { on: true } }, "listed"],
    [{ always: true, skillKey: "key" }, { skills: { entries: { key: { enabled: false } } } }, "ineligible"],
  ])("%j with the config %j make a skill %s", async (gates, config, status) => {
    expect((await rowOf(gated(gates), { config })).status).toBe(status);
  });

  test("that cannot be parsed are reported", async () => {
    const report = await skillsOf(skillFile("s", "S.", 'metadata: {"openclaw":{"requires":{"bins":["x"]'));
    expect(noticeOf(report, "skill-metadata").level).toBe("warning");
  });

  test("open as soon as the program is installed", async () => {
    const PATH = folder();
    const files = { "skills/s/SKILL.md": gated({ requires: { bins: ["mixer"] } }) };
    const agent = await agentWith(files, { env: { ...process.env, PATH } });
    expect(noticeOf(await agent.render(), "skill-ineligible").fix).toContain("Install mixer");
    chmodSync(put(join(PATH, "mixer"), ""), 0o755);
    expect((await agent.render()).text).toContain("<name>s</name>");
  });

  test("include disable-model-invocation", async () => {
    expect((await rowOf(gated({}, "\ndisable-model-invocation: true"))).status).toBe("hidden");
  });
});
