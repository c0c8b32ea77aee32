import { join, posix, relative, sep } from "node:path";
import picomatch from "picomatch";
import { isInside } from "../../disk/paths.js";
import { statOf } from "../../disk/stamps.js";
import { standardName } from "../../workspace/file.js";
import { memoryFolders } from "../../workspace/notes.js";
import { realTarget } from "./links.js";
import type { Target } from "./target.js";

/** Whether `audiences.<name>.paths` covers a real path, or for a folder, something in it. */
function isInConfig({ real, workspace, inWorkspace, context: { setup, reader } }: Target): boolean {
  if (!inWorkspace) return false;
  const path = relative(workspace, real).replaceAll(sep, "/");
  const patterns = (setup.settings.audiences?.[reader]?.paths ?? []).map((one) => posix.join(one, "."));
  const leadsTo = (pattern: string): boolean => `${picomatch.scan(pattern).base}/`.startsWith(`${path}/`);
  if (statOf(real)?.isDirectory() && (!path || patterns.some(leadsTo))) return true;
  return picomatch.isMatch(
    path,
    patterns.flatMap((pattern) => [pattern, posix.join(pattern, "**")]),
  );
}

/** All that a guest or a group may open: their own workspace files, their skills, and what the config shares. */
export function isShared(target: Target): boolean {
  const { path, real, context } = target;
  const { setup, privacy, promptFiles } = context;
  const isAllowed = (name: string): boolean => privacy.allowed.has(name);
  const own = [
    ...promptFiles,
    ...(isAllowed(standardName(path) ?? "") ? [join(setup.workspace, posix.basename(path))] : []),
    ...(isAllowed("memory") ? memoryFolders(setup.workspace) : []),
  ];
  if (own.some((one) => isInside(real, realTarget(one)))) return true;
  // A dot file, such as .env or .git, is nobody's idea of a skill's content.
  const inSkill = target.skillFolders.length > 0 && !target.names.some((name) => name.startsWith("."));
  // A stray SKILL.md must not turn the whole workspace into a skill's folder.
  const coversWorkspace = target.skillFolders.every((folder) => isInside(target.workspace, folder));
  return (inSkill && !coversWorkspace) || isInConfig(target);
}
