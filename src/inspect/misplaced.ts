import { dirname, join } from "node:path";
import type { Assembly } from "../assemble/assemble.js";
import type { Setup } from "../config/setup.js";
import { expandPath } from "../disk/paths.js";
import { entriesIn, peekText, realPathOf } from "../disk/read.js";
import { statOf } from "../disk/stamps.js";
import type { Notice } from "../text/notice.js";
import { valueAt } from "../text/values.js";
import type { FileAccess } from "../tools/tool.js";
import { FILE_NAMES, type WorkspaceFile } from "../workspace/file.js";
import { exists } from "../workspace/select.js";

/** Folders in a workspace where a standard file is put by mistake. In any other, it belongs to a project of its own. */
const LIKELY_FOLDERS = /^(memory|workspace|agents?|config|skills|\.agents|\.openclaw|\.proem)$/i;
const ENDINGS = /(\.(md|markdown|mdx|txt|text|rtf|docx?))*$/i;

const stemOf = (name: string): string =>
  name
    .replace(ENDINGS, "")
    .replace(/[\s_-]/g, "")
    .toUpperCase()
    .replace(/S$/, "");

/** Whether a name can hardly be meant as anything but `standard`. A file such as users.txt or `tools` well may be. */
function standsFor(name: string, standard: string): boolean {
  if (stemOf(name) !== stemOf(standard)) return false;
  const stem = name.replace(ENDINGS, "");
  return (
    stem === stem.toUpperCase() || /^agent\.md$|\.md\./i.test(name) || name.toLowerCase() === standard.toLowerCase()
  );
}

function sameText(a: string, b: string): boolean {
  const text = peekText(a).trim();
  return realPathOf(a) === realPathOf(b) || (text !== "" && text === peekText(b).trim());
}

function unused(path: string, why: string, target: string): Notice {
  const fix = statOf(target) ? `Merge it into ${target}, and delete it.` : `Move it to ${target}.`;
  return { level: "warning", code: "misplaced", message: `${path} was found but is not used: ${why}.`, path, fix };
}

function stateFolders({ stateDir, openclawDir, agentId, settings, home, configDir }: Setup): string[] {
  const own = valueAt(settings, ["agentDir"]);
  return [stateDir, openclawDir]
    .flatMap((root) => [root, join(root, "agents", agentId), join(root, "agents", agentId, "agent")])
    .concat(typeof own === "string" ? expandPath(own, home, configDir) : []);
}

function strayFiles({ access: { setup }, report: { files } }: Assembly, standards: readonly WorkspaceFile[]): Notice[] {
  const { workspace } = setup;
  const inner = entriesIn(workspace).filter((name) => LIKELY_FOLDERS.test(name));
  const places = new Map([
    ...inner.map((name) => [join(workspace, name), "only files at the top of the workspace are loaded"] as const),
    ...stateFolders(setup).map((folder) => [folder, "it is in a state folder, not in the workspace"] as const),
    [workspace, "its name is not a standard one"],
  ]);
  // A hook may load a file from anywhere.
  const loaded = new Set([...files, ...standards].map(({ path }) => path));
  return [...places].flatMap(([folder, why]) =>
    entriesIn(folder).flatMap((name) => {
      const path = join(folder, name);
      const meant = standards.find((standard) => !standard.role && standsFor(name, standard.name));
      if (!meant || loaded.has(path) || !statOf(path)?.isFile() || sameText(path, meant.path)) return [];
      // A second spelling has a notice already, and memory search reads every note under memory/.
      if (folder === workspace && name.toLowerCase() === meant.name.toLowerCase()) return [];
      if (folder === join(workspace, "memory") && (exists(meant) || !FILE_NAMES.includes(name))) return [];
      return unused(path, why, meant.path);
    }),
  );
}

function straySkills({ setup, skillRoots, skills }: FileAccess): Notice[] {
  const found = new Set(
    [...skills.eligible.map(({ skill }) => skill), ...skills.refused].map(({ path }) => dirname(path)),
  );
  const root = join(setup.workspace, "skills");
  const singular = join(setup.workspace, "skill");
  return [...new Set([...skillRoots, singular])].flatMap((folder) =>
    entriesIn(folder).flatMap((name) => {
      const path = join(folder, name);
      if (found.has(path)) return [];
      const target = join(folder === singular ? root : folder, name.replace(ENDINGS, ""), "SKILL.md");
      const inside = entriesIn(path).find((file) => standsFor(file, "SKILL.md") && statOf(join(path, file))?.isFile());
      // A folder that is reached through two roots is loaded once, under the first.
      if (inside?.toLowerCase() === "skill.md" && folder !== singular) return [];
      const why = "a skill is a SKILL.md in a folder of its own under skills/";
      if (inside) return unused(join(path, inside), why, target);
      return /(?<!^skill|^readme)\.md$/i.test(name) && looksLikeSkill(path) ? unused(path, why, target) : [];
    }),
  );
}

const looksLikeSkill = (path: string): boolean =>
  /^\s*---\n(?:(?!---).*\n)*?description:/.test(peekText(path).slice(0, 8192));

/** Files that look meant for the model, and that nothing loads because of their place or name. */
export const misplacedFiles = (assembly: Assembly, standards: readonly WorkspaceFile[]): Notice[] => [
  ...strayFiles(assembly, standards),
  ...straySkills(assembly.access),
];
