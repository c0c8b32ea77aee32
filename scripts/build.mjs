// Bundles the library and the command into dist/, because loading a few files starts far faster than loading hundreds.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const { metafile, outputFiles } = await build({
  entryPoints: { index: "src/index.ts", "ai-sdk": "src/ai-sdk.ts", cli: "src/cli/bin.ts" },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  minifyWhitespace: true,
  minifySyntax: true,
  external: ["gpt-tokenizer", "jiti", "pg", "@modelcontextprotocol/server"],
  banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
  metafile: true,
  write: false,
  logLevel: "warning",
});

// Each file lands by rename, so a process that is running from dist/ never loads half of one.
mkdirSync("dist", { recursive: true });
for (const { path, contents } of outputFiles) {
  writeFileSync(`${path}.${process.pid}`, contents, { mode: path.endsWith("cli.js") ? 0o755 : 0o644 });
  renameSync(`${path}.${process.pid}`, path);
}

const bundled = new Set(
  Object.keys(metafile.inputs).flatMap((input) => input.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []),
);
const licences = [...bundled].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const file = readdirSync(folder).find((entry) => /^licen[sc]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), "utf8") : ""}`;
});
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
