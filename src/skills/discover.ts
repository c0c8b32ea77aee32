import { type Dirent, readdirSync } from "node:fs";
import { basename, join, sep } from "node:path";
import { bundledSkillFolders } from "../config/openclaw.js";
import type { Setup } from "../config/setup.js";
import { errorNotice, isUnreadable, spellingNotice } from "../disk/errors.js";
import { expandPath } from "../disk/paths.js";
import { identityOf, isCurrent, type Stamp, stamp, stampNow, statOf } from "../disk/stamps.js";
import { listSome, messageOf, type Notice, ProemError } from "../text/notice.js";
import { compare } from "../text/values.js";
import { loadSkill, type Skill } from "./skill.js";

const MAX_DEPTH = 12;
const MAX_SKILLS = 50_000;
const MAX_FOLDERS = 100_000;

export interface SkillRoot {
  folder: string;
  source: "workspace" | "repository" | "personal" | "managed" | "bundled" | "plugin" | "extra";
}

export interface SkillScan {
  /** Highest precedence first. */
  roots: (SkillRoot & { skills: Skill[] })[];
  /** The files and folders that could not be read. */
  unreadable: string[];
  notices: Notice[];
  stamps: Stamp[];
}

/** Highest precedence first. `skillsFolders` are the workspace's own, under whatever spelling. */
export function skillRoots(
  setup: Setup,
  skillsFolders: string[],
  pluginFolders: string[],
  above: readonly string[],
): SkillRoot[] {
  const { workspace, home, stateDir, openclawDir, agentId, config, configDir, env } = setup;
  const { extraDirs = [], bundledDir = env.OPENCLAW_BUNDLED_SKILLS_DIR } = config.skills?.load ?? {};
  const from = (source: SkillRoot["source"], folders: string[]): SkillRoot[] =>
    folders.map((folder) => ({ source, folder: expandPath(folder, home, configDir) }));
  const agentsIn = (folder: string): string[] => [".agents", ".claude"].map((name) => join(folder, name, "skills"));
  return [
    ...from("workspace", [...skillsFolders, join(workspace, ".agents", "skills")]),
    ...from("repository", [join(workspace, ".claude", "skills"), ...above.toReversed().flatMap(agentsIn)]),
    ...from("personal", [join(home, ".agents", "skills")]),
    ...from("managed", [join(stateDir, "skills"), join(openclawDir, "skills")]),
    ...from("managed", [join(openclawDir, "agents", agentId, "agent", "workshop-skills")]),
    ...from("bundled", bundledDir ? [bundledDir] : bundledSkillFolders(setup)),
    ...from("plugin", pluginFolders),
    ...from("extra", extraDirs),
  ];
}

const isSkillFile = ({ name }: Dirent): boolean => name.length === 8 && name.toLowerCase() === "skill.md";

/** What a skill's folder usually holds. Looking into these would only slow the scan. */
const RESOURCES = new Set(["scripts", "references", "assets"]);

/** A skill's folder is its own, as in OpenClaw, so skills that lie right inside it are named but not loaded. */
function innerSkillNotices(folder: string, entries: Dirent[]): Notice[] {
  const names = entries
    .filter((entry) => entry.isDirectory() && !RESOURCES.has(entry.name))
    .map(({ name }) => name)
    .filter((name) => name === "skills" || statOf(join(folder, name, "SKILL.md")))
    .sort();
  if (!names.length) return [];
  const message = `${folder} is one skill, so these folders in it are not searched for more: ${listSome(names)}.`;
  const fix = "To list them, move them out, or add that folder to skills.load.extraDirs.";
  return [{ level: "info", code: "skills-nested", message, path: folder, fix, names }];
}

/** Finds every skill file under the roots. Files that are unchanged since `previous` are not opened again. */
export function scanSkills(roots: SkillRoot[], maxBytes: number, previous?: SkillScan): SkillScan {
  const known = new Map(previous?.roots.flatMap(({ skills }) => skills.map((skill) => [skill.path, skill])));
  const stamps: Stamp[] = [];
  const notices: Notice[] = [];
  const unreadable: string[] = [];
  const walked = new Set<string>();
  const taken = new Set<string>();

  function take(folder: string, folderName: string, entries: Dirent[]): Skill | undefined {
    const [file, ...ignored] = entries
      .filter(isSkillFile)
      .sort((a, b) => Number(b.name === "SKILL.md") - Number(a.name === "SKILL.md") || compare(a.name, b.name));
    // Roots may overlap.
    if (!file || taken.has(folder)) return undefined;
    if (taken.add(folder).size > MAX_SKILLS)
      throw new ProemError("limit", `${folder} is past the limit of ${MAX_SKILLS} skills. Remove some.`);
    const path = folder + sep + file.name;
    const installed = entries.some(({ name }) => name === ".openclaw");
    const last = known.get(path);
    const reusable = last && !last.fault && isCurrent(last.stamp);
    const skill = reusable ? last : loadSkill({ path, folderName, isLink: file.isSymbolicLink(), installed }, maxBytes);
    stamps.push(skill.stamp);
    if (skill.fault && isUnreadable(skill.fault)) unreadable.push(path);
    // A change to the folder matters only if it could bring a better spelling, or take a second one away.
    if (file.name !== "SKILL.md" || ignored.length || skill.fault) stamps.push(stampNow(folder));
    for (const other of ignored) notices.push(spellingNotice(folder + sep + other.name, path));
    return skill;
  }

  function walk(folder: string, name: string, depth: number, skills: Skill[]): void {
    let entries: Dirent[];
    try {
      entries = readdirSync(folder, { withFileTypes: true });
    } catch (error) {
      const stats = statOf(folder);
      stamps.push(stamp(folder, stats));
      // A link to a plain file, such as a README, was never meant as a skill.
      if (stats && !stats.isDirectory()) return;
      const cause = stats ? `cannot be opened: ${messageOf(error)}` : "is a link that leads nowhere";
      notices.push(errorNotice(folder, new ProemError("unreadable", `${folder} ${cause}.`)));
      unreadable.push(folder);
      return;
    }
    // Neither a broken SKILL.md nor a stray one in a root may hide the skills below it.
    if (depth > 0 && taken.has(folder)) return;
    const skill = depth > 0 ? take(folder, name, entries) : undefined;
    if (skill) skills.push(skill);
    if (skill && !skill.fault) {
      if (entries.length > 1 && !roots.some((root) => root.folder === folder))
        notices.push(...innerSkillNotices(folder, entries));
      return;
    }

    const stats = statOf(folder);
    stamps.push(stamp(folder, stats));
    if (!stats || walked.has(identityOf(stats))) return;
    if (walked.add(identityOf(stats)).size > MAX_FOLDERS) {
      throw new ProemError(
        "limit",
        `${folder} is past the limit of ${MAX_FOLDERS} skill folders. Name a smaller root.`,
      );
    }
    if (depth === 0) skills.push(...[take(folder, name, entries) ?? []].flat());
    for (const entry of entries.sort((a, b) => compare(a.name, b.name))) {
      const isFolder = entry.isDirectory() || entry.isSymbolicLink();
      if (!isFolder || entry.name[0] === "." || entry.name === "node_modules" || isSkillFile(entry)) continue;
      const path = folder + sep + entry.name;
      if (depth < MAX_DEPTH) walk(path, entry.name, depth + 1, skills);
      else {
        const message = `${path} was not searched for skills: it is past the depth limit of ${MAX_DEPTH} folders.`;
        notices.push({ level: "warning", code: "limit", message, path, fix: "Move it nearer the root." });
      }
    }
  }

  const scanned = roots.map((root) => {
    const { folder, source } = root;
    const skills: Skill[] = [];
    const stats = statOf(folder);
    if (stats) walk(folder, basename(folder), 0, skills);
    else stamps.push(stamp(folder, stats));
    if (!stats && ["extra", "plugin", "bundled"].includes(source)) {
      const message = `The ${source} skill folder ${folder} does not exist.`;
      notices.push({
        level: "warning",
        code: "skill-root",
        message,
        path: folder,
        fix: "Correct its path, or remove it.",
      });
    }
    return { ...root, skills };
  });
  return { roots: scanned, unreadable, notices, stamps };
}
