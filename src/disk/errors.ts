import { codeOf, messageOf, type Notice } from "../text/notice.js";
import { lineAt } from "../text/outline.js";

const FIXES: Record<string, string> = {
  unreadable: "Mend the link or the file's permissions.",
  "not-a-file": "Put a plain file in its place.",
  "not-markdown": "Point the link at a Markdown file.",
  "not-text": "Save it as UTF-8 text.",
  "skill-empty": "Describe the skill, or delete the file.",
  "too-large": "Shorten it, or move the detail into files beside it.",
};

/** Whether a file's content is unknown because reading it failed, as opposed to the file having been refused. */
export const isUnreadable = (error: unknown): boolean =>
  ["unreadable", "not-text", "not-a-file"].includes(codeOf(error) ?? "unreadable");

/** The notice for a file that could not be used. */
export function errorNotice(path: string, error: unknown): Notice {
  const code = codeOf(error) ?? "unreadable";
  return { level: "error", code, message: messageOf(error), path, fix: FIXES[code] };
}

export function encodingNotices(path: string, text: string): Notice[] {
  const at = text.indexOf("\ufffd");
  if (at < 0) return [];
  const message = `${path} has bytes that are not UTF-8, first on line ${lineAt(text, at)}. The model gets \ufffd in their place.`;
  return [{ level: "warning", code: "bad-encoding", message, path, fix: FIXES["not-text"] }];
}

export const spellingNotice = (path: string, winner: string): Notice => ({
  level: "warning",
  code: "two-spellings",
  message: `${path} is ignored, because ${winner} is in the same folder.`,
  path,
  fix: "Merge the two files.",
});
