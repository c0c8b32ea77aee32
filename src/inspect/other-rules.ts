import { lstatSync } from "node:fs";
import { join } from "node:path";
import type { Assembly } from "../assemble/assemble.js";
import { foldersBetween } from "../disk/paths.js";
import { entriesIn, isMarkdown, peekText, realPathOf } from "../disk/read.js";
import { statOf } from "../disk/stamps.js";
import { listSome, type Notice } from "../text/notice.js";
import { escapeReservedTags } from "../text/quote.js";
import { fitFiles } from "../workspace/budget.js";
import type { WorkspaceFile } from "../workspace/file.js";
import { isForeign, RuleFiles } from "../workspace/rules.js";
import type { WorkspaceScan } from "../workspace/scan.js";

const MAX_FOLDERS = 2000;
/** Files, and folders of files, in which other programs keep rules. */
const RULES = `CLAUDE.md CLAUDE.local.md .claude/CLAUDE.md .claude/rules AGENTS.override.md GEMINI.md .cursorrules
  .cursor/rules .github/copilot-instructions.md .github/instructions .windsurfrules .windsurf/rules .clinerules
  .roo/rules .junie/guidelines.md .kiro/steering .amazonq/rules .continue/rules .rules .pi/SYSTEM.md
  .pi/APPEND_SYSTEM.md`.split(/\s+/);
/** What else they give their models, in a repository and in the home folder. */
const EXTRAS =
  `.mcp.json .claude/commands .claude/agents .codex/config.toml .codex/skills .cursor/mcp.json .cursor/skills
  .github/agents .github/skills .vscode/mcp.json .pi/skills`.split(/\s+/);
const PERSONAL = [
  ".claude/CLAUDE.md",
  ".claude/rules",
  ".claude/skills",
  ".codex/AGENTS.md",
  ".gemini/GEMINI.md",
  ".pi/agent/AGENTS.md",
];
/** A harness loads its own. */
const OWN: Record<string, RegExp> = { claude: /^\.?claude|^\.mcp/i, codex: /^\.codex/, gemini: /gemini/i };

const filesAt = (path: string, depth = 3): string[] =>
  statOf(path)?.isFile()
    ? [path]
    : depth
      ? entriesIn(path).flatMap((name) => filesAt(join(path, name), depth - 1))
      : [];

/** The workspace's folders, the shallowest first, as far as a quick look goes. */
function foldersBelow(workspace: string): string[] {
  const folders = [workspace];
  for (const folder of folders) {
    for (const name of entriesIn(folder).slice(0, MAX_FOLDERS)) {
      const path = join(folder, name);
      const isFolder = !name.startsWith(".") && lstatSync(path, { throwIfNoEntry: false })?.isDirectory();
      if (isFolder && !/^memory$/i.test(name) && !isForeign(path, entriesIn(path))) folders.push(path);
      if (folders.length > MAX_FOLDERS) return folders.slice(1);
    }
  }
  return folders.slice(1);
}

/** What would be lost of the rules below the workspace, once the agent worked there. */
function nestedNotices({ access: { setup }, report }: Assembly, files: readonly WorkspaceFile[]): Notice[] {
  const { bootstrapMaxChars: perFile = 20_000, bootstrapTotalMaxChars: all = 60_000 } = setup.settings;
  const total = Math.max(
    0,
    report.files.reduce((left, { injectedChars }) => left - injectedChars, all),
  );
  return files.flatMap((file) => [
    ...file.notices,
    ...[file.fault ?? fitFiles([file], { perFile, total })[0]?.notice ?? []].flat(),
  ]);
}

/** The rule files of a repository whose text the model does not get. */
export function otherRules(assembly: Assembly, scan: WorkspaceScan, driver: string): Notice[] {
  const { home } = assembly.access.setup;
  const below = foldersBelow(scan.folder);
  const rules = new RuleFiles(scan);
  const nested = below.flatMap((folder) => rules.in(folder));
  const files = [...scan.files, ...nested];
  const folders = [...scan.above, scan.folder, ...below];
  const pathsOf = (names: string[], roots = folders): string[] =>
    roots.flatMap((root) => {
      const entries = entriesIn(root);
      const found = names.filter((name) => entries.includes(name.split("/")[0] ?? "") && !OWN[driver]?.test(name));
      return found.map((name) => join(root, name)).filter(statOf);
    });
  const loaded = new Set([...files, ...assembly.report.files].map(({ path }) => realPathOf(path)));
  const sent = files.map(({ text }) => text).join("\n");
  function isLost(path: string): boolean {
    if (loaded.has(realPathOf(path))) return false;
    const text = peekText(path);
    // A file that has a title and otherwise repeats AGENTS.md, or only points to it, loses nothing.
    const lines = text.replace(/^\s*# \S+( \S+)?\n|^@?(\.\/)?AGENTS\.md$/gm, "").split("\n");
    return text ? lines.some((line) => !sent.includes(escapeReservedTags(line.trim()))) : Boolean(statOf(path)?.size);
  }

  const lost = pathsOf(RULES).flatMap((place): Notice[] => {
    const names = filesAt(place).filter(isLost);
    if (!names.length) return [];
    const canImport = names.every((path) => isMarkdown(path) && !path.endsWith(".local.md"));
    const fix = canImport
      ? "Import it in AGENTS.md with a line @PATH."
      : "Copy its rules into AGENTS.md, or personal ones into USER.md.";
    const message = `Another program's rules are not loaded: ${listSome(names)}.`;
    return [{ level: "warning", code: "other-rules", message, path: place, fix, names }];
  });
  const outside = foldersBetween("", scan.above[0] ?? scan.folder).slice(0, -1);
  const names = [
    ...pathsOf(["AGENTS.md", "CLAUDE.md"], outside),
    ...pathsOf(EXTRAS),
    ...pathsOf([".claude/skills", ".agents/skills"], below),
    ...(scan.repository ? pathsOf(PERSONAL, [home]) : []),
  ];
  const extras: Notice = {
    level: "info",
    code: "other-rules",
    message: `Other programs may load these too, and Proem does not: ${listSome(names, 30)}.`,
    fix: "Servers go in mcp.servers, folders of skills in skills.load.extraDirs, and rules in AGENTS.md or USER.md.",
    names,
  };
  return [...lost, ...nestedNotices(assembly, nested), ...(names.length ? [extras] : [])];
}
