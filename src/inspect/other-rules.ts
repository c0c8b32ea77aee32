import { join } from "node:path";
import type { Assembly } from "../assemble/assemble.js";
import { foldersBetween } from "../disk/paths.js";
import { entriesIn, isMarkdown, peekText, realPathOf } from "../disk/read.js";
import { statOf } from "../disk/stamps.js";
import { listSome, type Notice } from "../text/notice.js";
import { escapeReservedTags } from "../text/quote.js";
import type { WorkspaceScan } from "../workspace/scan.js";

/** Files, and folders of files, in which other programs keep rules. */
const RULES = `CLAUDE.md CLAUDE.local.md .claude/CLAUDE.md .claude/rules AGENTS.override.md GEMINI.md .cursorrules
  .cursor/rules .github/copilot-instructions.md .github/instructions .windsurfrules .windsurf/rules .clinerules
  .roo/rules .junie/guidelines.md .kiro/steering .amazonq/rules .continue/rules .rules .pi/SYSTEM.md
  .pi/APPEND_SYSTEM.md`.split(/\s+/);
/** What else they give their models, in a repository and in the home folder. */
const EXTRAS = [".mcp.json", ".claude/commands", ".claude/agents", ".codex/skills", ".github/skills", ".pi/skills"];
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

/** The rule files of other programs whose text the model does not get. */
export function otherRules({ access: { setup }, report }: Assembly, scan: WorkspaceScan, driver: string): Notice[] {
  const folders = foldersBetween(scan.repository ?? scan.folder, scan.folder);
  const pathsOf = (names: string[], roots = folders): string[] =>
    roots.flatMap((root) => names.filter((name) => !OWN[driver]?.test(name)).map((name) => join(root, name)));
  const loaded = new Set([...scan.files, ...report.files].map(({ path }) => realPathOf(path)));
  const sent = scan.files.map(({ text }) => text).join("\n");
  // A file that only points to AGENTS.md, or repeats it, loses nothing.
  const isLost = (path: string): boolean =>
    !loaded.has(realPathOf(path)) &&
    peekText(path)
      .split("\n")
      .some((line) => !/^\s*(#|@?(\.\/)?AGENTS\.md\s*$)/.test(line) && !sent.includes(escapeReservedTags(line.trim())));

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
  const names = [...pathsOf(EXTRAS), ...(scan.repository ? pathsOf(PERSONAL, [setup.home]) : [])].filter(statOf);
  const extras: Notice = {
    level: "info",
    code: "other-rules",
    message: `Other programs' servers, commands, skills and personal rules are not loaded: ${names.join(", ")}.`,
    fix: "Servers go in mcp.servers, folders of skills in skills.load.extraDirs, and personal rules in USER.md.",
    names,
  };
  return names.length ? [...lost, extras] : lost;
}
