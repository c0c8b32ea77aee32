import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import MurmurHash3 from "imurmurhash";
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

/** A WeakMap would need no emptying, but thousands of short-lived keys in one slow the garbage collector down. */
const known = new Map<object, Fingerprint>();

/** To be called once a request has been dealt with. */
export const forgetFingerprints = (): void => known.clear();

const state = new MurmurHash3();

export const quickHash = (text: string): number => state.reset().hash(text).result();

function visit(found: Fingerprint, key: string, value: unknown): void {
  // Marks move from one request to the next.
  if (key === "cache_control" || key === "prompt_cache_breakpoint") found.marked = true;
  else if (Array.isArray(value)) for (const item of value) visit(found, "", item);
  else if (typeof value === "object") for (const name in value) visit(found, name, value[name as keyof object]);
  else if (value !== undefined && !(key === "type" && (value === "text" || value === "input_text"))) {
    const text = String(value);
    state.hash(text);
    found.chars += ENCODED.has(key) ? Math.min(text.length, ENCODED_CHARS) : text.length;
  }
}

/** It goes by the values alone, so a text has the same fingerprint whether it is given bare or as a part. */
export function fingerprintOf(value: object): Fingerprint {
  let found = known.get(value);
  if (found) return found;
  found = { hash: 0, chars: 0, marked: false };
  state.reset();
  visit(found, "", value);
  found.hash = state.result();
  known.set(value, found);
  return found;
}

/** The marks in a message or a tool. Most have none, and are not searched. */
export const marksOf = (value: object): Json[] => (fingerprintOf(value).marked ? marksIn(value) : []);

export const charsOf = (values: readonly object[]): number =>
  values.reduce((sum: number, value) => sum + fingerprintOf(value).chars, 0);

const FNV_PRIME = 16_777_619;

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
