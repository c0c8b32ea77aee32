import { build } from "esbuild";
import { englishOnly, ownHeaders } from "./patches.mjs";

/** The options of every bundle. */
export const shared = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: "none",
  external: ["#o200k", "@ai-sdk/provider", "jiti", "pg"],
  metafile: true,
  write: false,
  logLevel: "warning",
};

/** Bundles the command as one function, in the form that src/cli/bin.ts can cache and call. */
export async function bundleCommand(plugins = [englishOnly, ...ownHeaders]) {
  const { metafile, outputFiles } = await build({
    ...shared,
    entryPoints: ["src/cli/main.ts"],
    outfile: "dist/command.cjs",
    format: "iife",
    globalName: "command",
    plugins,
    supported: { "dynamic-import": false },
    define: { "import.meta": "importMeta" },
  });
  const [{ path, hash, text }] = outputFiles;
  // With every other character escaped, the launcher can load it as Latin-1, which needs no decoding.
  const ascii = text.replace(/[\u0080-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return { metafile, path, contents: `// ${hash}\n(function (require, importMeta) {${ascii}\nreturn command;\n});\n` };
}
