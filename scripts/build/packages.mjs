// Which packages the build bundles, and the rule that a package is bundled or installed, never both.
import { isBuiltin } from "node:module";

/** The package that an import, or a path in node_modules, belongs to. */
export const packageOf = (path) => /^(?:@[^/]+\/)?[^/]+/.exec(path.split("node_modules/").at(-1))[0];

/** The folder of each copy of a package that esbuild read. */
export function bundledFolders(metafiles) {
  const inputs = metafiles.flatMap(({ inputs }) => Object.keys(inputs));
  return [...new Set(inputs.flatMap((input) => input.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []))].sort();
}

/** What each bundle imports at run time, by its path. */
export const bundleImports = (metafiles) =>
  metafiles.flatMap(({ outputs }) =>
    Object.entries(outputs).map(([file, { imports }]) => [
      file,
      imports.flatMap(({ path, external }) => (external ? path : [])),
    ]),
  );

/** Throws if an install would hold a package twice, or lack one that a published file imports. */
export function checkPackages({ manifest, lock, bundled, imports }) {
  const dependencies = Object.keys(manifest.dependencies);
  // The lock file adds what the dependencies bring with them.
  const locked = Object.entries(lock.packages).flatMap(([folder, { dev }]) =>
    folder && !dev ? packageOf(folder) : [],
  );
  const installed = new Set([...dependencies, ...locked]);
  const resolves = (target) =>
    isBuiltin(target) || target in manifest.imports || dependencies.includes(packageOf(target));
  const errors = new Set([
    ...bundled
      .map(packageOf)
      .filter((name) => installed.has(name))
      .map((name) => `${name} is both bundled and installed. Make it a devDependency, or external to the bundles.`),
    ...imports.flatMap(([file, targets]) =>
      targets.filter((one) => !resolves(one)).map((one) => `${file} imports ${one}, which is not a dependency.`),
    ),
  ]);
  if (errors.size) throw new Error([...errors].join("\n"));
}
