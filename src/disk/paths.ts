import { existsSync, readFileSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { statOf } from "./stamps.js";

export type Env = Record<string, string | undefined>;

export const expandPath = (path: string, home: string, base = "."): string =>
  resolve(
    base,
    path.replace(/^~(?=$|[\\/])/, () => home),
  );

export function isInside(path: string, folder: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** From `top` down to a folder in it, both included. */
export const foldersBetween = (top: string, folder: string): string[] =>
  folder === top || dirname(folder) === folder ? [folder] : [...foldersBetween(top, dirname(folder)), folder];

/** The nearest folder, from `start` upwards, that passes a test. */
export function findUp(start: string, test: (folder: string) => unknown): string | undefined {
  for (let folder = start; ; folder = dirname(folder)) {
    if (test(folder)) return folder;
    if (dirname(folder) === folder) return undefined;
  }
}

/** A worktree's `.git` is a file. A folder without HEAD, such as the sandbox's placeholder, is no repository. */
export const findRepository = (start: string): string | undefined =>
  findUp(start, (folder) => {
    const git = statOf(join(folder, ".git"));
    return git && (git.isFile() || existsSync(join(folder, ".git", "HEAD")));
  });

export function findProgram(name: string, env: Env): string | undefined {
  const endings = process.platform === "win32" ? ["", ...(env.PATHEXT ?? ".EXE").split(";")] : [""];
  return (isAbsolute(name) ? [""] : (env.PATH ?? env.Path ?? "").split(delimiter).filter(Boolean))
    .flatMap((folder) => endings.map((ending) => join(folder, name + ending)))
    .find((path) => {
      const stats = statOf(path);
      return stats?.isFile() && (process.platform === "win32" || stats.mode & 0o111);
    });
}

/** The file that holds this code. In a user's CommonJS bundle, `import.meta` is empty. */
const ownFile = import.meta.url ? fileURLToPath(import.meta.url) : __filename;

function findPackage(): { root: string; version: string } | undefined {
  const root = findUp(dirname(ownFile), (folder) => existsSync(join(folder, "package.json")));
  try {
    const { name, version } = JSON.parse(root ? readFileSync(join(root, "package.json"), "utf8") : "{}");
    return root && name === "proem" ? { root, version } : undefined;
  } catch {
    return undefined;
  }
}
const own = findPackage();

/** Proem's own folder: a checkout or the installed package. Bundled into a user's program, it has none. */
export const PACKAGE_ROOT = own?.root;

/** Proem's docs and source, where they are on this machine. */
export const OWN_TEXTS = own && { docsPath: join(own.root, "docs"), sourcePath: join(own.root, "src") };

/** The code that Proem runs from. */
export const OWN_CODE = own ? join(own.root, "dist") : ownFile;

/** How Proem names itself. */
export const packageInfo = (): { name: string; version: string } => ({
  name: "proem",
  version: own?.version ?? "unknown",
});
