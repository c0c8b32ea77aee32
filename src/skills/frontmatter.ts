import { load } from "js-yaml";
import JSON5 from "json5";
import { parseJson } from "../text/json.js";
import { messageOf, ProemError } from "../text/notice.js";
import { oneLine } from "../text/quote.js";
import { valueAt } from "../text/values.js";

const MAX_ALIASES = 100;
const FRONTMATTER = /^\s*---[ \t]*\n(?:([\s\S]*?)\n)??(?:---|\.\.\.)[ \t]*(?:\n|$)/;
/** Frontmatter below a title or a licence comment. One that follows a code fence is only an example. */
const DISPLACED = /^(?:(?!```)[\s\S]){0,2000}?\n---[ \t]*\n((?:name|description):[\s\S]*?)\n---[ \t]*(?:\n|$)/;
/** Frontmatter that lacks one of its rules, or both. It ends at the first blank line. */
const UNFENCED = /^\s*(?:---[ \t]*\n)?((?:name|description):[\s\S]*?)(?:\n(?:---)?[ \t]*\n|$)/;
const KEY_LINE = /^["']?([\w.-]+)["']?[ \t]*[:：](?!\/\/)/;

export interface Frontmatter {
  body: string;
  has(key: string): boolean;
  /** A key's value as data, or undefined where it cannot be parsed. */
  value(key: string): unknown;
  /** A key's value as the prose that its author meant, whether or not that is valid YAML. */
  prose(key: string): string;
}

function parseYaml(text: string): unknown {
  try {
    return load(text, { maxAliases: MAX_ALIASES, json: true });
  } catch (error) {
    if (!/maxAliases/.test(messageOf(error))) return undefined;
    throw new ProemError("too-large", `Its frontmatter has more than the limit of ${MAX_ALIASES} YAML aliases.`);
  }
}

function splitKeys(head: string): Map<string, string> {
  const entries = new Map<string, string>();
  const indent = head.match(/^[ \t]*(?=\S)/m)?.[0] ?? "";
  let key = "";
  // The value's first and last characters are kept apart, since searching it anew for each line takes quadratic time.
  let first = "";
  let last = "";
  for (const whole of head.split("\n")) {
    const line = whole.startsWith(indent) ? whole.slice(indent.length) : whole;
    if (line.startsWith("#")) continue;
    // Inside an unclosed brace, an unindented line is still part of the value.
    const match = first === "{" && (last === "{" || last === ",") ? null : KEY_LINE.exec(line);
    const text = match ? line.slice(match[0].length) : line;
    if (match) key = match[1]?.toLowerCase() ?? "";
    entries.set(key, match ? text : `${entries.get(key) ?? ""}\n${text}`);
    const trimmed = text.trim();
    if (match || !first) first = trimmed.charAt(0);
    last = trimmed.at(-1) ?? last;
  }
  return entries;
}

/** Published skills are often not valid YAML, so each key is taken alone and one bad line costs no other. */
export function parseFrontmatter(text: string): Frontmatter {
  const match = FRONTMATTER.exec(text) ?? UNFENCED.exec(text) ?? DISPLACED.exec(text);
  const head = match?.[1] ?? "";
  const entries = splitKeys(head);
  // Aliases reach across keys, so only the whole document can resolve them.
  const whole = /[:[,-]\s*\*\w/.test(head) ? parseYaml(head) : undefined;
  const value = (key: string): unknown => {
    const raw = entries.get(key);
    if (raw === undefined) return undefined;
    const json = /^\s*\{/.test(raw);
    return (
      valueAt(whole, [key]) ??
      (json ? (parseJson(raw) ?? parseJson(raw, JSON5)) : undefined) ??
      valueAt(parseYaml(`value: ${raw.replace(/^\t+/gm, (tabs) => "  ".repeat(tabs.length))}`), ["value"])
    );
  };
  return {
    body: text.slice(match?.[0].length ?? 0),
    has: (key) => Boolean(entries.get(key)?.trim()),
    value,
    prose(key) {
      const raw = entries.get(key)?.trim() ?? "";
      const parsed = /^["'|>*&]/.test(raw) ? value(key) : undefined;
      if (typeof parsed === "string") return oneLine(parsed);
      return oneLine(raw.replace(/^["']?[|>][-+\d]*["']?(?:\s|$)/, "")).replace(/^(["'])(.*)\1$|^(?:null|~)$/, "$2");
    },
  };
}

/** The first run of prose, past any headings, comments and code. Failing that, the first heading. */
export function firstParagraph(body: string): string {
  const prose = body
    .replace(/<!--[\s\S]*?(?:-->|(?![\s\S]))|^```[\s\S]*?^```/gm, "")
    .replace(/^(?:#{1,6}\s.*|[-=*_]{3,})$/gm, "");
  return oneLine(prose.trim().split(/\n\s*\n/, 1)[0] || (body.match(/^#{1,6}\s+(.*)/m)?.[1] ?? ""));
}
