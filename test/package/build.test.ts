// The checks that make a build fail, on small packages made for the purpose.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { describe, expect, test } from "vitest";
import { prune, reachedDeclarations } from "../../scripts/build/declarations.mjs";
import { licenceNotices } from "../../scripts/build/licences.mjs";
import { checkPackages } from "../../scripts/build/packages.mjs";
import { patch } from "../../scripts/build/patches.mjs";
import { folder } from "../support/files.js";

describe("a package is bundled or installed", () => {
  const check = (found) => () =>
    checkPackages({
      manifest: { dependencies: { "@a/db": "1" }, imports: { "#data": "./data.js" } },
      lock: { packages: { "": {}, "node_modules/wire": {}, "node_modules/parser": { dev: true } } },
      bundled: [],
      imports: [],
      ...found,
    });

  test("a devDependency may be bundled, and a dependency imported", () => {
    const imports = [["index.js", ["@a/db/pool", "node:fs", "path", "#data"]]];
    expect(check({ bundled: ["node_modules/parser"], imports })).not.toThrow();
  });

  test.each([
    ["a dependency", "node_modules/@a/db", "@a/db"],
    ["a second copy of one", "node_modules/parser/node_modules/@a/db", "@a/db"],
    ["what a dependency installs", "node_modules/wire", "wire"],
  ])("%s may not be bundled", (_, path, name) => {
    expect(check({ bundled: [path] })).toThrow(`${name} is both bundled and installed`);
  });

  test.each(["parser/mini", "wire"])("%s may not be imported", (name) => {
    expect(check({ imports: [["index.d.ts", [name]]] })).toThrow(`index.d.ts imports ${name}, which is not`);
  });
});

test("only the declarations that an entry point reaches are kept, and their imports are found", () => {
  const root = folder({
    "index.d.ts": '/** Comes from "nowhere". */\nexport type { A } from "./deep/a.js";\nimport "effect";',
    "deep/a.d.ts": '/// <reference types="globals" />\nexport type A = import("../index.js").B | import("inline").C;',
    "deep/unused.d.ts": 'import "hidden";',
    "unused/b.d.ts": "",
  });
  const reached = reachedDeclarations([join(root, "index.d.ts")]);
  expect([...reached.values()]).toEqual([["effect"], ["globals", "inline"]]);
  prune(root, reached);
  expect(readdirSync(root, { recursive: true }).sort()).toEqual(["deep", "deep/a.d.ts", "index.d.ts"]);
});

describe("a patch", () => {
  const slow = patch({ file: "lib/index.js", expects: "slow", edit: (source) => source.replace("slow", "quick") });
  const bundle = (files) =>
    build({
      absWorkingDir: folder({ "main.js": 'import "lib";', "node_modules/lib/index.js": 'run("slow");', ...files }),
      entryPoints: ["main.js"],
      plugins: [slow],
      bundle: true,
      metafile: true,
      write: false,
      logLevel: "silent",
    });

  test("edits its file", async () => {
    expect((await bundle({})).outputFiles[0].text).toContain('run("quick")');
  });

  test.each(
    Object.entries({
      "the text has changed": { "node_modules/lib/index.js": "run();" },
      "the file has moved": {
        "node_modules/lib/package.json": { main: "new.js" },
        "node_modules/lib/new.js": "run();",
      },
      "the package is no longer bundled": { "main.js": "" },
      "one of two copies differs": {
        "main.js": 'import "lib"; import "other";',
        "node_modules/other/index.js": 'import "lib";',
        "node_modules/other/node_modules/lib/index.js": "run();",
      },
    }),
  )("fails the build when %s", async (_, files) => {
    await expect(bundle(files)).rejects.toThrow("The patch no longer matches");
  });
});

test("a package with no licence file is credited, provided that another has the licence's text", () => {
  const bare = folder({ "package.json": { name: "bare", version: "1.0.0", license: "MIT", author: { name: "Ann" } } });
  const full = folder({ "package.json": { name: "full", version: "2.0.0", license: "MIT" }, LICENSE: "The terms." });
  expect(licenceNotices([bare, full])).toEqual([expect.stringContaining("By Ann"), "full 2.0.0 (MIT)\n\nThe terms."]);
  expect(() => licenceNotices([bare])).toThrow("bare's licence");
});

test("the lock file names no registry", () => {
  const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
  expect(Object.keys(packages).filter((path) => packages[path].resolved)).toEqual([]);
});
