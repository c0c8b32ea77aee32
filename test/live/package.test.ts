import { execFile } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { examples, guides, textOf } from "../support/examples.js";
import { folder, put } from "../support/files.js";
import { followGuide, stepsOf } from "../support/guides.js";
import { startModel } from "../support/model.js";
import { typeErrors } from "../support/tsc.js";

const run = promisify(execFile);
const npm = (args, cwd) => run("npm", args, { cwd, env: globalThis.realEnvironment });

const SOURCES = {
  async "a packed tarball"() {
    const target = folder();
    const { stdout } = await npm(["pack", "--silent", "--pack-destination", target]);
    return join(target, stdout.trim().split("\n").at(-1));
  },
  "a git URL": async () => `git+${pathToFileURL(resolve())}`,
};

const { exports } = JSON.parse(textOf("package.json"));
const ENTRY_POINTS = Object.keys(exports).flatMap((path) => (exports[path].types ? join("proem", path) : []));

const CONSUMER = `
${ENTRY_POINTS.map((name) => `import "${name}";`).join("\n")}
import { type Agent, openAgent } from "proem";
import { proemMiddleware } from "proem/ai-sdk";
const agent: Agent = await openAgent({ workspace: "agent" });
const { text }: { text: string } = await agent.render({ chat: "group" });
// @ts-expect-error The facts are typed.
void (() => agent.render({ chat: "crowd" }));
// @ts-expect-error So is the config.
void (() => openAgent({ config: { tools: { profile: "most" } } }));
console.log(text, proemMiddleware(agent).specificationVersion);
`;

test.each(Object.keys(SOURCES))("it installs from %s with types, and runs there", async (source) => {
  const project = folder({ "package.json": { type: "module" }, "main.ts": CONSUMER });
  const { stderr } = await npm(["install", await SOURCES[source]()], project);
  expect(stderr).not.toContain("EBADENGINE");
  const kilobytes = Number.parseInt((await run("du", ["-sk", "node_modules"], { cwd: project })).stdout, 10);
  expect(kilobytes / 1024).toBeLessThanOrEqual(25);

  const proem = (...args) => run(join(project, "node_modules/.bin/proem"), args, { cwd: project });
  await proem("init", "agent");
  put(join(project, "agent/SOUL.md"), "Speak like a lighthouse keeper.");
  const { stdout } = await proem("render", "--workspace", "agent", "--window", "4000");
  expect(stdout).toContain("lighthouse keeper");
  const [, docs] = /The docs at (\S+) /.exec((await proem("render", "--workspace", "agent")).stdout);
  for (const page of ["configuration.md", "configuration-reference.md"])
    expect(existsSync(join(docs, page))).toBe(true);
  expect(
    JSON.parse((await proem("context", "list", "--json", "--workspace", "agent")).stdout).totalTokens,
  ).toBeGreaterThan(0);

  // A model's API is loaded only for a turn, and it needs an installed dependency.
  const model = await startModel();
  onTestFinished(model.close);
  put(join(process.env.HOME, ".proem/proem.json"), model.config());
  await proem("run", "--workspace", "agent", "--message", "Hello");
  expect(JSON.stringify(model.requests)).toContain("lighthouse keeper");

  expect(typeErrors(project, "main.ts")).toBe("");
  expect((await run(process.execPath, ["main.js"], { cwd: project })).stdout).toContain("lighthouse keeper");
});

describe("as a new user", () => {
  const project = folder({ "package.json": {} });
  beforeAll(async () => npm(["install", await SOURCES["a packed tarball"](), "zod"], project));
  test.each(guides)("%s works with the packed package", async (page) => {
    expect((await followGuide(page, project)).requests).not.toEqual([]);
  });

  test("the README's commands work in a fresh clone", async () => {
    const [clone, prefix] = [folder(), folder()];
    await run("git", ["clone", "--quiet", resolve(), clone]);
    const env = { ...globalThis.realEnvironment, npm_config_prefix: prefix };
    const { HOME } = process.env;
    // Only npm gets the real environment. The README's test command is the one that CI runs itself.
    const commands = stepsOf(textOf("README.md"))
      .flatMap(({ language, code }) => (language === "sh" ? code.split("\n") : []))
      .filter((line) => line.startsWith("npm ") && !line.includes("npm test"));
    const { stdout } = await run("bash", ["-ec", commands.join("\n")], { cwd: clone, env });
    expect(stdout).toContain("<workspace_file");
    const installed = await run(join(prefix, "bin/proem"), ["--version"], { env: { HOME, PATH: env.PATH } });
    expect(installed.stdout.trim()).toBe(JSON.parse(textOf("package.json")).version);
  }, 600_000);
});

/** Proem supplies this module to a plugin as it loads it, so no installed package declares it. */
const PLUGIN_SDK = `
declare module "openclaw/plugin-sdk/plugin-entry" {
  interface Api {
    pluginConfig: Record<string, unknown>;
    on(event: string, handler: () => unknown): void;
  }
  export function definePluginEntry(entry: { id: string; register(api: Api): void }): unknown;
}`;

const TYPED_TOOL = `
import { openAgent } from "proem";
import { z } from "zod";
await openAgent({
  // @ts-expect-error A number has no trim.
  tools: [{ name: "weigh", parameters: z.object({ sacks: z.number() }), run: ({ sacks }) => sacks.trim() }],
});`;

describe("against the packed package, tsc --strict accepts", () => {
  let project: string;
  beforeAll(async () => {
    project = folder({ "package.json": { type: "module" }, "plugin-sdk.d.ts": PLUGIN_SDK });
    const { packages } = JSON.parse(textOf("package-lock.json"));
    const alsoImported = ["ai", "@ai-sdk/anthropic", "zod"].map(
      (name) => `${name}@${packages[`node_modules/${name}`].version}`,
    );
    await npm(["install", await SOURCES["a packed tarball"](), ...alsoImported], project);
  });

  const programs = readdirSync("examples").flatMap((name) => (name.endsWith(".mjs") ? `examples/${name}` : []));
  test.each([
    ...["js", "ts"].flatMap((language) => examples(language).map(([title, code]) => [title, language, code])),
    ["a tool whose arguments have their schema's types", "ts", TYPED_TOOL],
    ...programs.map((path) => [path, "mjs", textOf(path)]),
  ])("%s (%s)", (_, extension, code) => {
    const file = put(join(project, `example.${extension}`), code);
    expect(typeErrors(project, file, "plugin-sdk.d.ts", "--noEmit", "--allowJs", "--checkJs")).toBe("");
  });
});
