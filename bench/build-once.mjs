// build-once.mjs SUBJECT WORKSPACE: a fresh process imports a library, builds a prompt, and builds it again.
import { readFileSync, writeFileSync } from "node:fs";
import { peerRoot } from "./peers.mjs";

const [subject, workspace] = process.argv.slice(2);

const OPEN = {
  async proem() {
    const agent = await (await import("../dist/index.js")).openAgent({ workspace });
    return async () => (await agent.render()).text;
  },
  async pi() {
    const core = (name) => import(`${peerRoot("pi")}/dist/core/${name}.js`);
    const [{ loadSkills }, { loadProjectContextFiles }, { buildSystemPrompt }] = await Promise.all(
      ["skills", "resource-loader", "system-prompt"].map(core),
    );
    const place = { cwd: workspace, agentDir: process.env.HOME };
    return () => {
      const { skills } = loadSkills({ ...place, skillPaths: [`${workspace}/skills`], includeDefaults: false });
      return buildSystemPrompt({ cwd: workspace, skills, contextFiles: loadProjectContextFiles(place) });
    };
  },
  // OpenClaw exports no builder, so this reaches into the pinned version's bundles, with plugins off.
  async openclaw() {
    const inside = async (file, name) =>
      Object.values(await import(`${peerRoot("openclaw")}/dist/${file}.mjs`)).find((one) => one?.name === name);
    const listSkills = await inside("workspace-skill-prompt-BuT-L5LS", "buildSkillSnapshot");
    const loadFiles = await inside("bootstrap-files-CT9ASknB", "resolveBootstrapContextForRun");
    const build = await inside("system-prompt-params-DdCWVctq", "buildConfiguredAgentSystemPrompt");
    const config = {
      plugins: { enabled: false },
      skills: { limits: { maxCandidatesPerRoot: 1e5, maxSkillsLoadedPerSource: 1e5 } },
    };
    const run = {
      config,
      agentId: "main",
      workspaceDir: workspace,
      bundledSkillsDir: process.env.HOME,
      sessionKey: "agent:main:main",
    };
    return async () => {
      const [{ prompt }, { contextFiles }] = [await listSkills(workspace, run), await loadFiles(run)];
      return build({ ...run, toolNames: ["read"], skillsPrompt: prompt, contextFiles });
    };
  },
};

let start = performance.now();
const build = await OPEN[subject]();
const times = [];
for (let round = 0; round < 10; round++) {
  await build();
  times.push(performance.now() - start);
  start = performance.now();
}

const file = `${workspace}/skills/task-00000/SKILL.md`;
const saved = readFileSync(file, "utf8");
writeFileSync(file, saved.replace("task-00000", "task-00000-renamed"));
const fresh = (await build()).includes("-renamed");
writeFileSync(file, saved);

console.log(
  JSON.stringify({ first: times[0], rebuilds: times.slice(1), fresh, memory: process.resourceUsage().maxRSS / 1024 }),
);
process.exit();
