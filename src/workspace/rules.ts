import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { foldersBetween, isInside } from "../disk/paths.js";
import { entriesIn, isMarkdown, realPathOf, spellings } from "../disk/read.js";
import { identityOf, type Stamp, stampNow, statOf } from "../disk/stamps.js";
import { importsIn } from "../text/imports.js";
import { word } from "../text/quote.js";
import { isPrivateName, loadWorkspaceFile, PRIVATE_NAMES, type WorkspaceFile } from "./file.js";
import { isInMemoryFolder, listNotes } from "./notes.js";

const MAX_DEPTH = 5;
const MAX_FILES = 100;
/** A daily note of any agent's, and the file in which coding agents keep one person's own rules. */
const PERSONAL = /[\\/]memory[\\/]\d{4}-\d\d-\d\d[^\\/]*$|\.local\.md$/i;

interface Workspace {
  folder: string;
  repository?: string;
  files: readonly WorkspaceFile[];
}

/** Loads the rules that coding agents keep in a repository. It gives no file twice, so imports cannot loop. */
export class RuleFiles {
  readonly #workspace: Workspace;
  readonly #stamps: Stamp[];
  readonly #loaded: Set<string>;

  /** `stamps` gets every path that the result rests on. */
  constructor(workspace: Workspace, stamps: Stamp[] = []) {
    this.#workspace = workspace;
    this.#stamps = stamps;
    this.#loaded = new Set(workspace.files.flatMap(({ identities }) => identities));
  }

  #stat(path: string): ReturnType<typeof statOf> {
    this.#stamps.push(stampNow(path));
    return statOf(path);
  }

  #isPrivate(path: string): boolean {
    const { folder } = this.#workspace;
    const [real, stats] = [realPathOf(path), statOf(path)];
    // A page such as docs/user.md is no agent's USER.md.
    const hasPrivateName = (one: string): boolean =>
      PRIVATE_NAMES.has(basename(one)) ||
      (isPrivateName(one) && spellings(entriesIn(dirname(one)), "SOUL.md").length > 0);
    const isSame = (other: string): boolean => statOf(other)?.ino === stats?.ino;
    return (
      [path, real].some((one) => hasPrivateName(one) || PERSONAL.test(one)) ||
      isInMemoryFolder(folder, path) ||
      ((stats?.nlink ?? 0) > 1 && listNotes(folder).some(isSame))
    );
  }

  #load(path: string, role: WorkspaceFile["role"], depth: number): WorkspaceFile[] {
    const name = relative(this.#workspace.folder, path).replaceAll(sep, "/");
    const file = { ...loadWorkspaceFile(name, path), role };
    for (const identity of file.identities) this.#loaded.add(identity);
    return [file, ...this.importsOf(file, depth + 1)];
  }

  #refusal(path: string, depth: number): string | undefined {
    const { folder, repository } = this.#workspace;
    const real = realPathOf(path);
    if (!isInside(real, realPathOf(repository ?? folder)))
      return `it lies outside the ${repository ? "repository" : "workspace"}`;
    if (!isMarkdown(path) || !isMarkdown(real)) return "it is not a Markdown file";
    if (this.#isPrivate(path)) return "it is private";
    if (depth > MAX_DEPTH) return `imports may nest ${MAX_DEPTH} deep`;
    return this.#loaded.size >= MAX_FILES ? `rules may come from ${MAX_FILES} files` : undefined;
  }

  /** The files that one imports, each followed by its own imports. One that is refused gets a notice on `file`. */
  importsOf(file: WorkspaceFile, depth = 1): WorkspaceFile[] {
    return importsIn(file.text ?? "").flatMap((given) => {
      const path = resolve(dirname(file.path), given);
      const stats = this.#stat(path);
      // Such as a person's handle or a package's name.
      if (!stats?.isFile() && !isMarkdown(given)) return [];
      if (stats && this.#loaded.has(identityOf(stats))) return [];
      // The owner gets these without an import, and nobody else must.
      if (dirname(path) === this.#workspace.folder && PRIVATE_NAMES.has(given)) return [];
      const reason = stats
        ? this.#refusal(path, depth)
        : given.startsWith("~")
          ? "it lies in the home folder"
          : "there is no such file";
      if (!reason) return this.#load(path, file.role ?? "AGENTS.md", depth);
      file.notices.push({
        level: "warning",
        code: "import-refused",
        message: `${file.path} imports ${word(given)}, which is not loaded: ${reason}.`,
        path: file.path,
        fix: "Put the text in a Markdown file in the repository, or take the @ away.",
      });
      return [];
    });
  }

  /** A folder's AGENTS.md, or else its CLAUDE.md, with what that imports. */
  in(folder: string): WorkspaceFile[] {
    // These were written for a coding agent, and not for guests or users.
    const role = "repository";
    const names = entriesIn(folder);
    const [name = ".claude/CLAUDE.md"] = ["AGENTS.md", "CLAUDE.md"].flatMap((one) => spellings(names, one));
    const path = join(folder, name);
    const stats = this.#stat(path);
    if (stats ? this.#loaded.has(identityOf(stats)) : !names.includes(name)) return [];
    if (!this.#isPrivate(path)) return this.#load(path, role, 0);
    const message = `${path} is not loaded: it is a link to a private file.`;
    const fault = { level: "error", code: "private-link", message, path, fix: "Give it text of its own." } as const;
    return [{ name: relative(this.#workspace.folder, path), path, role, identities: [], fault, notices: [] }];
  }
}

/** A skill, a dependency and another agent's workspace have rules that are not for this agent. */
export const isForeign = (folder: string, names: readonly string[]): boolean =>
  basename(folder) === "node_modules" || ["SKILL.md", "SOUL.md"].some((name) => spellings(names, name).length);

/** The folders with rules of their own on the way to a real path, from the workspace down. Each is relative to that. */
export function ruleFoldersTo(workspace: string, real: string): string[] {
  const top = realPathOf(workspace);
  if (!isInside(real, top)) return [];
  const found: string[] = [];
  for (const folder of foldersBetween(top, real).slice(1)) {
    const names = entriesIn(folder);
    const has = (name: string): boolean => spellings(names, name).length > 0;
    if (isForeign(folder, names)) break;
    if (has("AGENTS.md") || has("CLAUDE.md") || (has(".claude") && statOf(join(folder, ".claude/CLAUDE.md"))))
      found.push(relative(top, folder));
  }
  return found;
}
