// Bundles the library and the command into dist/, because loading a few files starts far faster than loading hundreds.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import ranks from "gpt-tokenizer/bpeRanks/o200k_base";
import { createJiti } from "jiti";
import { bundleCommand, shared } from "./build/command.mjs";
import { plainConfigDeclaration } from "./build/config-type.mjs";
import { prune, reachedDeclarations } from "./build/declarations.mjs";
import { licenceNotices } from "./build/licences.mjs";
import { oneChunk } from "./build/one-chunk.mjs";
import { bundledFolders, bundleImports, checkPackages } from "./build/packages.mjs";
import { englishOnly } from "./build/patches.mjs";
import { packVocabulary } from "./build/vocabulary.mjs";

const [manifest, lock] = ["package.json", "package-lock.json"].map((file) => JSON.parse(readFileSync(file, "utf8")));
const entries = Object.values(manifest.exports).filter((entry) => entry.types);
const jiti = createJiti(import.meta.url, { fsCache: false });

/** These entry points run anywhere. Their bundle fails if they come to need a module of Node's. */
const NEUTRAL = [manifest.exports["./ledger"], manifest.exports["./fetch"]];

// An export's declaration lies in dist/types/ where its source lies in src/.
const entryPoint = (entry) => ({
  in: entry.types.replace(/^\.\/dist\/types\/(.*)\.d\.ts$/, "src/$1.ts"),
  out: relative("dist", entry.import).replace(/\.js$/, ""),
});

const [library, neutral, launcher, command] = await Promise.all([
  build({
    ...shared,
    entryPoints: entries.filter((entry) => !NEUTRAL.includes(entry)).map(entryPoint),
    outdir: "dist",
    format: "esm",
    splitting: true,
    plugins: [englishOnly, oneChunk],
    // Bundled packages require only Node's own modules. This needs no `import.meta`, which a CommonJS bundle lacks.
    banner: { js: "const require = process.getBuiltinModule;" },
  }),
  build({
    ...shared,
    entryPoints: NEUTRAL.map(entryPoint),
    outdir: "dist",
    platform: "neutral",
    mainFields: ["module", "main"],
    target: "es2023",
  }),
  build({ ...shared, entryPoints: ["src/cli/bin.ts"], outfile: "dist/cli.js", format: "esm" }),
  bundleCommand(),
]);

// The tokenizer's vocabulary is a file of its own, which only a count of tokens loads.
const vocabulary = packVocabulary(ranks.map((token) => Buffer.from(token))).toString("base64");

const outputFiles = [
  ...library.outputFiles,
  ...neutral.outputFiles,
  command,
  { path: "dist/o200k.cjs", contents: `module.exports = "${vocabulary}";\n` },
  ...launcher.outputFiles,
];

// Each file lands by rename, so a process that is running from dist/ never loads half of one.
mkdirSync("dist", { recursive: true });
for (const { path, contents } of outputFiles) {
  writeFileSync(`${path}.${process.pid}`, contents, { mode: path.endsWith("cli.js") ? 0o755 : 0o644 });
  renameSync(`${path}.${process.pid}`, path);
}

const metafiles = [library, neutral, launcher, command].map(({ metafile }) => metafile);
const bundled = bundledFolders(metafiles);
const imports = bundleImports(metafiles);
const licences = licenceNotices(bundled);
licences.push(readFileSync(new URL(import.meta.resolve("gpt-tokenizer/data/Unicode-LICENSE.txt")), "utf8"));
licences.push(
  "The model catalogue has data from @earendil-works/pi-ai (MIT), by Mario Zechner. The MIT terms in this file apply to it.\n",
);
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", licences.join(`\n${"-".repeat(78)}\n\n`));

// --quick is for a working loop: it leaves old chunks and skips the type declarations.
if (!process.argv.includes("--quick")) {
  const current = new Set(outputFiles.map(({ path }) => relative("dist", path)));
  for (const file of readdirSync("dist")) {
    if (!current.has(file) && !file.endsWith(".txt")) rmSync(join("dist", file), { recursive: true });
  }
  const typescript = dirname(fileURLToPath(import.meta.resolve("typescript/package.json")));
  execFileSync(process.execPath, [join(typescript, "bin/tsc"), "--emitDeclarationOnly"], { stdio: "inherit" });

  const { configJsonSchema } = await jiti.import("../src/config/reference.ts");
  const schemaTypes = "dist/types/config/schema/index.d.ts";
  writeFileSync(schemaTypes, plainConfigDeclaration(readFileSync(schemaTypes, "utf8"), configJsonSchema()));
  const declarations = reachedDeclarations(entries.map(({ types }) => types));
  prune(join("dist/types"), declarations);
  imports.push(...declarations);
}

checkPackages({ manifest, lock, bundled, imports });
