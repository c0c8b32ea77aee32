import type { Notice } from "../text/notice.js";
import { lineAt } from "../text/outline.js";
import { COMMENT_KEY } from "./variables.js";

const TOKEN = /\/\/.*|\/\*[\s\S]*?\*\/|"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\[\s\S])*'|[\w$]+|[{}:]/g;
const MAX_REPORTED = 20;

/** Pasting a snippet into a config often repeats a key, and JSON5 drops the earlier value without a word. */
export function repeatedKeyNotices(path: string, text: string): Notice[] {
  const notices: Notice[] = [];
  const objects: Set<string>[] = [];
  let last = "";
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === "{") objects.push(new Set());
    else if (token === "}") objects.pop();
    else if (token !== ":") last = token[0] === "/" ? last : token.replace(/^["']|["']$/g, "");
    else if (!objects.at(-1)?.has(last)) objects.at(-1)?.add(last);
    else if (!COMMENT_KEY.test(last) && notices.length < MAX_REPORTED) {
      const message = `${path}:${lineAt(text, index)}: ${last} is set twice in one object, so the first has no effect.`;
      notices.push({ level: "warning", code: "config-key", message, path, fix: "Merge the two." });
    }
  }
  return notices;
}
