import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { startAgent } from "../tools/support.js";

const render = (env, cwd?) => proem(["render", "--mode", "none"], { env: { XDG_CACHE_HOME: undefined, ...env }, cwd });
const tree = (root) => readdirSync(root, { recursive: true }).sort();
const WORKED = { code: 0, stdout: expect.stringMatching(/\w/), stderr: "" };

test("a render writes nothing but its compiled code, in a cache folder that only the owner can open", async () => {
  const [HOME, TMPDIR, XDG_CACHE_HOME] = [folder(), folder(), folder()];
  await render({ HOME, TMPDIR, XDG_CACHE_HOME });
  expect([tree(HOME), tree(XDG_CACHE_HOME)]).toEqual([[], ["proem", expect.stringMatching(/^proem\/.*-render$/)]]);
  await render({ HOME, TMPDIR });
  expect(tree(HOME)).toEqual([".cache", ".cache/proem", expect.stringMatching(/-render$/)]);
  expect(tree(HOME).filter((name) => statSync(join(HOME, name)).mode & 0o077)).toEqual([]);
  expect(tree(TMPDIR)).toEqual([]);
});

test.each([
  ["a block of noise", (bytes) => bytes.fill(0xa5, 8192, 12_288)],
  ["a block of zeros", (bytes) => bytes.fill(0, 200_000, 204_096)],
  ["one wrong bit", (bytes) => bytes.fill(bytes.at(-5000) ^ 1, bytes.length - 5000, bytes.length - 4999)],
  ["its end cut off", (bytes) => bytes.subarray(0, -4096)],
  ["nothing in it", (bytes) => bytes.subarray(0, 0)],
])("a cache with %s is replaced, and the new one is kept", async (_, damage) => {
  const env = { XDG_CACHE_HOME: folder() };
  await render(env);
  const file = join(env.XDG_CACHE_HOME, tree(env.XDG_CACHE_HOME)[1]);
  writeFileSync(file, damage(readFileSync(file)));
  const damaged = statSync(file).ino;
  expect(await render(env)).toEqual(WORKED);
  const replaced = statSync(file).ino;
  expect(replaced).not.toBe(damaged);
  expect(await render(env)).toEqual(WORKED);
  expect(statSync(file).ino).toBe(replaced);
});

test("a cache folder that cannot be made, is relative or is open to others is not used", async () => {
  const [cwd, open] = [folder(), join(folder({ "proem/other": "" }), "proem")];
  chmodSync(open, 0o777);
  // Root may write anywhere, but nobody can make a folder inside a file.
  const unwritable = join(put(join(folder(), "file"), ""), "home");
  for (const env of [{ HOME: unwritable }, { HOME: "" }, { XDG_CACHE_HOME: "." }, { XDG_CACHE_HOME: join(open, "..") }])
    expect(await render(env, cwd)).toEqual(WORKED);
  expect([tree(cwd), tree(open)]).toEqual([[], ["other"]]);
});

test("file tools do not write to the cache, even where it lies in the workspace", async () => {
  const workspace = folder();
  const { call } = await startAgent({ workspace, env: { ...process.env, XDG_CACHE_HOME: join(workspace, "cache") } });
  expect(await call("write", { path: "cache/proem/code", content: "x" })).toMatch(/file tools never change/);
});
