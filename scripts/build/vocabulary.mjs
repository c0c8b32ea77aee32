// Writes the table that src/tokens/vocabulary.ts searches. That file describes the format.
import { createJiti } from "jiti";

const jiti = createJiti(import.meta.url, { fsCache: false });
const { BUCKETS, bucketOf } = await jiti.import("../../src/tokens/vocabulary.ts");

/** Each token is a Buffer, and its rank is its index. */
export function packVocabulary(tokens) {
  const buckets = Array.from({ length: BUCKETS + 1 }, () => []);
  for (const [rank, token] of tokens.entries()) buckets[bucketOf(token)].push([rank, token]);
  let at = buckets.length * 4;
  const table = Buffer.alloc(tokens.reduce((size, token) => size + 4 + token.length, at));
  for (const [index, bucket] of buckets.entries()) {
    table.writeUInt32BE(at, index * 4);
    for (const [rank, token] of bucket) {
      table.writeUInt32BE((rank << 8) | token.length, at);
      table.set(token, at + 4);
      at += 4 + token.length;
    }
  }
  return table;
}
