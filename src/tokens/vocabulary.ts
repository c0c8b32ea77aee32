// A tokenizer's vocabulary as a hash table that is searched in place, so that loading it builds nothing.
// The table starts with the offset of each bucket. A record in a bucket is a 32-bit rank and length, then the token.

export const BUCKETS = 0x10000;

/** FNV-1a. */
export function bucketOf(token: Uint8Array): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < token.length; index++) hash = Math.imul(hash ^ (token[index] ?? 0), 0x01000193);
  return (hash >>> 0) % BUCKETS;
}

/** Gives the rank of a run of bytes, or undefined where it is no token. */
export function rankFinder(table: Uint8Array): (token: Uint8Array) => number | undefined {
  const view = new DataView(table.buffer, table.byteOffset);
  return (token) => {
    const slot = bucketOf(token) * 4;
    for (let at = view.getUint32(slot), end = view.getUint32(slot + 4); at < end; ) {
      const header = view.getUint32(at);
      const length = header & 0xff;
      at += 4;
      let same = 0;
      while (same < length && table[at + same] === token[same]) same++;
      if (same === length && length === token.length) return header >>> 8;
      at += length;
    }
    return undefined;
  };
}
