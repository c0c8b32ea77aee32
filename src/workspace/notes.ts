import { basename, join } from "node:path";
import type { AgentSettings } from "../config/schema/index.js";
import { errorNotice } from "../disk/errors.js";
import { isInside } from "../disk/paths.js";
import { assertMarkdownTarget, namesIn, readText, realPathOf, spellingsIn } from "../disk/read.js";
import { identityOf, type Stamp, stamp, statOf } from "../disk/stamps.js";
import { fileContent, formatFile } from "../prompt/sections/files.js";
import { cutMarkdown } from "../text/cut.js";
import type { Notice } from "../text/notice.js";
import { passagesOf } from "../text/passages.js";
import { escapeReservedTags } from "../text/quote.js";

export const memoryFolders = (workspace: string): string[] => spellingsIn(workspace, "memory");

/** Whether a path lies under `memory/`, as it is written or once links are followed. */
export function isInMemoryFolder(workspace: string, path: string): boolean {
  const real = realPathOf(path);
  return memoryFolders(workspace).some((notes) => isInside(path, notes) || isInside(real, realPathOf(notes)));
}

/** Every Markdown file under `memory/`, in order. Each folder that was walked adds its stamp to `stamps`. */
export function listNotes(workspace: string, stamps: Stamp[] = []): string[] {
  const seen = new Set<string>();
  const walk = (folder: string): string[] => {
    const stats = statOf(folder);
    if (!stats?.isDirectory() || seen.has(identityOf(stats))) return [];
    seen.add(identityOf(stats));
    stamps.push(stamp(folder, stats));
    return namesIn(folder).flatMap((name) => {
      if (name.startsWith(".")) return [];
      return /\.md$/i.test(name) ? join(folder, name) : walk(join(folder, name));
    });
  };
  return memoryFolders(workspace).flatMap(walk);
}

/** The latest daily notes, for the first turn after a bare `/new` or `/reset`. `today` is `YYYY-MM-DD`. */
export function recentNotes(
  workspace: string,
  settings: AgentSettings,
  today: string,
): { text: string; quotes: Record<string, string[]>; notices: Notice[] } {
  const {
    dailyMemoryDays = 2,
    maxFileBytes = 16_384,
    maxFileChars = 1200,
    maxTotalChars = 2800,
  } = settings.startupContext ?? {};
  const days = Array.from({ length: dailyMemoryDays }, (_, back) =>
    new Date(Date.parse(today) - back * 86_400_000).toISOString().slice(0, 10),
  );
  const all = listNotes(workspace);
  const notices: Notice[] = [];
  const quotes: Record<string, string[]> = {};
  let room = maxTotalChars;
  const notes = days
    .flatMap((day) => all.filter((path) => basename(path).startsWith(day)))
    .flatMap((path) => {
      try {
        assertMarkdownTarget(path);
        const file = readText(path, Math.ceil(maxFileBytes / 4) * 4, "edges");
        const { text, omitted } = cutMarkdown(
          escapeReservedTags(file.text.trimEnd()),
          Math.min(maxFileChars, room),
          file.seam,
        );
        room -= text.length;
        quotes[path] = passagesOf(fileContent(text));
        if (omitted) {
          const message = `${path} was cut for the start of the session: ${omitted.lines} left out.`;
          notices.push({ level: "info", code: "note-cut", message, path, fix: "Raise the limits in startupContext." });
        }
        return text ? formatFile({ name: basename(path), path, text }) : [];
      } catch (error) {
        notices.push(errorNotice(path, error));
        return [];
      }
    });
  return { text: notes.length ? ["These are your recent daily notes.", ...notes].join("\n") : "", quotes, notices };
}
