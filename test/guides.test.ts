import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { folder, put } from "./support/files.js";
import { followGuide } from "./support/guides.js";

/** A project in which this checkout is installed. */
function project() {
  const modules = join(folder(), "node_modules");
  mkdirSync(modules);
  symlinkSync(resolve(), join(modules, "proem"));
  symlinkSync(resolve("node_modules/zod"), join(modules, "zod"));
  chmodSync(put(join(modules, ".bin/proem"), `#!/bin/sh\nexec node "${resolve("dist/cli.js")}" "$@"\n`), 0o755);
  return join(modules, "..");
}

test("the proxy's guide works as written, and the model gets the edit", async () => {
  const { requests } = await followGuide("docs/guide-proxy.md", project());
  expect(requests[1].body.system).toEqual(requests[0].body.system);
  expect(JSON.stringify(requests[1].body.messages)).toContain("Rye comes on Friday");
});

test("the agent's guide works as written, and the model gets the files, the skill and the edit", async () => {
  const { requests } = await followGuide("docs/guide-agent.md", project());
  for (const text of ["bakery in Porto", "scale a recipe", "Rye comes on Friday", "Anything else?"])
    expect(requests.at(-1).raw).toContain(text);
});

test("the guide to many users works as written, and each user's text stays theirs", async () => {
  const [, bo, ann] = (await followGuide("docs/guide-users.md", project())).requests;
  expect(bo.raw).not.toMatch(/sesame|Porto/);
  for (const text of ["sesame", "Porto", "2 loaves"]) expect(ann.raw).toContain(text);
});
