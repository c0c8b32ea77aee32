// What a prompt cache would do with a series of request bodies, in o200k tokens.
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { wireBlocks } from "./support.mjs";

const LOOKBACK = 20;

const tokensIn = (text) => countTokens(text, { disallowedSpecial: new Set() });
export const sizeOf = (blocks) => blocks.reduce((sum, { text }) => sum + tokensIn(text), 0);

const sharedLength = (a, b, same) => {
  const differs = a.findIndex((item, index) => index >= b.length || !same(item, b[index]));
  return differs < 0 ? a.length : differs;
};
const sharedBlocks = (a, b) => sharedLength(a, b, (one, other) => one.role === other.role && one.text === other.text);

/** An Anthropic body's cache marks. `end` counts the blocks up to and including each. */
function marksOf(body, blocks) {
  const parts = (content) => (typeof content === "string" ? [{}] : (content ?? []));
  const all = [...(body.tools ?? []), ...parts(body.system), ...body.messages.flatMap(({ content }) => parts(content))];
  return [...all.map((part, index) => [part, index + 1]), [body, blocks.length]].flatMap(
    ([{ cache_control: mark }, end]) => (mark ? { end, minutes: mark.ttl === "1h" ? 60 : 5 } : []),
  );
}

/**
 * Anthropic's cache, as a function from a request and its minute to its bill in plain input tokens. A mark finds any
 * live prefix that an earlier request marked, up to 20 blocks back, and a hit renews what it found.
 */
export function anthropicCache() {
  const stored = [];
  return (body, now = 0) => {
    const blocks = wireBlocks(body);
    const marks = marksOf(body, blocks);
    const live = stored.filter(({ prefix, until }) => now < until && sharedBlocks(blocks, prefix) === prefix.length);
    const found = live.filter(({ prefix: { length } }) =>
      marks.some(({ end }) => end >= length && end - length <= LOOKBACK),
    );
    const hit = Math.max(0, ...found.map(({ prefix }) => prefix.length));
    for (const one of found) one.until = now + one.minutes;
    for (const { end, minutes } of marks.filter(({ end }) => end > hit))
      stored.push({ prefix: blocks.slice(0, end), minutes, until: now + minutes });
    const upTo = (least) => Math.max(hit, ...marks.flatMap(({ end, minutes }) => (minutes >= least ? end : [])));
    const [cached, long, short, all] = [hit, upTo(60), upTo(5), blocks.length].map((end) =>
      sizeOf(blocks.slice(0, end)),
    );
    return { cached, billed: 0.1 * cached + 2 * (long - cached) + 1.25 * (short - long) + (all - short) };
  };
}

/** A local server with one slot reuses whatever begins the request before. */
function localCache() {
  let before = [];
  return (body) => {
    const blocks = wireBlocks(body);
    const whole = sharedBlocks(blocks, before);
    const [now, then] = [blocks, before].map((list) => [...(list[whole]?.text ?? "")]);
    before = blocks;
    return {
      cached: sizeOf(blocks.slice(0, whole)) + tokensIn(now.slice(0, sharedLength(now, then, Object.is)).join("")),
    };
  };
}

/** Each request's cached and processed tokens, where nothing expires. */
export function score(api, bodies) {
  const cache = api === "anthropic-messages" ? anthropicCache() : localCache();
  return bodies.map((body) => {
    const { cached } = cache(body);
    return { cached, processed: sizeOf(wireBlocks(body)) - cached };
  });
}
