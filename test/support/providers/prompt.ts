// A prompt as a provider's cache sees it: a flat list of blocks, each { role, text }.
import { createHash } from "node:crypto";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;

export const tokensIn = (characters) => Math.ceil(characters / 4);

export const partsOf = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));

/** A part without its cache marks, which never count as its content. */
export function unmarked({ cache_control, prompt_cache_breakpoint, ...part }) {
  for (const key of ["content", "output"]) if (Array.isArray(part[key])) part[key] = part[key].map(unmarked);
  return part;
}

export const blockOf = (role, part, more?) => ({ role, text: part.text ?? JSON.stringify(unmarked(part)), ...more });

/** Settings that cost no tokens, but whose change spoils the cache from here on. */
export const setting = (...values) => ({ role: JSON.stringify(values), text: "" });

export const tokensOf = (blocks) => tokensIn(blocks.reduce((sum, { text }) => sum + text.length, 0));

/** The key and size of the prefix that ends with each wanted block, by that block. */
export function prefixesAt(blocks, wanted) {
  const [hash, ends, prefixes] = [createHash("sha1"), new Set(wanted), new Map()];
  let characters = 0;
  for (const block of blocks) {
    if (prefixes.size === ends.size) break;
    hash.update(`\0${block.role}\0${block.text}`);
    characters += block.text.length;
    if (ends.has(block)) prefixes.set(block, { key: hash.copy().digest("base64"), tokens: tokensIn(characters) });
  }
  return prefixes;
}

export const repeated = (values) => {
  const seen = new Set();
  return values.find((value) => seen.size === seen.add(value).size);
};
