// A user's program that is bundled with the built package into one file.
import { execFile } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { FILES } from "../support/agent.js";
import { folder, put } from "../support/files.js";
import { startModel } from "../support/model.js";
import { wireText } from "../support/wire.js";

const PROGRAM = `
import { openAgent } from "proem";
import { proemMiddleware } from "proem/ai-sdk";

openAgent({ workspace: process.argv[2] }).then(async (agent) => {
  const { text } = await agent.render();
  const { reply } = await agent.run({ message: "Hello." });
  const { totalTokens } = await agent.context();
  const { prompt } = await proemMiddleware(agent, { sender: "owner" }).transformParams({
    params: { prompt: [{ role: "user", content: [{ type: "text", text: "Hello." }] }] },
    model: { provider: "anthropic.messages", modelId: "claude-sonnet-4-6" },
  });
  console.log(JSON.stringify({ text, reply: reply.text, totalTokens, system: prompt[0].content }));
  await agent.close();
});`;

describe.each([
  ["cjs", "app.cjs"],
  ["esm", "app.mjs"],
])("a bundle in the format %s", (format, name) => {
  let code = "";
  beforeAll(async () => {
    const project = folder({ "main.js": PROGRAM });
    for (const path of ["package.json", "dist"])
      cpSync(path, join(project, "node_modules/proem", path), { recursive: true });
    const { outputFiles, warnings } = await build({
      entryPoints: [join(project, "main.js")],
      nodePaths: [resolve("node_modules")],
      bundle: true,
      platform: "node",
      format,
      write: false,
    });
    expect(warnings).toEqual([]);
    code = outputFiles[0].text;
  }, 60_000);

  async function run(app, workspace, calls) {
    const model = await startModel();
    onTestFinished(model.close);
    model.script.push({ calls }, { text: "Done." });
    put(join(process.env.HOME, ".proem/proem.json"), model.config());
    const { stdout } = await promisify(execFile)(process.execPath, [put(join(app, name), code), workspace], {
      cwd: app,
    });
    return { ...JSON.parse(stdout), sent: wireText(model.requests.at(-1)) };
  }

  test("renders, runs a turn and counts tokens, in a folder with nothing else", async () => {
    const workspace = folder({ ...FILES, "notes.txt": "Rye comes on Friday." });
    const result = await run(folder(), workspace, [{ name: "read", input: { path: "notes.txt" } }]);
    for (const text of [result.text, result.system, result.sent]) expect(text).toContain("Amira runs a bakery.");
    expect(result.sent).toContain("Rye comes on Friday.");
    expect(result.reply).toBe("Done.");
    expect(result.totalTokens).toBeGreaterThan(1000);
  });

  test("does not take the user's project for Proem's own", async () => {
    const app = folder({ "package.json": { name: "shop" }, ".git/HEAD": "", "src/keys.js": "A secret of the shop." });
    const { text, sent } = await run(app, folder(FILES), [
      { name: "read", input: { path: join(app, "src/keys.js") } },
      { name: "gateway", input: { action: "update.run" } },
    ]);
    expect(text).not.toContain(app);
    expect(text).not.toContain("configuration-reference.md");
    expect(sent).not.toContain("A secret of the shop.");
    expect(sent).toContain("Proem is not running from a Git checkout");
  });

  test("is not written over by the model", async () => {
    const app = folder(FILES);
    await run(app, app, [{ name: "write", input: { path: name, content: "" } }]);
    expect(readFileSync(join(app, name), "utf8").length).toBe(code.length);
  });
});
