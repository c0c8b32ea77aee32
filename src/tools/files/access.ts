import { basename, dirname, join, relative, sep } from "node:path";
import { toolSettings } from "../../config/agents.js";
import { expandPath, isInside, PACKAGE_ROOT } from "../../disk/paths.js";
import { namesIn, realPathOf } from "../../disk/read.js";
import { identityOf, statOf } from "../../disk/stamps.js";
import { memoryFolders } from "../../workspace/notes.js";
import { standardName } from "../../workspace/select.js";
import { SCRATCH, scratchFolder } from "../sandbox-facts.js";
import type { ToolContext } from "../tool.js";
import { codeFolders, secretFiles, stateFolders } from "./protected.js";

/** Where a path really leads, even if its last parts do not exist yet. */
export function realTarget(path: string): string {
  if (statOf(path) || dirname(path) === path) return realPathOf(path);
  return join(realTarget(dirname(path)), basename(path));
}

// Some file systems ignore letter case, so a guard must too.
const guards = (folder: string, real: string): boolean =>
  isInside(real.toLowerCase(), realTarget(folder).toLowerCase());

function isSecretFile(real: string, context: ToolContext): boolean {
  const stats = statOf(real);
  return secretFiles(context.setup).some((file) => {
    const other = statOf(file);
    return guards(file, real) || (stats && other && identityOf(stats) === identityOf(other));
  });
}

/** A copy such as MEMORY.md.bak, or a dot folder such as .git, can hold what the audience may not see. */
function mayHoldPrivateText(inWorkspace: string, { privacy }: ToolContext): boolean {
  return inWorkspace.split(sep).some((part) => {
    const name = standardName(`${part.replace(/^#/, "").split(/[.~ _-]/)[0]}.md`);
    return part.startsWith(".") || (name !== undefined && !privacy.allowed.has(name));
  });
}

/** The real path that a file tool may use for `given`. It throws where the rules forbid that use. */
export function permittedPath(given: string, use: "read" | "write", context: ToolContext): string {
  const { setup, sandbox, privacy, reader } = context;
  const refuse = (reason: string): Error => new Error(`${given} ${reason}.`);
  const access = sandbox?.workspaceAccess ?? "rw";
  const path = expandPath(given, setup.home, access === "none" ? SCRATCH : setup.workspace);
  if (access !== "rw" && isInside(path, SCRATCH)) {
    const scratch = realTarget(scratchFolder(setup, context.session.key));
    const real = realTarget(join(scratch, relative(SCRATCH, path)));
    if (isInside(real, scratch)) return real;
    throw refuse("leads out of the sandbox");
  }

  const real = realTarget(path);
  const within = (folders: string[]): boolean => folders.some((folder) => isInside(real, realTarget(folder)));
  const workspace = realPathOf(setup.workspace);
  const inWorkspace = isInside(real, workspace);
  // Standard files, notes and skills are often links into a dotfiles repository.
  const standard = namesIn(workspace)
    .filter(standardName)
    .map((name) => join(workspace, name));
  const isOwnFile = /\.(md|markdown|mdx|mdc)$/i.test(real) && within([...standard, ...memoryFolders(workspace)]);
  const skills = context.skills.eligible.map(({ skill }) => skill);
  const near = skills.filter(
    ({ path: file }) => isInside(path, dirname(file)) || basename(dirname(file)) === basename(dirname(real)),
  );
  const inSkill = within(near.flatMap(({ path: file }) => [dirname(file), file]));
  const inSkills = inSkill || (reader === "owner" && within(context.skillRoots));

  if (privacy.hides(path)) throw refuse("is private, and not available in this chat");
  if (isSecretFile(real, context)) throw refuse("is part of the config, which file tools never open");
  if (reader !== "owner" && inWorkspace && !inSkill && mayHoldPrivateText(relative(workspace, real), context)) {
    throw refuse("is private, and not available in this chat");
  }
  // A workspace usually lies inside OpenClaw's state folder, and is not state for that.
  const inState = stateFolders(setup).some(
    (folder) => guards(folder, real) && !(inWorkspace && workspace !== realTarget(folder) && guards(folder, workspace)),
  );
  if (use === "write") {
    if (access !== "rw") throw refuse(`cannot be changed from the sandbox. Use a path under ${SCRATCH}`);
    if (
      inState ||
      codeFolders(setup).some((folder) => guards(folder, real)) ||
      guards(join(PACKAGE_ROOT, "dist"), real)
    ) {
      throw refuse("is among the state, hooks or plugins, which file tools never change");
    }
  } else {
    if (inSkills || isOwnFile) return real;
    if (inState) throw refuse("is part of the agent's state, which file tools never open");
    // The prompt sends the model to these.
    if (within([join(PACKAGE_ROOT, "docs"), join(PACKAGE_ROOT, "src"), ...context.hostPaths])) return real;
    if (access === "none") throw refuse(`is outside the sandbox. Use a path under ${SCRATCH}`);
  }
  const confined =
    reader !== "owner" || sandbox || toolSettings(setup.config, setup.settings).fs?.workspaceOnly !== false;
  if (!confined || inWorkspace || inSkills || isOwnFile) return real;
  throw refuse(`is outside the workspace, ${setup.workspace}`);
}

/** An attachment leaves the machine, so a local one must be a file that the model could have opened. */
export function permittedMedia(reference: string, context: ToolContext): string {
  if (/^https:\/\//i.test(reference)) return reference;
  if (/^[a-z][a-z0-9+.-]+:/i.test(reference)) throw new Error(`${reference} is neither a path nor an https URL.`);
  return permittedPath(reference, "read", context);
}
