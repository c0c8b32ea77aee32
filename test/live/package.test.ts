import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { folder, put } from "../support/files.js";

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

const CONSUMER = `
import { type Agent, openAgent } from "proem";
import { proemMiddleware } from "proem/ai-sdk";
const agent: Agent = await openAgent({ workspace: "agent" });
const { text }: { text: string } = await agent.render({ chat: "group" });
// @ts-expect-error The facts are typed.
void (() => agent.render({ chat: "crowd" }));
console.log(text, proemMiddleware(agent).specificationVersion);
`;

test.each(Object.keys(SOURCES))("it installs from %s with types, and renders there", async (source) => {
  const project = folder({ "package.json": { type: "module" }, "main.ts": CONSUMER });
  const { stderr } = await npm(["install", await SOURCES[source]()], project);
  expect(stderr).not.toContain("EBADENGINE");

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

  const types = ["--types", "node", "--typeRoots", resolve("node_modules/@types"), "--skipLibCheck"];
  await run(
    resolve("node_modules/.bin/tsc"),
    ["main.ts", "--strict", "--module", "nodenext", "--target", "es2023", ...types],
    { cwd: project },
  );
  expect((await run(process.execPath, ["main.js"], { cwd: project })).stdout).toContain("lighthouse keeper");
});
