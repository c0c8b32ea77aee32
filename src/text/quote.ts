import { closeFence } from "./outline.js";

const OWN_TAG =
  /<(?=\s{0,8}\/?\s{0,8}(?:workspace_file|available_skills|context_update|turn_context)|!--[^\n>]{0,80}CACHE_BOUNDARY)/gi;
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters to disarm
const CONTROL = /[\u0000-\u001f\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;
const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

/** Disarms the tags that give a prompt its structure, and changes nothing else. No line is added or removed. */
export const escapeReservedTags = (text: string): string => text.replace(OWN_TAG, "&lt;").toWellFormed();

/** For text that stands in a section with no tag around it, where a heading would start a new section. */
export const escapeProse = (text: string): string =>
  closeFence(escapeReservedTags(text)).replace(/^( {0,3})(?=#{1,6}\s|[-=]+\s*$)/gm, "$1\\");

const unicodeEscape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** A name or path as one quoted line. */
export const literal = (value: string): string =>
  JSON.stringify(value).replace(CONTROL, unicodeEscape).replace(/[<>]/g, unicodeEscape);

/** A value bare where it is plainly one word, and quoted otherwise. */
export const word = (value: string): string => (/^[\w@+~./:-]+$/.test(value) ? value : literal(value));

export const escapeXml = (value: string): string =>
  value
    .replace(/[&<>]/g, (char) => ENTITIES[char] ?? char)
    .replace(CONTROL, (char) => `&#${char.charCodeAt(0)};`)
    .toWellFormed();

export const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();

/** Keeps users' text from steering a terminal. */
export const printable = (text: string): string =>
  text.replace(CONTROL, (char) => (char === "\n" || char === "\t" ? char : unicodeEscape(char)));
