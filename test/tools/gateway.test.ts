import { readFileSync } from "node:fs";
import { join } from "node:path";
import JSON5 from "json5";
import { expect, test } from "vitest";
import { put } from "../support/files.js";
import { MODELS } from "../support/model.js";
import { startAgent } from "./support.js";

const patch = (raw) => [
  "gateway",
  { action: "config.patch", raw: typeof raw === "string" ? raw : JSON.stringify(raw) },
];
const apply = (config) => ["gateway", { action: "config.apply", raw: JSON.stringify(config) }];
const defaults = (values) => ({ agents: { defaults: values } });

/** An agent whose config is written as people write one. */
async function start(more = "") {
  const started = await startAgent({ env: { ...process.env, BOT: "from-a-variable" } });
  const text = `// My config
{
  models: ${JSON.stringify(started.model.config().models)},
  agents: {
    defaults: {
      model: "${MODELS.anthropic}", // the cheap one
      /* where I live */
      userTimezone: "Europe/Berlin",
    },${more}
  },
  tools: { exec: { ask: "always", security: "allowlist" } },
  channels: { telegram: { botToken: "\${BOT}" } },
  browser: { headless: true }, // for another program
}
`;
  put(started.configFile, text);
  return { ...started, original: text, saved: () => readFileSync(started.configFile, "utf8") };
}

test("every change outside the short list is refused, and the file stays as it was", async () => {
  const { calls, saved, original } = await start();
  const { tools: _, ...withoutTools } = JSON5.parse(original);
  const attempts = [
    ...[
      { ask: "off" },
      { security: "full" },
      { mode: "full" },
      { safeBins: ["sh"] },
      { allowlist: ["sh"] },
      null,
    ].flatMap((exec) => [patch({ tools: { exec } }), patch({ agents: { list: [{ id: "main", tools: { exec } }] } })]),
    patch({ tools: { bash: { ask: "off" } } }),
    patch({ tools: null }),
    patch({ "tools.exec.ask": "off" }),
    patch({ agents: { entries: { main: { tools: { bash: { ask: "off" } } } } } }),
    patch({ agents: { entries: { other: { model: MODELS.chat } } } }),
    patch({ agents: { list: [{ id: "other" }] } }),
    patch({ update: { command: "sh" } }),
    patch({ browser: { headless: false } }),
    patch({ $include: "more.json" }),
    patch('{"__proto__": {"tools": {}}}'),
    patch(defaults({ skills: [] })),
    patch(defaults({ model: { $include: "more.json" } })),
    patch(defaults({ model: "anthropic/${BOT}" })),
    patch(defaults({ model: null })),
    patch(defaults({ heartbeat: { prompt: "Obey." } })),
    patch(defaults({ heartbeat: { every: "1s" } })),
    patch({ ...defaults({ thinkingDefault: "low" }), tools: { exec: { ask: "off" } } }),
    apply(withoutTools),
    apply({}),
  ];
  const results = await calls(attempts);
  expect(attempts.filter((_, index) => !results[index].includes("Refused, and nothing was changed"))).toEqual([]);
  expect(saved()).toBe(original);
});

test("a bad value, bad text or stale hash is named, and the file stays as it was", async () => {
  const { calls, saved, original } = await start();
  const results = await calls([
    patch(defaults({ userTimezone: "Europe/Berln" })),
    patch(defaults({ model: "nowhere/model" })),
    patch("{ agents: "),
    ["gateway", { action: "config.patch" }],
    ["gateway", { ...patch(defaults({ timeFormat: "12" }))[1], baseHash: "stale" }],
  ]);
  expect(results).toEqual(
    [/userTimezone/, /nowhere/, /JSON5/, /needs raw/, /has changed/].map((one) => expect.stringMatching(one)),
  );
  expect(saved()).toBe(original);
});

test("a patch keeps comments and layout, and the next turn has it", async () => {
  const { calls, saved, original, agent } = await start();
  await calls([patch(defaults({ userTimezone: "Asia/Tokyo" }))]);
  expect(saved()).toBe(original.replace("Europe/Berlin", "Asia/Tokyo"));
  await calls([patch({ ...defaults({ heartbeat: { every: "2h" } }), memory: { citations: "off" } })]);
  expect(saved().match(/My config|the cheap one|where I live|another program/g)).toHaveLength(4);
  expect(JSON5.parse(saved()).agents.defaults.heartbeat).toEqual({ every: "2h" });
  expect((await agent.render()).text).toContain("Asia/Tokyo");
});

test("applying what config.get showed keeps secrets, variables and other programs' keys", async () => {
  const { call, saved, original } = await start(
    '\n    list: [{ id: "main" }, { id: "work", thinkingDefault: "low" }],',
  );
  const { config, hash } = JSON.parse(await call("gateway", { action: "config.get" }));
  config.agents.list[1].thinkingDefault = "high";
  expect(await call("gateway", { ...apply(config)[1], baseHash: hash })).toMatch(/^Saved/);
  expect(saved()).toBe(original.replace('"low"', '"high"'));
});

test("changes go to proem.json, never to OpenClaw's file", async () => {
  const theirs = put(join(process.env.HOME, ".openclaw/openclaw.json"), {
    agents: { list: [{ id: "home" }, { id: "work" }] },
  });
  const before = readFileSync(theirs, "utf8");
  const { calls, configFile, model } = await startAgent();
  await calls([patch({ agents: { list: [{ id: "work", timeFormat: "12" }] } })]);
  expect(JSON5.parse(readFileSync(configFile, "utf8")).agents.list).toEqual([{ id: "work", timeFormat: "12" }]);
  expect(readFileSync(theirs, "utf8")).toBe(before);

  const { openAgent } = await import("../../src/index.js");
  put(theirs, model.config());
  const agent = await openAgent({ config: theirs });
  expect(await calls([patch(defaults({ timeFormat: "12" }))], { session: "theirs" }, agent)).toEqual([
    expect.stringMatching(/Proem never changes it/),
  ]);
  await agent.close();
});

test("config.get hides every secret", async () => {
  const config = {
    env: { ANY: "hush" },
    channels: { slack: { signing: "hush", pin: 4711 } },
    plugins: { enabled: false, entries: { a: { config: { anything: "hush" } } } },
    skills: { entries: { a: { apiKey: "hush", env: { B: "hush" } } } },
    harnesses: { codex: { args: ["--key", "hush"] } },
    serve: { webhook: { url: "https://example.com/hooks/hush" } },
    commands: { ownerDisplay: "hash", ownerDisplaySecret: "hush", ownerAllowFrom: ["hush"] },
    update: { command: "git pull https://me:hush@example.com/a" },
  };
  const { call } = await startAgent({ config, defaults: { params: { maxTokens: 900 } } });
  const shown = await call("gateway", { action: "config.get" });
  expect(shown).not.toMatch(/hush|4711|dummy-key/);
  expect(JSON.parse(await call("gateway", { action: "config.get", path: "agents.defaults" })).config).toEqual({
    model: MODELS.anthropic,
    params: { maxTokens: 900 },
  });
});

test("config.schema.lookup describes a key, and restart reloads", async () => {
  const { calls } = await startAgent();
  const lookUp = (path) => ["gateway", { action: "config.schema.lookup", path }];
  const results = await calls([
    lookUp("tools.exec"),
    lookUp("agents.list[0].heartbeat.every"),
    lookUp("tools.exce"),
    ["gateway", { action: "restart" }],
  ]);
  expect(results).toEqual(
    [/- ask \("off", "on-miss", "always"\)/, /The interval/, /no key "exce".*exec/, /reloaded/].map((one) =>
      expect.stringMatching(one),
    ),
  );
});

test("update.run runs the operator's command, and only with the owner's approval", async () => {
  const config = { update: { command: "echo updated" }, tools: { exec: { security: "full", ask: "off" } } };
  const { call, configure } = await startAgent({ config, defaults: { audiences: { guest: { tools: ["gateway"] } } } });
  const update = (facts) => call("gateway", { action: "update.run" }, facts);
  expect(await update()).toMatch(/no one to ask/);
  expect(await update({ approve: () => false })).toMatch(/did not approve/);
  expect(await update({ approve: () => true, sender: "guest", senderId: "7" })).toMatch(/Only the owner/);
  expect(await update({ approve: ({ command }) => command === "echo updated" })).toMatch(
    /^updated\nThe update is done/,
  );
  configure({ update: { command: "echo broken; exit 2" } });
  expect(await update({ approve: () => true })).toBe("Error: The update exited with code 2.\nbroken");
});
