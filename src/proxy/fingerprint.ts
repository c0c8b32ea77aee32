import MurmurHash3 from "imurmurhash";

/** A quick hash of a message or a tool, and about how much text it holds. */
export interface Fingerprint {
  hash: number;
  chars: number;
}

/** These move from one request to the next, or say only that a part is text. */
const isNoise = (key: string, value: unknown): boolean =>
  key === "cache_control" ||
  key === "prompt_cache_breakpoint" ||
  (key === "type" && (value === "text" || value === "input_text"));

/** Images and encrypted reasoning are not billed by the length of their encoding. */
const ENCODED = new Set(["data", "url", "image_url", "file_data", "encrypted_content", "signature"]);
const ENCODED_CHARS = 4000;

const known = new WeakMap<object, Fingerprint>();

/** It goes by the values alone, so a text has the same fingerprint whether it is given bare or as a part. */
export function fingerprintOf(root: object): Fingerprint {
  const found = known.get(root);
  if (found) return found;
  const state = new MurmurHash3();
  let chars = 0;
  function visit(key: string, value: unknown): void {
    if (value === null || value === undefined || isNoise(key, value)) return;
    if (typeof value === "object") for (const name in value) visit(name, value[name as keyof object]);
    else {
      const text = String(value);
      state.hash(text);
      chars += ENCODED.has(key) ? Math.min(text.length, ENCODED_CHARS) : text.length;
    }
  }
  visit("", root);
  const fingerprint = { hash: state.result(), chars };
  known.set(root, fingerprint);
  return fingerprint;
}

export const quickHash = (text: string): string => new MurmurHash3(text).result().toString(36);

/** A hash for each start of a list. Each holds its place, so no two of one list are equal. */
export function chainOf(hashes: readonly (string | number)[], seed = ""): string[] {
  const state = new MurmurHash3(seed);
  return hashes.map((hash, index) => `${index}.${state.hash(`${hash} `).result().toString(36)}`);
}

/** For what must not be guessed or reversed. */
export async function digest(text: string): Promise<string> {
  const bytes = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)), 0, 20);
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
