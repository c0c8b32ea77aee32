// Changes that the build makes to bundled packages, each for a quicker start.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { bundledFolders, packageOf } from "./packages.mjs";

/**
 * An esbuild plugin that edits `file`, which starts with a package's name. A patch that missed would only slow the
 * start, which no test notices. So the build fails unless every bundled copy of the package has `expects` in that file.
 */
export function patch({ file, expects, edit }) {
  const name = packageOf(file);
  return {
    name: `patch ${name}`,
    setup(bundler) {
      const patched = new Set();
      bundler.onLoad({ filter: new RegExp(`node_modules.${file.replaceAll("/", ".")}$`) }, ({ path }) => {
        const source = readFileSync(path, "utf8");
        if (!source.includes(expects)) return undefined;
        patched.add(path);
        return { contents: edit(source) };
      });
      bundler.onEnd(({ metafile }) => {
        // A build that has already failed has no metafile.
        if (!metafile) return undefined;
        const root = bundler.initialOptions.absWorkingDir ?? ".";
        const copies = bundledFolders([metafile]).filter((folder) => packageOf(folder) === name);
        const missed = copies.filter((folder) => !patched.has(resolve(root, folder + file.slice(name.length))));
        if (copies.length && !missed.length) return undefined;
        const where = missed.join(", ") || "the bundle";
        return {
          errors: [{ text: `The patch no longer matches: ${where} loads no ${file} that has \`${expects}\`.` }],
        };
      });
    },
  };
}

const ENGLISH = 'export { default as en } from "./en.js";';

/** The AI SDK imports all of zod, whose sixty languages of error messages are half of its size. */
export const englishOnly = patch({ file: "zod/v4/locales/index.js", expects: ENGLISH, edit: () => ENGLISH });

/** The AI SDK names `Headers` before it sends anything, which would load all of Node's `fetch` ahead of the request. */
export const ownHeaders = [
  patch({
    file: "@ai-sdk/provider-utils/dist/index.mjs",
    expects: "new Headers(",
    edit: (source) => `import { Headers } from "headers-polyfill";\n${source}`,
  }),
  // The stand-in looks for the real `Headers`, which would load it after all.
  patch({
    file: "headers-polyfill/lib/index.mjs",
    expects: "globalThis.Headers",
    edit: (source) => source.replaceAll("globalThis.Headers", "undefined"),
  }),
];
