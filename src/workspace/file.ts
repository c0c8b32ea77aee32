import { basename } from "node:path";
import { encodingNotices, errorNotice, isUnreadable } from "../disk/errors.js";
import { assertMarkdownTarget, readText } from "../disk/read.js";
import { identityOf, statOf } from "../disk/stamps.js";
import type { Notice } from "../text/notice.js";
import { escapeReservedTags } from "../text/quote.js";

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

export const PRIVATE_NAMES = new Set(["USER.md", "MEMORY.md", "BOOTSTRAP.md"]);

export const isPrivateName = (path: string): boolean => PRIVATE_NAMES.has(standardName(path) ?? "");

const MAX_WHOLE_BYTES = 2 * 1024 * 1024;
/** Of a larger file, only the two ends are loaded: this much of them together. */
const ENDS_BYTES = 1024 * 1024;

export interface WorkspaceFile {
  /** The standard spelling, the name that a hook gave it, or its path from the workspace. */
  name: string;
  /** For a file of rules that is not the workspace's own AGENTS.md: its entry in the audience table. */
  role?: "AGENTS.md" | "repository";
  /** It lies below the workspace, in a folder where the session has worked. */
  nested?: true;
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
