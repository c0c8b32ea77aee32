import { basename, join } from "node:path";
import { encodingNotices, errorNotice, isUnreadable, spellingNotice } from "../disk/errors.js";
import { assertMarkdownTarget, namesIn, peekText, readText, spellings } from "../disk/read.js";
import { identityOf, isCurrent, type Stamp, stamp, stampNow, statOf } from "../disk/stamps.js";
import { parseJson } from "../text/json.js";
import type { Notice } from "../text/notice.js";
import { escapeReservedTags } from "../text/quote.js";
import { valueAt } from "../text/values.js";

/** In the order in which the prompt shows them. */
export const FILE_NAMES = [
  "AGENTS.md",
  "SOUL.md",
  "IDENTITY.md",
  "USER.md",
  "TOOLS.md",
  "BOOTSTRAP.md",
  "MEMORY.md",
  "HEARTBEAT.md",
];

export const standardName = (name: string): string | undefined =>
  FILE_NAMES.find((standard) => standard.toLowerCase() === basename(name).toLowerCase());

const MAX_WHOLE_BYTES = 2 * 1024 * 1024;
/** Of a larger file, only the two ends are loaded: this much of them together. */
const ENDS_BYTES = 1024 * 1024;
const STATE_FILES = ["openclaw-workspace-state.json", ".openclaw/workspace-state.json"];

export interface WorkspaceFile {
  /** The standard spelling, or the name that a hook gave it. */
  name: string;
  path: string;
  /** With its tags escaped, so that its length is the length that the prompt pays for. */
  text?: string;
  /** Where the text joins the two ends of a file that is too large to load. */
  seam?: number;
  bytes?: number;
  /** Of this file and its other spellings. */
  identities: string[];
  /** Why it cannot be used, where it exists but has no text. */
  fault?: Notice;
  unreadable?: boolean;
  notices: Notice[];
}

export interface WorkspaceScan {
  folder: string;
  files: WorkspaceFile[];
  /** Every spelling of the `skills` folder that is there. */
  skillsFolders: string[];
  setupCompleted: boolean;
  stamps: Stamp[];
}

export function loadWorkspaceFile(name: string, path: string): WorkspaceFile {
  const stats = statOf(path);
  const identities = stats ? [identityOf(stats)] : [];
  try {
    assertMarkdownTarget(path);
    const { text, seam } = readText(
      path,
      stats && stats.size > MAX_WHOLE_BYTES ? ENDS_BYTES : MAX_WHOLE_BYTES,
      "edges",
    );
    // The seam between two ends can split a character, which is no fault of the file's.
    const notices = encodingNotices(path, seam ? text.slice(0, seam - 4) : text);
    const escapedSeam = seam && escapeReservedTags(text.slice(0, seam)).length;
    return {
      name,
      path,
      text: escapeReservedTags(text.trimEnd()),
      seam: escapedSeam,
      bytes: stats?.size,
      identities,
      notices,
    };
  } catch (error) {
    return { name, path, identities, fault: errorNotice(path, error), unreadable: isUnreadable(error), notices: [] };
  }
}

/** Loads the standard files, or returns `previous` if nothing that it rests on has changed. */
export function scanWorkspace(folder: string, previous?: WorkspaceScan): WorkspaceScan {
  if (previous?.folder === folder && previous.stamps.every(isCurrent)) return previous;
  const stamps = [stampNow(folder)];
  const names = namesIn(folder);
  const files = FILE_NAMES.map((name): WorkspaceFile => {
    const [path, ...ignored] = spellings(names, name).map((spelling) => join(folder, spelling));
    if (!path) return { name, path: join(folder, name), identities: [], notices: [] };
    stamps.push(stampNow(path));
    const file = loadWorkspaceFile(name, path);
    for (const other of ignored) {
      const stats = statOf(other);
      stamps.push(stamp(other, stats));
      if (stats && file.identities.includes(identityOf(stats))) continue;
      if (stats) file.identities.push(identityOf(stats));
      file.notices.push(spellingNotice(other, path));
    }
    return file;
  });
  const states = spellings(names, "BOOTSTRAP.md").length ? STATE_FILES.map((name) => join(folder, name)) : [];
  stamps.push(...states.map(stampNow));
  return {
    folder,
    files,
    skillsFolders: spellings(names, "skills"),
    setupCompleted: states.some((path) => valueAt(parseJson(peekText(path)), ["setupCompletedAt"])),
    stamps,
  };
}
