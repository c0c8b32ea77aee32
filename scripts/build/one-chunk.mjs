import { relative, resolve } from "node:path";

/**
 * Keeps all that `import "proem"` loads in a few files. esbuild makes a chunk for each set of entry points that share
 * some code, and each `import()` is an entry point, so there would be dozens. Here each is made to reach all of it.
 */
export const oneChunk = {
  name: "one-chunk",
  setup(bundler) {
    bundler.onResolve({ filter: /^\./ }, ({ kind, path, resolveDir }) => {
      if (kind !== "dynamic-import" || !resolveDir.startsWith(resolve("src"))) return undefined;
      return { namespace: "lazy", path: relative(".", resolve(resolveDir, path)).replaceAll("\\", "/") };
    });
    bundler.onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => ({
      contents: `export * from "./${path}"; export * as $core from "./src/index.js";`,
      resolveDir: resolve(),
    }));
  },
};
