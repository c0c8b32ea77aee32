// `update.run` with real Git and npm, in a scratch copy of the build.
import { execFile, execFileSync } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { BIN } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { lastWords, startAgent } from "../tools/support.js";

const git = (cwd, ...args) =>
  execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], { cwd, stdio: "pipe" });

function commit(repository, name) {
  put(join(repository, name), "");
  git(repository, "add", "--all");
  git(repository, "commit", "-m", name);
}

test("update.run fast-forwards a checkout, and leaves one that has diverged", async () => {
  const about = { name: "proem", version: "0.0.0" };
  const upstream = folder({
    "package.json": { ...about, type: "module" },
    "package-lock.json": { ...about, lockfileVersion: 3, packages: { "": about } },
    ".npmrc": "offline=true\naudit=false\nupdate-notifier=false\n",
    ".gitignore": "dist\n",
  });
  git(upstream, "init");
  commit(upstream, "first");
  // The build's dependencies lie above the checkout, where the update's `npm ci` leaves them alone.
  const parent = folder();
  cpSync("node_modules/@ai-sdk/provider", join(parent, "node_modules/@ai-sdk/provider"), { recursive: true });
  const checkout = join(parent, "checkout");
  git(parent, "clone", upstream, checkout);
  cpSync(dirname(BIN), join(checkout, "dist"), { recursive: true });
  const { model, workspace } = await startAgent();
  // Only the copy's own folder is ever approved, so this cannot update the checkout that runs the test.
  const script = `import { openAgent } from "./index.js";
    const agent = await openAgent({ workspace: process.argv[2], approve: ({ detail }) => detail.includes(process.cwd()) });
    await agent.run({ message: "Update." });`;
  put(join(checkout, "dist/update.mjs"), script);
  async function update() {
    model.script.push({ call: { name: "gateway", input: { action: "update.run" } } });
    await promisify(execFile)(process.execPath, ["dist/update.mjs", workspace], { cwd: checkout });
    return lastWords(model.requests.at(-1));
  }

  commit(upstream, "second");
  expect(await update()).toContain("The update is done");
  commit(upstream, "third");
  commit(checkout, "mine");
  expect(await update()).toContain("Error: The update exited");
  expect(["second", "third", "mine"].filter((name) => existsSync(join(checkout, name)))).toEqual(["second", "mine"]);
});
