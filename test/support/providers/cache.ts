// The two kinds of prompt cache. Each keeps its entries in `store`, a Map, and gives the counts for one request.
import { prefixesAt, tokensOf } from "./prompt.js";

/**
 * A cache that is written only at `writes`, each { block, lifetime }, and read only at the blocks in `reads`. A read
 * renews an entry for the lifetime that it was written with. `spans` tells what was written for how long.
 */
export function cacheAtMarks(store, blocks, { reads, writes, minimum }) {
  const now = Date.now();
  const prefixes = prefixesAt(blocks, [...reads, ...writes.map(({ block }) => block)]);
  const live = ({ key }) => store.get(key)?.until > now;
  const keep = ({ key }, lifetime) => store.set(key, { lifetime, until: now + lifetime });
  const [hit] = reads
    .map((block) => prefixes.get(block))
    .filter(live)
    .sort((a, b) => b.tokens - a.tokens);
  if (hit) keep(hit, store.get(hit.key).lifetime);

  const cached = hit?.tokens ?? 0;
  const spans = {};
  let end = cached;
  for (const { block, lifetime } of writes) {
    const prefix = prefixes.get(block);
    if (prefix.tokens < minimum) continue;
    keep(prefix, live(prefix) ? store.get(prefix.key).lifetime : lifetime);
    spans[lifetime] = (spans[lifetime] ?? 0) + Math.max(0, prefix.tokens - end);
    end = Math.max(end, prefix.tokens);
  }
  return { input: tokensOf(blocks), cached, written: end - cached, spans };
}

/** How many characters two prompts share at their start. */
function shared(a, b) {
  let characters = 0;
  for (const [index, { role, text }] of a.entries()) {
    const other = b[index];
    if (other?.role !== role) break;
    if (other.text !== text) {
      let same = 0;
      while (text[same] === other.text[same]) same++;
      return characters + same;
    }
    characters += text.length;
  }
  return characters;
}

const PROMPTS_KEPT = 64;

/** A cache that matches any prefix of a recent prompt, in whole steps, and charges nothing for writes. */
export function cacheByPrefix(store, blocks, { minimum = 0, step = 1, lifetime = Infinity } = {}) {
  const now = Date.now();
  let longest = 0;
  for (const [earlier, until] of store) {
    const characters = until > now ? shared(earlier, blocks) : 0;
    longest = Math.max(longest, characters);
    const extended = characters === earlier.reduce((sum, { text }) => sum + text.length, 0);
    if (until <= now || extended) store.delete(earlier);
  }
  store.set(blocks, now + lifetime);
  if (store.size > PROMPTS_KEPT) store.delete(store.keys().next().value);
  const cached = Math.floor(longest / 4 / step) * step;
  return { input: tokensOf(blocks), cached: cached < minimum ? 0 : cached, written: 0 };
}
