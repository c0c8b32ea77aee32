import { createHash } from "node:crypto";
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { formatSkillsForPrompt } from "../../src/index.js";
import { folder, put, skillFile } from "../support/files.js";
import { agentWith, blockText, faultsOf, noticeOf, renderWith } from "../support/render.js";

const listed = ({ blocks }) => blocks.filter(({ kind }) => kind === "skill").map(({ id }) => id.slice("skill:".length));
const at = (...places) =>
  Object.fromEntries(places.map((place) => [`${place}/SKILL.md`, skillFile(place.split("/").at(-1), `In ${place}.`)]));

test("the list is escaped XML, with each skill's version taken from its text", async () => {
  const text = skillFile("r&d", "Use <b> tags.");
  const version = `sha256:${createHash("sha256").update(text).digest("hex").slice(0, 16)}`;
  put(join(process.env.HOME, ".agents/skills/rd/SKILL.md"), text);
  const list = formatSkillsForPrompt([
    { name: "r&d", description: "Use <b> tags.", location: "~/.agents/skills/rd/SKILL.md", version },
  ]);
  expect(list).toBe(`<available_skills>
<skill><name>r&amp;d</name><description>Use &lt;b&gt; tags.</description><location>~/.agents/skills/rd/SKILL.md</location><version>${version}</version></skill>
</available_skills>`);
  expect((await renderWith({})).text).toContain(list);
  expect(formatSkillsForPrompt([])).toBe("");

  const sandboxed = await renderWith({}, { defaults: { sandbox: { mode: "all" } } });
  expect(sandboxed.text).toContain(`<location>${process.env.HOME}/.agents/`);
});

describe("discovery", () => {
  test("each root gives way to the one above it", async () => {
    const roots = `w/skills w/.agents/skills .agents/skills .proem/skills .openclaw/skills
      .openclaw/agents/main/agent/workshop-skills bundled plugin/skills extra`.split(/\s+/);
    const home = folder({
      ...at(...roots.map((root) => `${root}/same`)),
      "plugin/openclaw.plugin.json": { id: "p", skills: ["skills"] },
    });
    const config = {
      skills: { load: { bundledDir: "~/bundled", extraDirs: ["~/extra"] } },
      plugins: { load: { paths: ["~/plugin"] } },
    };
    const agent = await agentWith(join(home, "w"), { config, env: { HOME: home } });
    for (const root of roots) {
      const rendered = await agent.render();
      expect(blockText(rendered, "skill:same")).toContain(`In ${root}/same.`);
      expect(faultsOf(rendered)).toEqual([]);
      rmSync(join(home, root, "same"), { recursive: true });
    }
    expect((await agent.render()).text).not.toContain("## Skills");
  });

  test("of two folders with one name, the matching one wins and the other is reported", async () => {
    const agent = await agentWith({ ...at("skills/ship"), "skills/ship-old/SKILL.md": skillFile("ship", "Old.") });
    const report = await agent.skills();
    expect(report.skills.map(({ status, description }) => [status, description]).sort()).toEqual([
      ["listed", "In skills/ship."],
      ["shadowed", "Old."],
    ]);
    expect(noticeOf(report, "skill-shadowed")).toMatchObject({
      level: "warning",
      path: expect.stringContaining("ship-old"),
    });
  });

  test("no stray or broken SKILL.md, loop or overlapping root hides or doubles a skill", async () => {
    const workspace = folder({
      ...at("skills/a", "skills/team/deep/b", "skills/.git/no", "skills/node_modules/no"),
      "skills/SKILL.md": skillFile("stray", "S."),
      "skills/team/SKILL.md": "",
    });
    symlinkSync("..", join(workspace, "skills/team/deep/loop"));
    const extraDirs = ["skills", "skills/a"].map((name) => join(workspace, name));
    const agent = await agentWith(workspace, { config: { skills: { load: { extraDirs } } } });
    expect(listed(await agent.render())).toEqual(["a", "b", "stray"]);
    put(join(workspace, "skills/team/deep/c/SKILL.md"), skillFile("c", "C."));
    expect(listed(await agent.render())).toEqual(["a", "b", "c", "stray"]);
  });

  test("skills inside another's folder are named, and can be had as a root", async () => {
    const workspace = folder(at("skills/pack", "skills/pack/inner"));
    const rendered = await renderWith(workspace);
    expect([listed(rendered), noticeOf(rendered, "skills-nested").names]).toEqual([["pack"], ["inner"]]);
    const config = { skills: { load: { extraDirs: [join(workspace, "skills/pack")] } } };
    const both = await renderWith(workspace, { config });
    expect([listed(both), both.notices]).toEqual([["inner", "pack"], []]);
  });

  test("a folder too deep, a dead link and a missing root are each named", async () => {
    const workspace = folder(at(`skills/${"x/".repeat(11)}near`, `skills/${"y/".repeat(12)}far`));
    symlinkSync("gone", join(workspace, "skills/dead"));
    const rendered = await renderWith(workspace, { config: { skills: { load: { extraDirs: ["~/nowhere"] } } } });
    expect(listed(rendered)).toEqual(["near"]);
    expect(faultsOf(rendered).map(({ code }) => code)).toEqual(["unreadable", "limit", "skill-root"]);
  });

  test("the very next build has an edited skill's new version", async () => {
    const agent = await agentWith(at("skills/a"));
    const versions = new Set();
    for (let round = 0; round < 5; round++) {
      put(join(agent.workspace, "skills/a/SKILL.md"), skillFile("a", "A.") + round);
      versions.add(blockText(await agent.render(), "skill:a"));
    }
    expect(versions.size).toBe(5);
  });

  test("an agent's allowlist replaces the default one", async () => {
    const list = [{ id: "usual" }, { id: "own", skills: ["b", "typo"] }, { id: "bare", skills: [] }];
    const render = (agentId) =>
      renderWith(at("skills/a", "skills/b"), { agentId, defaults: { skills: ["a"] }, config: { agents: { list } } });
    expect(listed(await render("usual"))).toEqual(["a"]);
    expect(listed(await render("own"))).toEqual(["b"]);
    expect(listed(await render("bare"))).toEqual([]);
    expect(noticeOf(await render("own"), "skill-unknown").message).toContain("typo");
  });

  test("allowBundled limits bundled skills alone, and one that cannot run is no fault", async () => {
    const needy = skillFile("d", "D.", "metadata: {openclaw: {requires: {bins: [no-such-tool]}}}");
    const skills = { allowBundled: ["b", "d"], load: { bundledDir: folder({ ...at("b", "c"), "d/SKILL.md": needy }) } };
    const rendered = await renderWith(at("skills/a"), { config: { skills } });
    expect(listed(rendered)).toEqual(["a", "b"]);
    expect(faultsOf(rendered)).toEqual([]);
  });
});

describe("past the budget", () => {
  test.each([250, 2000])("%i skills have true counts and useful descriptions, and all can be found", async (count) => {
    const about = (n) =>
      `Services the machine with the serial number m${n}x. ${"Use it when that one breaks down. ".repeat(12)}`;
    const others = Array.from({ length: count - 1 }, (_, n) => [`a${n}/SKILL.md`, skillFile(`a${n}`, about(n))]);
    const extraDirs = [folder(Object.fromEntries(others))];
    const agent = await agentWith(at("skills/zebra"), { config: { skills: { load: { extraDirs } } } });
    const rendered = await agent.render();
    const names = listed(rendered);
    expect(names).toContain("zebra");
    const { length } = rendered.text.match(/<available_skills>[\s\S]*<\/available_skills>/)[0];
    expect(length).toBeLessThanOrEqual(18_000);
    expect(length).toBeGreaterThan(17_500);
    expect(blockText(rendered, "skill:a0")).toContain(about(0).slice(0, 160));
    expect(rendered.text).toContain(`leaves out ${count - names.length} skills. Use \`skill_search\``);

    const searchable = (await agent.skills()).skills.filter(({ status }) => status === "searchable");
    expect(searchable.map(({ name }) => name).sort()).toEqual(noticeOf(rendered, "skills-unlisted").names.toSorted());
    expect(searchable).toHaveLength(count - names.length);
    for (const { name } of searchable.filter((_, index) => index % 100 === 0)) {
      expect((await agent.searchSkills(`m${name.slice(1)}x`))[0].name).toBe(name);
    }
  });

  test("an agent's own budget counts, and skills out of all reach are a fault", async () => {
    const options = { defaults: { skillsLimits: { maxSkillsPromptChars: 10 } } };
    const rendered = await renderWith(at("skills/a"), options, { tools: ["read"] });
    expect(listed(rendered)).toEqual([]);
    expect(noticeOf(rendered, "skills-unreachable").level).toBe("warning");
  });
});

test("search works across languages, and finds only what the agent may use", async () => {
  const descriptions = {
    weather: "查询未来三天的天气预报",
    minutes: "会議の議事録を要約します",
    billing: "Créer une facture détaillée",
    letters: "ترجمهٔ نامه‌های کاری",
    "pdf-merge": "Join several documents into one",
  };
  const files = Object.entries(descriptions).map(([name, text]) => [`skills/${name}/SKILL.md`, skillFile(name, text)]);
  const hidden = skillFile("hidden", "天气", "disable-model-invocation: true");
  const agent = await agentWith({ ...Object.fromEntries(files), "skills/hidden/SKILL.md": hidden });
  const queries = {
    明天天气: "weather",
    議事録: "minutes",
    detaillee: "billing",
    كاري: "letters",
    PDF: "pdf-merge",
    documnets: "pdf-merge",
  };
  for (const [query, name] of Object.entries(queries)) {
    expect((await agent.searchSkills(query)).map((skill) => skill.name)).toEqual([name]);
  }
});

test("a nearly full list already brings skill_search, so that one more skill changes no tool", async () => {
  const config = { skills: { limits: { maxSkillsInPrompt: 8 } } };
  const searches = async (length) => {
    const files = Array.from({ length }, (_, n) => [`skills/s${n}/SKILL.md`, skillFile(`s${n}`, "Does a job.")]);
    return (await renderWith(Object.fromEntries(files), { config })).tools.includes("skill_search");
  };
  expect(await Promise.all([2, 8, 9].map(searches))).toEqual([false, true, true]);
});
