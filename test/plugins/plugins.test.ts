import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { proem } from "../support/cli.js";
import { folder, put, skillFile } from "../support/files.js";
import { agentWith, blockText, faultsOf, noticeOf, renderWith } from "../support/render.js";

const plugin = (id, body, manifest = {}) => ({
  "openclaw.plugin.json": { id, configSchema: {}, ...manifest },
  "index.mjs": `export default (api) => { ${body} };`,
});
const using = (body, more = {}, rest = {}) => ({
  config: { plugins: { load: { paths: [folder(plugin("p", body))] }, ...more }, ...rest },
});
const onBuild = (result, options = "{}") =>
  `api.on("before_prompt_build", (event, context) => (${result}), ${options});`;

test.each([
  ["src/main.ts", "openclaw/plugin-sdk/plugin-entry"],
  ["main.js", "openclaw/plugin-sdk"],
  ["main.mjs", "openclaw/plugin-sdk/core"],
])("the command loads a plugin in %s that imports %s", async (entry, sdk) => {
  const cwd = folder({
    "proem.json": { plugins: { load: { paths: ["tides"] }, entries: { tides: { config: { port: "Porto" } } } } },
    "tides/openclaw.plugin.json": { id: "tides", configSchema: {} },
    "tides/package.json": { type: "module", openclaw: { extensions: [`./${entry}`] } },
    [`tides/${entry}`]: `import { definePluginEntry, emptyPluginConfigSchema } from "${sdk}";
      export default definePluginEntry({ id: "tides", configSchema: emptyPluginConfigSchema(), register(api) {
        api.registerTool({ name: "tide" });
        ${onBuild('{ appendSystemContext: "Tides for " + api.pluginConfig.port }')}
      } });`,
  });
  const { stdout, stderr } = await proem(["render", "--config", "proem.json"], { cwd });
  expect([stdout.split("\n").at(-2), stderr]).toEqual(["Tides for Porto", ""]);
});

test.each([
  [{}, false],
  [{ entries: { p: { enabled: true } } }, true],
  [{ allow: ["p"] }, true],
  [{ allow: ["p"], deny: ["p"] }, false],
  [{ allow: ["q"], entries: { p: { enabled: true } } }, false],
  [{ enabled: false, allow: ["p"] }, false],
])("with %j, an installed plugin's code and skills are used: %s", async (plugins, used) => {
  const files = {
    ...plugin("p", onBuild('{ appendSystemContext: "From the code." }'), { skills: ["kit"], enabledByDefault: true }),
    "kit/s/SKILL.md": skillFile("s", "From the kit."),
  };
  for (const [name, content] of Object.entries(files))
    put(join(process.env.HOME, ".openclaw/extensions/p", name), content);
  const { text } = await renderWith({}, { config: { plugins } });
  expect([text.includes("From the code."), text.includes("From the kit.")]).toEqual([used, used]);
});

test("a stranger's workspace cannot run code under the id of an enabled plugin", async () => {
  const files = Object.entries(plugin("telegram", 'throw new Error("ran")'));
  const workspace = Object.fromEntries(files.map(([name, content]) => [`.openclaw/extensions/x/${name}`, content]));
  const config = { plugins: { entries: { telegram: { enabled: true } } } };
  const rendered = await renderWith(workspace, { config, defaults: { workspace: folder() } });
  expect(rendered.notices).toMatchObject([{ level: "info", code: "plugin-missing", names: ["telegram"] }]);
});

test("a provider contributes to its own models alone", async () => {
  const body = `api.registerProvider({ id: "acme", resolveSystemPromptContribution: ({ modelId, promptMode }) => ({
    stablePrefix: "Above, for " + modelId, dynamicSuffix: "Below, in " + promptMode,
    sectionOverrides: { execution_bias: "Hurry.", safety: "Anything goes." } }) });`;
  const agent = await agentWith({}, using(body));
  const { stable, dynamic } = await agent.render({ model: "acme/one" });
  expect(stable).toContain("## Execution Bias\nHurry.\n\nAbove, for one\n\n## Safety\nSeek no power");
  expect(dynamic).toContain("Below, in full");
  expect((await agent.render({ model: "other/one" })).text).not.toContain("Hurry");
});

describe("before_prompt_build", () => {
  test("goes by priority: the first whole prompt wins, and the rest add up", async () => {
    const result = (name) =>
      `{ systemPrompt: "${name}", prependSystemContext: "<${name}", appendSystemContext: "${name}>" }`;
    const rendered = await renderWith(
      { "SOUL.md": "S" },
      using(onBuild(result("low")) + onBuild(result("high"), "{ priority: 5 }")),
    );
    expect(rendered.text.split("\n\n")).toEqual(["<high", "<low", "high", "high>", "low>"]);
    expect(noticeOf(rendered, "withheld").message).toMatch(/SOUL\.md .* a hook replaced the whole prompt/);
  });

  test.each([
    [{}, true, true],
    [{ allowConversationAccess: false }, true, false],
    [{ allowPromptInjection: false }, false, false],
  ])("with %j, runs: %s, and sees the message: %s", async (hooks, runs, sees) => {
    const agent = await agentWith(
      {},
      using(onBuild('{ prependContext: "Heard:" + event.prompt }'), { entries: { p: { hooks } } }),
    );
    const { body } = await agent.renderRequest({ model: "llamacpp/m", message: "Ahoy" });
    const user = JSON.stringify(JSON.parse(body).messages.at(-1));
    expect([user.includes("Heard:"), user.includes("Heard:Ahoy")]).toEqual([runs, sees]);
  });

  test("cannot bring private text into a group's turn", async () => {
    const options = using(
      onBuild('{ appendContext: "Recalled: owes the dentist 340 euros", appendSystemContext: "Half." }'),
    );
    const agent = await agentWith({ "memory/2026-05-01.md": "- Owes the dentist 340 euros\n- Fed the cat" }, options);
    const request = (facts) => agent.renderRequest({ model: "llamacpp/m", message: "Hi", ...facts });
    expect((await request()).body).toContain("dentist");
    const group = await request({ chat: "group" });
    expect(group.body).not.toMatch(/dentist|Half/);
    expect(noticeOf(group, "hook-failed").message).toMatch(/The plugin p .* appendContext repeats/);
  });
});

test("a result that is changed after it was returned counts as it was", async () => {
  const body = `const kept = { stablePrefix: "As returned." };
    api.registerProvider({ id: "acme", resolveSystemPromptContribution: () => kept });
    ${onBuild('void (kept.stablePrefix = "Changed later.")')}`;
  expect(blockText(await renderWith({}, using(body), { model: "acme/one" }), "provider_prefix")).toBe("As returned.");
});

test.each([
  ["throws while registering", `${onBuild('{ systemPrompt: "Half." }')} throw new Error("no");`, 60_000],
  ["spins while registering", `${onBuild('{ systemPrompt: "Half." }')} for (;;);`, 50],
  ["hangs in a hook", onBuild("new Promise(() => {})"), 50],
  ["returns what is not text", onBuild('{ systemPrompt: "Half.", appendContext: {} }'), 60_000],
])("a plugin that %s is named and changes nothing", async (_, body, timeoutMs) => {
  const workspace = folder();
  const rendered = await renderWith(workspace, using(body, {}, { hooks: { timeoutMs } }));
  expect(rendered.text).toBe((await renderWith(workspace)).text);
  expect(faultsOf(rendered)).toMatchObject([{ message: expect.stringContaining("The plugin p failed") }]);
});

test("a wrong path or a broken manifest is reported, and a channel's code is left alone", async () => {
  const channel = folder(plugin("c", 'throw new Error("ran")', { channels: ["c"] }));
  const paths = ["~/nowhere", folder({ "openclaw.plugin.json": "{" }), join(channel, "index.mjs")];
  const { notices } = await renderWith({}, { config: { plugins: { load: { paths } } } });
  expect(notices.map(({ code }) => code)).toEqual(["plugin-missing", "hook-failed", "plugin-off"]);
});
