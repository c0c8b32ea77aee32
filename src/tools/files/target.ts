import { dirname, join, relative, sep } from "node:path";
import { isInside } from "../../disk/paths.js";
import { isMarkdown, pathsIn } from "../../disk/read.js";
import { identityOf, statOf } from "../../disk/stamps.js";
import { standardName } from "../../workspace/file.js";
import { memoryFolders } from "../../workspace/notes.js";
import type { FileAccess } from "../tool.js";
import { realTarget } from "./links.js";

/** Some file systems ignore letter case, so whatever forbids must too. */
const isUnder = (real: string, folder: string): boolean => isInside(real.toLowerCase(), folder.toLowerCase());

/** The folders of the skills that the agent may use, and each SKILL.md that may be a link to somewhere else. */
export const eligibleSkillPaths = ({ skills }: FileAccess): string[] =>
  skills.eligible.flatMap(({ skill }) => [dirname(skill.path), ...(skill.linked ? [skill.path] : [])]);

/** A path that a file tool was given, and what is true of the place where it really leads. */
export class Target {
  readonly path: string;
  readonly real: string;
  readonly context: FileAccess;
  /** The workspace's real path. */
  readonly workspace: string;
  #skillFolders: string[] | undefined;

  constructor(path: string, context: FileAccess) {
    this.path = path;
    this.real = realTarget(path);
    this.context = context;
    this.workspace = realTarget(context.setup.workspace);
  }

  /** Those of the given files and folders that it lies in, by their real paths. */
  within(paths: readonly string[]): string[] {
    return paths.map(realTarget).filter((folder) => isInside(this.real, folder));
  }

  /** Whether it is one of the given files, by a link of either kind, or lies in one of the given folders. */
  touches(paths: readonly string[]): boolean {
    const stats = statOf(this.real);
    return paths.some((path) => {
      const other = statOf(path);
      return isUnder(this.real, realTarget(path)) || (stats && other && identityOf(stats) === identityOf(other));
    });
  }

  /** Whether it lies in `folder` and in no workspace or skill folder further in, as those often lie inside state. */
  belongsTo(folder: string): boolean {
    const outer = realTarget(folder);
    const isFurtherIn = (inner: string): boolean => inner.length > outer.length;
    if (!isUnder(this.real, outer)) return false;
    return !(this.inWorkspace && isFurtherIn(this.workspace)) && !this.skillFolders.some(isFurtherIn);
  }

  get inWorkspace(): boolean {
    return isInside(this.real, this.workspace);
  }

  /** The skill folders that it lies in. Only the owner, unsandboxed, gets whole roots with their unused skills. */
  get skillFolders(): string[] {
    const { skillRoots, reader, sandbox } = this.context;
    const roots = reader === "owner" && !sandbox ? skillRoots : [];
    this.#skillFolders ??= this.within([...roots, ...eligibleSkillPaths(this.context)]);
    return this.#skillFolders;
  }

  /** A standard file or a note. These are often links into a dotfiles repository. */
  get isOwnFile(): boolean {
    const { workspace } = this;
    if (!isMarkdown(this.real)) return false;
    if (dirname(this.real) === workspace && standardName(this.real)) return true;
    const standard = pathsIn(workspace).filter(standardName);
    return this.within([...standard, join(workspace, "memory"), ...memoryFolders(workspace)]).length > 0;
  }

  /** The names on the way to it from the innermost workspace or skill folder that holds it. */
  get names(): string[] {
    const bases = [...(this.inWorkspace ? [this.workspace] : []), ...this.skillFolders];
    const base = bases.sort((a, b) => b.length - a.length)[0] ?? sep;
    return relative(base, this.real).split(sep).filter(Boolean);
  }
}
