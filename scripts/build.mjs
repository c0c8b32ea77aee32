// Bundles the library and the command into dist/, because loading a few files starts far faster than loading hundreds.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import ranks from "gpt-tokenizer/bpeRanks/o200k_base";
import { createJiti } from "jiti";

/** The AI SDK imports all of zod, whose sixty languages of error messages are half of its size. */
const englishOnly = {
  name: "english-only",
  setup: (bundler) =>
    bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
      contents: 'export { default as en } from "./en.js";',
    })),
};

/** The AI SDK names `Headers` before it sends anything, which would load all of Node's `fetch` ahead of the request. */
const ownHeaders = {
  name: "own-headers",
  setup: (bundler) =>
    bundler.onLoad({ filter: /@ai-sdk.provider-utils.dist.index\.mjs$/ }, ({ path }) => ({
      contents: `import { Headers } from "headers-polyfill";\n${readFileSync(path, "utf8")}`,
    })),
};

const shared = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: "none",
  external: ["#o200k", "jiti", "pg"],
  plugins: [englishOnly],
  metafile: true,
  write: false,
  logLevel: "warning",
};

const [library, launcher, command] = await Promise.all([
  build({
    ...shared,
    entryPoints: ["src/index.ts", "src/ai-sdk.ts"],
    outdir: "dist",
    format: "esm",
    splitting: true,
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
  }),
  build({ ...shared, entryPoints: ["src/cli/bin.ts"], outfile: "dist/cli.js", format: "esm" }),
  // The command is one function, in the form that src/cli/bin.ts can cache and call.
  build({
    ...shared,
    entryPoints: ["src/cli/main.ts"],
    outfile: "dist/command.cjs",
    format: "iife",
    globalName: "command",
    plugins: [englishOnly, ownHeaders],
    supported: { "dynamic-import": false },
    // The stand-in for `Headers` looks for the real one, which would load it after all.
    define: { "import.meta": "importMeta", "globalThis.Headers": "undefined" },
  }),
]);

// The tokenizer's vocabulary is a file of its own, which only a count of tokens loads.
const { packVocabulary } = await createJiti(import.meta.url, { fsCache: false }).import("../src/text/vocabulary.ts");
const vocabulary = Buffer.from(packVocabulary(ranks.map((token) => Buffer.from(token)))).toString("base64");

// With every other character escaped, the launcher can load it as Latin-1, which needs no decoding.
const [{ path: commandPath, hash, text }] = command.outputFiles;
const ascii = text.replace(/[\u0080-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
const outputFiles = [
  ...library.outputFiles,
  { path: commandPath, contents: `// ${hash}\n(function (require, importMeta) {${ascii}\nreturn command;\n});\n` },
  { path: "dist/o200k.cjs", contents: `module.exports = "${vocabulary}";\n` },
  ...launcher.outputFiles,
];

// Each file lands by rename, so a process that is running from dist/ never loads half of one.
mkdirSync("dist", { recursive: true });
for (const { path, contents } of outputFiles) {
  writeFileSync(`${path}.${process.pid}`, contents, { mode: path.endsWith("cli.js") ? 0o755 : 0o644 });
  renameSync(`${path}.${process.pid}`, path);
}

const bundled = new Set(
  Object.keys({ ...library.metafile.inputs, ...command.metafile.inputs }).flatMap(
    (input) => input.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
  ),
);
const licences = [...bundled].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const file = readdirSync(folder).find((entry) => /^licen[sc]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), "utf8") : ""}`;
});
licences.push(readFileSync(new URL(import.meta.resolve("gpt-tokenizer/data/Unicode-LICENSE.txt")), "utf8"));
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", licences.join(`\n${"-".repeat(78)}\n\n`));

// --quick is for a working loop: it leaves old chunks and skips the type declarations.
if (!process.argv.includes("--quick")) {
  const current = new Set(outputFiles.map(({ path }) => relative("dist", path)));
  for (const file of readdirSync("dist")) {
    if (!current.has(file) && !file.endsWith(".txt")) rmSync(join("dist", file), { recursive: true });
  }
  const typescript = dirname(fileURLToPath(import.meta.resolve("typescript/package.json")));
  execFileSync(process.execPath, [join(typescript, "bin/tsc"), "--emitDeclarationOnly"], { stdio: "inherit" });
}
