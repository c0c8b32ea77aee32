import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { doctor, openAgent } from "../../src/index.js";
import { folder, put, skillFile } from "../support/files.js";
import { startModel } from "../support/model.js";

const ONBOARDED = {
  meta: { lastTouchedVersion: "2026.9.6" },
  wizard: { lastRunCommand: "onboard" },
  gateway: { port: 18789 },
  agents: { defaults: { model: "anthropic/claude-opus-5" }, entries: { main: { name: "main" } } },
  auth: { profiles: { "anthropic:default": { provider: "anthropic", mode: "api_key" } } },
  hooks: { internal: { entries: { "session-memory": { enabled: true } } } },
  channels: { telegram: { botToken: "dummy" }, slack: { enabled: false }, signal: { allowFrom: ["1"] } },
};

function home(config = ONBOARDED) {
  const HOME = folder({
    ".openclaw/openclaw.json": config,
    ".openclaw/workspace/AGENTS.md": "Be brief.",
    ".openclaw/agents/main/sessions/sessions.json": {},
    ".openclaw/cron/jobs.json": { jobs: [{ name: "digest" }, { name: "old", enabled: false }] },
  });
  return { HOME, PATH: join(HOME, "bin") };
}

function install({ HOME, PATH }) {
  const root = join(HOME, "anywhere/openclaw");
  chmodSync(put(join(root, "openclaw.mjs"), ""), 0o755);
  put(join(root, "skills/weather/SKILL.md"), skillFile("weather", "Gets the weather."));
  put(join(root, "skills/notes/SKILL.md"), skillFile("notes", "Takes notes.", "metadata: { openclaw: { os: [aix] } }"));
  mkdirSync(PATH);
  symlinkSync(join(root, "openclaw.mjs"), join(PATH, "openclaw"));
}

const found = async (options, level = "warning") =>
  (await doctor(options)).findings
    .filter((one) => one.level === level)
    .map(({ code, names = [] }) => [code, ...names].join(" "));

test("doctor names all that stays behind in OpenClaw, and each fix works", async () => {
  const env = home();
  expect(await found({ env })).toEqual([
    "openclaw-channels telegram",
    "openclaw-hooks session-memory",
    "openclaw-jobs digest",
    "openclaw-skills",
    "openclaw-tools web_search web_fetch browser",
    "no-key",
  ]);
  expect((await found({ env }, "info")).join("\n")).toMatch(
    /credentials anthropic[\s\S]*openclaw-sessions[\s\S]*apply_patch/,
  );

  install(env);
  put(join(env.HOME, ".proem/.env"), "ANTHROPIC_API_KEY=dummy");
  put(join(env.HOME, ".proem/proem.json"), {
    channels: null,
    hooks: { internal: { entries: { "session-memory": { enabled: false } } } },
    tools: { deny: ["web_search", "web_fetch", "browser"] },
  });
  expect(await found({ env })).toEqual(["openclaw-jobs digest"]);
  expect((await (await openAgent({ env })).render()).text.match(/(?<=<name>)\w+/g)).toEqual(["weather"]);
  expect((await (await openAgent({ env, config: {}, workspace: folder() })).render()).text).not.toContain("weather");
});

test("a setting with no effect is named, and one that is off or harmless is not", async () => {
  const config = {
    agents: {
      defaults: {
        compaction: { memoryFlush: { enabled: true } },
        contextPruning: { mode: "cache-ttl" },
        typingMode: "never",
      },
    },
    tools: { web: { search: { provider: "brave" } }, loopDetection: { enabled: false } },
    session: { dmScope: "per-peer" },
    logging: { level: "debug" },
  };
  expect(await found({ config, workspace: folder() })).toEqual([
    "config-unused agents.defaults.compaction.memoryFlush agents.defaults.contextPruning tools.web session",
  ]);
});

test.each([
  [{ primary: "github-copilot/gpt-5" }, {}, "unknown-provider"],
  [{ primary: "ollama/qwen3", fallbacks: ["nobody/x"] }, {}, "unknown-provider"],
  [{ primary: "aws/x" }, { aws: { baseUrl: "http://127.0.0.1:1", api: "bedrock-converse-stream" } }, "unknown-api"],
])("a model that cannot run is an error: %j", async (model, providers, code) => {
  const config = { agents: { defaults: { model } }, models: { providers } };
  expect(await found({ config, workspace: folder() }, "error")).toEqual([code]);
});

test.each([
  ["anthropic", {}],
  ["local", { auth: { profiles: { a: { provider: "local" } } } }],
])("no request goes to %s with an empty key", async (provider, rest) => {
  const model = await startModel();
  const config = model.config(`${provider}/m`, {}, rest);
  for (const apiKey of [undefined, " "]) {
    config.models.providers[provider].apiKey = apiKey;
    await expect((await openAgent({ workspace: folder(), config })).run({ message: "Hi." })).rejects.toMatchObject({
      code: "no-key",
    });
  }
  expect(model.requests).toEqual([]);
  model.close();
});
