// A tokenizer's vocabulary as a hash table that is searched where it lies, so that loading it builds nothing.
// The table starts with the offset of each bucket. A record in a bucket is a 32-bit rank and length, then the token.

const BUCKETS = 0x10000;

/** FNV-1a. */
function bucketOf(token: Uint8Array): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < token.length; index++) hash = Math.imul(hash ^ (token[index] ?? 0), 0x01000193);
  return (hash >>> 0) % BUCKETS;
}

/** The build calls this. A token's rank is its index. */
export function packVocabulary(tokens: readonly Uint8Array[]): Uint8Array {
  const buckets = Array.from({ length: BUCKETS + 1 }, (): [number, Uint8Array][] => []);
  for (const [rank, token] of tokens.entries()) buckets[bucketOf(token)]?.push([rank, token]);
  let at = buckets.length * 4;
  const table = new Uint8Array(tokens.reduce((size, token) => size + 4 + token.length, at));
  const view = new DataView(table.buffer);
  for (const [index, bucket] of buckets.entries()) {
    view.setUint32(index * 4, at);
    for (const [rank, token] of bucket) {
      view.setUint32(at, (rank << 8) | token.length);
      table.set(token, at + 4);
      at += 4 + token.length;
    }
  }
  return table;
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
