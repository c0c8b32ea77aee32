import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { marksIn } from "../wire/marks.js";
import type { Json } from "../wire/wire.js";

/** A quick hash of a message or a tool, about how much text it holds, and whether it may hold a cache mark. */
export interface Fingerprint {
  hash: number;
  chars: number;
  marked: boolean;
}

/** Images and encrypted reasoning are not billed by the length of their encoding. */
const ENCODED = new Set(["data", "url", "image_url", "file_data", "encrypted_content", "signature"]);
const ENCODED_CHARS = 4000;

const known = new WeakMap<object, Fingerprint>();

const [FNV_BASIS, FNV_PRIME] = [0x811c9dc5 | 0, 16_777_619];

/** FNV-1a. Every request is hashed whole, and the libraries that run without Node take four times as long. */
export function quickHash(text: string, seed = FNV_BASIS): number {
  let hash = seed;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), FNV_PRIME);
  return hash;
}

function visit(found: Fingerprint, key: string, value: unknown): void {
  // Marks move from one request to the next.
  if (key === "cache_control" || key === "prompt_cache_breakpoint") found.marked = true;
  else if (Array.isArray(value)) for (const item of value) visit(found, "", item);
  else if (typeof value === "object") for (const name in value) visit(found, name, value[name as keyof object]);
  else if (value !== undefined && !(key === "type" && (value === "text" || value === "input_text"))) {
    const text = String(value);
    found.hash = quickHash(text, found.hash);
    found.chars += ENCODED.has(key) ? Math.min(text.length, ENCODED_CHARS) : text.length;
  }
}

/** It goes by the values alone, so a text has the same fingerprint whether it is given bare or as a part. */
export function fingerprintOf(value: object): Fingerprint {
  let found = known.get(value);
  if (found) return found;
  found = { hash: FNV_BASIS, chars: 0, marked: false };
  visit(found, "", value);
  known.set(value, found);
  return found;
}

/** The marks in a message or a tool. Most have none, and are not searched. */
export const marksOf = (value: object): Json[] => (fingerprintOf(value).marked ? marksIn(value) : []);

export const charsOf = (values: readonly object[]): number =>
  values.reduce((sum: number, value) => sum + fingerprintOf(value).chars, 0);

/** A hash for each start of a list. */
export function chainOf(values: readonly object[], seed = 0): number[] {
  let hash = seed;
  return values.map((value) => {
    hash = Math.imul(hash, FNV_PRIME) ^ fingerprintOf(value).hash;
    return hash;
  });
}

/** For what must not be guessed or reversed. The platform's own is asynchronous, which costs more than the hashing. */
export const digest = (text: string): string => bytesToHex(sha256(utf8ToBytes(text))).slice(0, 40);
