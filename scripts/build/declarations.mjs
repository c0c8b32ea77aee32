// Only the declarations that an entry point reaches are published. The rest name packages that users do not have.
import { readdirSync, readFileSync, rmdirSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";

const COMMENT_LINE = /^\s*(?:\/\*|\*).*/gm;
const IMPORT = /\b(?:from |import |import\(|require\(|reference types=)["']([^"']+)["']/g;

/** Each declaration file that the entry points reach, with the packages that it imports. */
export function reachedDeclarations(entryPoints) {
  const reached = new Map(entryPoints.map((file) => [join(file), []]));
  for (const [file, packages] of reached) {
    for (const [, target] of readFileSync(file, "utf8").replace(COMMENT_LINE, "").matchAll(IMPORT)) {
      const next = join(dirname(file), target.replace(/\.js$/, ".d.ts"));
      if (!target.startsWith(".")) packages.push(target);
      else if (!reached.has(next)) reached.set(next, []);
    }
  }
  return reached;
}

/** Deletes every file below `path` that `kept` lacks, and the folders that this empties. */
export function prune(path, kept) {
  if (statSync(path).isDirectory()) {
    for (const name of readdirSync(path)) prune(join(path, name), kept);
    if (!readdirSync(path).length) rmdirSync(path);
  } else if (!kept.has(path)) rmSync(path);
}
