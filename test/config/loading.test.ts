import { execFileSync } from "node:child_process";
import { createHash, createHmac } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openAgent, resolveAgentSystemPromptConfig } from "../../src/index.js";
import { proem } from "../support/cli.js";
import { folder, put, skillFile } from "../support/files.js";
import { agentWith, blockText, faultsOf, renderWith } from "../support/render.js";

/** Renders with the first of these files as the config. */
const load = (files, options, facts) =>
  renderWith({}, { config: join(folder(files), Object.keys(files)[0]), ...options }, facts);
const inHome = (name, content) => put(join(process.env.HOME, name), content);
const saying = (text) => ({ agents: { defaults: { sections: { replace: { identity: text } } } } });
const identityOf = (rendered) => blockText(rendered, "identity");

describe("finding the config", () => {
  test("proem.json is laid over OpenClaw's, and each file's paths start from its own folder", async () => {
    const agents = {
      defaults: { workspace: "desk", userTimezone: "Asia/Tokyo" },
      list: [{ id: "Ada", skills: ["a", "b"] }],
    };
    inHome(".openclaw/openclaw.json", { agents, skills: { load: { extraDirs: ["more"] } } });
    inHome(".openclaw/desk/AGENTS.md", "From the desk.");
    inHome(".openclaw/more/a/SKILL.md", skillFile("a", "A."));
    inHome(".proem/shipped/b/SKILL.md", skillFile("b", "B."));
    inHome(".proem/proem.json", {
      agents: { defaults: { userTimezone: null }, list: [{ id: "ada", thinkingDefault: "ultra" }] },
      skills: { load: { bundledDir: "shipped" } },
    });
    const rendered = await (await openAgent()).render();
    expect(rendered.text).toMatch(/<name>a<[\s\S]*<name>b<[\s\S]*From the desk[\s\S]*thinking=max/);
    expect(rendered.text).not.toContain("Tokyo");
    expect(rendered.notices).toEqual([]);
    expect(readdirSync(join(process.env.HOME, ".openclaw"))).toEqual(["desk", "more", "openclaw.json"]);
  });

  test.each([
    [".clawdbot/clawdbot.json", {}],
    ["state/openclaw.json", { OPENCLAW_STATE_DIR: "~/state" }],
    ["base/.openclaw/openclaw.json", { OPENCLAW_HOME: "~/base" }],
    ["any.json5", { OPENCLAW_CONFIG_PATH: "~/any.json5" }],
    ["own/proem.json", { PROEM_STATE_DIR: "~/own" }],
    ["one.json", { PROEM_CONFIG: "~/one.json" }],
  ])("%s is found with %j", async (name, env) => {
    inHome(name, saying("Found."));
    expect(identityOf(await renderWith({}, { env: { ...process.env, ...env } }))).toBe("Found.");
  });

  test("each agent gets the workspace that OpenClaw would give it", async () => {
    const list = [{ id: "side" }, { id: "chief", default: true }, { id: "own", workspace: "~/elsewhere" }];
    inHome(".openclaw/openclaw.json", { agents: { list } });
    const places = { chief: ".openclaw/workspace", side: ".openclaw/workspace-side", own: "elsewhere" };
    for (const [agentId, place] of Object.entries(places)) {
      inHome(`${place}/AGENTS.md`, "");
      expect((await openAgent({ agentId })).workspace).toBe(join(process.env.HOME, place));
    }
    expect((await openAgent()).id).toBe("chief");
  });

  test("an open agent sees a config that appears, an edited include, and a mended fault", async () => {
    const agent = await agentWith();
    inHome(".proem/part.json", saying("One."));
    inHome(".proem/proem.json", { $include: "part.json" });
    expect(identityOf(await agent.render())).toBe("One.");
    inHome(".proem/part.json", "{");
    await expect(agent.render()).rejects.toThrow(/part\.json:1:2/);
    inHome(".proem/part.json", saying("Two."));
    expect(identityOf(await agent.render())).toBe("Two.");
  });
});

describe("$include", () => {
  test("merges deeply, joins lists, and lets sibling keys win", async () => {
    const { text } = await load({
      "main.json5": "{ commands: { $include: ['parts/a.json', 'parts/b.json'], ownerDisplay: 'raw' } }",
      "parts/a.json": { ownerAllowFrom: ["ann"], ownerDisplay: "hash" },
      "parts/b.json": { ownerAllowFrom: { $include: "c.json" } },
      "parts/c.json": ["bo"],
    });
    expect(text).toContain("sender ids: ann, bo.");
  });

  const chain = Object.fromEntries(Array.from({ length: 13 }, (_, n) => [`${n}.json`, { $include: `${n + 1}.json` }]));
  test.each([
    [{ "a.json": { $include: "b.json" }, "b.json": { $include: "a.json" } }, /b\.json: .* cycle/],
    [{ "a.json": { $include: "gone.json" } }, /gone\.json does not exist.*\$include in .*a\.json/],
    [{ "a.json": { $include: "../outside.json" } }, /leaves the config's folder/],
    [{ "a.json": { $include: 7 } }, /takes a path/],
    [chain, /limit of 10/],
    [{ "a.json": { $include: Array(1001).fill("b.json") }, "b.json": {} }, /limit of 1000 files/],
    [{ "a.json": `{a:${"[".repeat(200)}${"]".repeat(200)}}` }, /limit of 100/],
    [{ "a.json": " ".repeat(2_200_000) }, /over the limit of 2097152/],
    [{ "a.json": { $include: "b.json" }, "b.json": { memory: { citations: 1 } } }, /b\.json: memory\.citations/],
  ])("is refused in case %#", (files, message) => expect(load(files)).rejects.toThrow(message));
});

describe("variables", () => {
  test("come from the process, then .env files, then the config", async () => {
    inHome(".proem/.env", "A=state\nB=state\nC=state");
    const env = { vars: { A: "config", B: "config", C: "config", D: "config" } };
    inHome(".proem/proem.json", { env, ...saying("${A} ${B} ${C} ${D} $${A} ${UNSET} ${SOME_URL} ${BASH_ENV}") });
    const cwd = folder({ ".env": "\ufeff# Mine\r\nA=folder\r\nexport B='folder'\r\nSOME_URL=x\r\nBASH_ENV=x\r\n" });
    const { stdout, stderr } = await proem(["render", "--mode", "none"], { cwd, env: { A: "process" } });
    expect(stdout).toBe("process folder state config ${A} ${UNSET} ${SOME_URL} ${BASH_ENV}\n");
    expect(stderr).toMatch(/warning: .*proem\.json: agents\.defaults\.sections\.replace\.identity uses \$\{UNSET\}/);
  });

  test("a .env that cannot be read does not stop a render", async () => {
    const cwd = folder();
    execFileSync("mkfifo", [join(cwd, ".env")]);
    expect(await proem(["render"], { cwd })).toMatchObject({ code: 0, stderr: expect.stringMatching(/^info: .*pipe/) });
  });
});

describe("checking", () => {
  test.each([
    [
      { agents: { defaults: { userTimezone: "Europe/Lisbonn" } } },
      /c\.json: agents\.defaults\.userTimezone is "Europe\/Lisbonn"/,
    ],
    [
      { agents: { list: [{ id: "a", bootstrapMaxChars: "9k" }] } },
      /list\[0\]\.bootstrapMaxChars is "9k"\. Use a number/,
    ],
    [{ agents: { list: [{ name: "a" }] } }, /list\[0\] .* "id"/],
    [{ agents: { entries: { a: { heartbeat: { every: "often" } } } } }, /every is "often"\. Use a span/],
    [{ tools: { exec: { ask: "never" } } }, /one of "off", "on-miss", "always"/],
    [{ models: { providers: { p: { apiKey: 123456789 } } } }, /apiKey is a number\./],
    ["[]", /the config is a list\. Use an object/],
    ["{ a: “b” }", /c\.json:1:6: invalid character/],
  ])("refuses %j", (config, message) => expect(load({ "c.json": config })).rejects.toThrow(message));

  test.each([
    [{ agents: { defaults: { bootstrapMaxChar: 1 } } }, /bootstrapMaxChar is not.*bootstrapMaxChars\?/],
    [{ agents: { defaults: { user_timezone: "UTC" } } }, /userTimezone\?/],
    [{ tool: { deny: ["exec"] } }, /Did you mean tools\?/],
    [{ tools: { dney: ["exec"] } }, /Did you mean deny\?/],
    [{ agents: { userTimezone: "UTC" } }, /agents\.defaults\.userTimezone\?/],
    [{ sections: { remove: ["safety"] } }, /agents\.defaults\.sections\?/],
    ['{ tools: { deny: ["exec"] }, // tools: {\n a: "}", "tools": {} }', /c\.json:2: tools is set twice/],
  ])("warns of %j", async (config, expected) => {
    const faults = faultsOf(await load({ "c.json": config }));
    expect(faults.map(({ message, fix }) => `${message} ${fix}`)).toEqual([expect.stringMatching(expected)]);
  });

  test.each([
    "",
    "// Nothing yet\n/* at all */\n",
    '{ "//": "one", "//": "two", a: { x: 1 }, b: { x: 1 }, agents: { defaults: { model: null } } }',
    {
      gateway: { port: 1, auth: { token: "${GATEWAY_TOKEN}" } },
      models: { mode: "merge" },
      tools: { exec: { node: "pi", host: "node" }, web: { search: { apiKey: "${SEARCH_KEY}" } } },
      tts: { personas: {}, mode: "final" },
      agents: { defaults: { skipBootstrap: true, sandbox: { backend: "docker" }, heartbeat: { session: "main" } } },
    },
  ])("has no fault to find with %j", async (config) => expect(faultsOf(await load({ "c.json": config }))).toEqual([]));
});

describe("one agent's prompt settings", () => {
  const own = { subagents: { delegationMode: "prefer" }, tts: { auto: "off" } };
  const defaults = { models: { "b/big": { alias: "wise" }, "a/small": { alias: "fast" }, "c/none": {} } };

  test.each([{ list: [{ id: "main" }, { id: "aide", ...own }] }, { entries: { main: {}, aide: own } }])(
    "take overrides from %j",
    (agents) => {
      const config = {
        agents: { defaults, ...agents },
        messages: { tts: { auto: "always" } },
        memory: { citations: "off" },
      };
      expect(resolveAgentSystemPromptConfig(config)).toMatchObject({
        delegationMode: "suggest",
        memoryCitations: "off",
        speechHints: expect.stringContaining("spoken aloud"),
        heartbeatPrompt: expect.stringContaining("HEARTBEAT_OK"),
        modelAliases: [
          { alias: "fast", model: "a/small" },
          { alias: "wise", model: "b/big" },
        ],
      });
      const aide = { delegationMode: "prefer", speechHints: undefined, heartbeatPrompt: undefined };
      expect(resolveAgentSystemPromptConfig(config, "aide")).toMatchObject(aide);
    },
  );

  test("find the owners in the channels, and never list *", () => {
    const channels = { signal: { allowFrom: ["+1555", "*"] }, telegram: { allowFrom: [42] } };
    expect(resolveAgentSystemPromptConfig({ channels }).owners).toEqual(["+1555", "42"]);
  });

  test("hash the owners, with a key however it is given", async () => {
    const keyFile = join(folder({ key: "pepper\n" }), "key");
    const shown = async (ownerDisplaySecret) => {
      const commands = { ownerAllowFrom: ["+1555"], ownerDisplay: "hash", ownerDisplaySecret };
      const secrets = { providers: { default: { path: keyFile, mode: "singleValue" } } };
      const rendered = await renderWith({}, { config: { commands, secrets }, env: { ...process.env, KEY: "pepper" } });
      return rendered.text.match(/hashed sender ids: (\w+)/)[1];
    };
    expect(await shown()).toBe(createHash("sha256").update("+1555").digest("hex").slice(0, 12));
    for (const secret of ["pepper", "${KEY}", { source: "env", id: "KEY" }, { source: "file" }]) {
      expect(await shown(secret)).toBe(createHmac("sha256", "pepper").update("+1555").digest("hex").slice(0, 12));
    }
    await expect(shown("${UNSET}")).rejects.toThrow(/ownerDisplaySecret needs the variable UNSET/);
  });
});
