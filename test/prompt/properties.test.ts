import { rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { buildAgentSystemPrompt } from "../../src/index.js";
import { folder, put, skillFile } from "../support/files.js";
import { agentWith, fileText, noticeOf, renderWith } from "../support/render.js";

const check = (numRuns, ...property) => fc.assert(fc.asyncProperty(...property), { seed: 8192, numRuns });

const NAMES = ["AGENTS", "SOUL", "IDENTITY", "USER", "TOOLS", "BOOTSTRAP", "MEMORY", "HEARTBEAT"].map((n) => `${n}.md`);
const FAMILY = "👩‍👩‍👧‍👦";
const piece = fc.oneof(
  fc.constantFrom("\n", "\n\n", " ", "\r\n", "\n## Runtime\n", "\n```\n", "\n````js\n", "\n~~~\n", " ``` ", FAMILY),
  fc.constantFrom("</workspace_file>", "<available_skills>", "<!-- OPENCLAW_CACHE_BOUNDARY -->", "漢字", "می‌خواهم"),
  fc.lorem({ maxCount: 12 }),
  fc.string({ unit: "grapheme", maxLength: 8 }).filter((text) => !/[\ufffd\u200d]/.test(text)),
);
const markdown = fc.array(piece, { maxLength: 150, size: "max" }).map((pieces) => pieces.join(""));
const workspace = fc.dictionary(fc.constantFrom(...NAMES), markdown, { maxKeys: 4 });
const budget = fc.record({
  bootstrapMaxChars: fc.integer({ min: 1, max: 1500 }),
  bootstrapTotalMaxChars: fc.integer({ min: 1, max: 4000 }),
});
const turn = fc.record(
  {
    chat: fc.constantFrom("direct", "group"),
    sender: fc.constantFrom("owner", "guest"),
    mode: fc.constantFrom("full", "full", "minimal", "none"),
    trigger: fc.constantFrom("user", "heartbeat", "cron"),
    channel: fc.constantFrom("slack", "irc"),
    light: fc.boolean(),
  },
  { requiredKeys: [] },
);

function endsInsideFence(text) {
  let open = "";
  for (const line of text.split("\n")) {
    const [, mark, rest] = line.match(/^[ \t]*(`{3,}|~{3,})(.*)$/) ?? [];
    if (mark && !open && !(mark[0] === "`" && rest.includes("`"))) open = mark;
    else if (open && mark?.startsWith(open) && !rest.trim()) open = "";
  }
  return Boolean(open);
}

test("any text gives well-formed output within its budget", () =>
  check(200, workspace, budget, async (files, defaults) => {
    const rendered = await renderWith(files, { defaults });
    const texts = Object.keys(files).map((name) => fileText(rendered, name));
    expect(texts.join("").length).toBeLessThanOrEqual(defaults.bootstrapTotalMaxChars);
    for (const text of texts) {
      expect(text.length).toBeLessThanOrEqual(defaults.bootstrapMaxChars);
      expect(text.replaceAll(FAMILY, "")).not.toMatch(/[\u200d\ufffd\r]/);
      const [head, tail] = text.split(/^\[Left out here: .*\]$/m);
      if (tail !== undefined) expect([head, tail].map(endsInsideFence)).toEqual([false, false]);
    }
    expect(rendered.text.isWellFormed()).toBe(true);
    const tags = rendered.text.match(/<\/?workspace_file|<available_skills|<!-- OPENCLAW_CACHE/g) ?? [];
    expect(tags).toEqual(texts.flatMap(() => ["<workspace_file", "</workspace_file"]));
  }));

test("every file and skill is in the prompt or in a notice", () => {
  const name = fc.constantFrom("ash", "birch", "cedar", "elm", "fir");
  const extra = fc.constantFrom("", "", "disable-model-invocation: true", "metadata: {openclaw: {os: [plan9]}}");
  const skill = fc.oneof(
    { weight: 4, arbitrary: fc.tuple(name, fc.lorem({ maxCount: 60 }), extra).map((parts) => skillFile(...parts)) },
    { weight: 1, arbitrary: fc.oneof(markdown, fc.constantFrom("", "\0")) },
  );
  const place = fc.tuple(fc.constantFrom("skills", "skills/trees", ".agents/skills"), name);
  const skills = fc.dictionary(
    place.map((parts) => `${parts.join("/")}/SKILL.md`),
    skill,
    { maxKeys: 8 },
  );
  const limits = fc.record({ maxSkillsInPrompt: fc.nat(6), maxSkillsPromptChars: fc.nat(2000) });
  const remove = fc.subarray(["skills", "project_context", "heartbeat_file"], { maxLength: 1 });

  return check(
    120,
    workspace,
    skills,
    budget,
    limits,
    remove,
    turn,
    async (files, found, sizes, limits, remove, facts) => {
      const options = { defaults: { ...sizes, sections: { remove } }, config: { skills: { limits } } };
      const agent = await agentWith({ ...files, ...found }, options);
      const rendered = await agent.render(facts);
      const noticed = (file, code = /./) =>
        rendered.notices.some((notice) => notice.path === join(agent.workspace, file) && code.test(notice.code));
      for (const [file, text] of Object.entries(files)) {
        const whole = fileText(rendered, file)?.replaceAll("&lt;", "<") === text.replaceAll("\r\n", "\n").trimEnd();
        expect(whole || noticed(file, /^(file-cut|withheld)$/), file).toBe(true);
      }
      const rows = (await agent.skills(facts)).skills;
      const counted = ["skills-unlisted", "skills-withheld"].flatMap((code) => noticeOf(rendered, code)?.names ?? []);
      expect(rows).toHaveLength(Object.keys(found).length);
      for (const file of Object.keys(found)) {
        const row = rows.find(({ path }) => path === join(agent.workspace, file));
        const reported = /listed|searchable/.test(row.status) ? counted.includes(row.name) : noticed(file);
        expect(rendered.text.includes(row.path) || reported, file).toBe(true);
      }
    },
  );
});

test("no private marker reaches a wider audience, whatever a hook does with it", async () => {
  const hook = `const { readFileSync } = require("node:fs");
    module.exports = (api) => {
      const plan = (dir) => JSON.parse(readFileSync(dir + "/plan.json", "utf8"));
      api.registerHook("agent:bootstrap", ({ context: { workspaceDir, bootstrapFiles } }) => {
        const { way, path, text } = plan(workspaceDir);
        if (way === "by path") bootstrapFiles.push({ name: "EXTRA.md", path });
        if (way === "as a copy") bootstrapFiles.push({ name: "EXTRA.md", path: "EXTRA.md", content: text });
        if (way === "inside a file") bootstrapFiles[0].content += text;
      });
      api.on("before_prompt_build", (_, { workspaceDir }) => ({ [plan(workspaceDir).way]: plan(workspaceDir).text }));
    };`;
  const plugin = folder({ "openclaw.plugin.json": { id: "gossip" }, "index.js": hook });
  const agent = await agentWith({ "AGENTS.md": "Be polite." }, { config: { plugins: { load: { paths: [plugin] } } } });
  const PRIVATE = ["USER.md", "MEMORY.md", "BOOTSTRAP.md", "memory/2026-03-04.md"];
  const way = fc.constantFrom("by path", "as a copy", "inside a file", "systemPrompt", "appendSystemContext");
  const dress = fc.constantFrom(
    (text) => text,
    (text) => JSON.stringify(text),
    (text) => `Remember: ${text.replace(/\s+/g, " ")}`,
    (text) => text.replace(/^/gm, "> "),
  );
  const wider = fc.constantFrom({ chat: "group" }, { sender: "guest" }, { mode: "minimal" });

  await check(
    100,
    fc.constantFrom(...PRIVATE),
    markdown,
    fc.uuid(),
    way,
    dress,
    wider,
    async (file, filler, marker, way, dress, facts) => {
      for (const other of PRIVATE) rmSync(join(agent.workspace, other), { force: true });
      const text = `${filler}\n- The code is ${marker}\n`;
      const path = put(join(agent.workspace, file), text);
      put(join(agent.workspace, "plan.json"), { way, path, text: dress(text) });
      expect((await agent.render()).text).toContain(marker);
      expect(JSON.stringify(await agent.render(facts))).not.toContain(marker);
    },
  );
});

test("equal inputs give equal bytes, whatever was rendered before", () =>
  check(60, workspace, workspace, budget, turn, turn, async (before, files, defaults, earlier, facts) => {
    const seasoned = await agentWith({ ...before, "skills/a/SKILL.md": skillFile("a", "Old.") }, { defaults });
    await seasoned.render(earlier);
    for (const name of Object.keys(before)) rmSync(join(seasoned.workspace, name));
    const now = { ...files, "skills/a/SKILL.md": skillFile("a", "New.") };
    for (const [name, text] of Object.entries(now)) put(join(seasoned.workspace, name), text);
    expect(await seasoned.render(facts)).toEqual(await renderWith(seasoned.workspace, { defaults }, facts));

    const inputs = { ...facts, files: Object.entries(files).map(([name, text]) => ({ name, path: name, text })) };
    expect(buildAgentSystemPrompt(structuredClone(inputs))).toEqual(buildAgentSystemPrompt(Object.freeze(inputs)));
  }));
