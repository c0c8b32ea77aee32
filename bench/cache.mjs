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

/** Where an Anthropic body has cache marks, as counts of the blocks up to and including each. */
function marksOf(body, blocks) {
  const parts = (content) => (typeof content === "string" ? [{}] : (content ?? []));
  const all = [...(body.tools ?? []), ...parts(body.system), ...body.messages.flatMap(({ content }) => parts(content))];
  return [
    ...all.flatMap((part, index) => (part.cache_control ? index + 1 : [])),
    ...(body.cache_control ? [blocks.length] : []),
  ];
}

/** Each takes a request's body and the earlier ones, and gives the tokens that come from the cache. */
const CACHES = {
  // A mark finds any prefix that an earlier request marked, up to 20 blocks back. Nothing expires.
  "anthropic-messages"({ blocks, body }, earlier) {
    const marks = marksOf(body, blocks);
    const hits = earlier.flatMap((old) => {
      const shared = sharedBlocks(blocks, old.blocks);
      return marksOf(old.body, old.blocks).filter(
        (end) => end <= shared && marks.some((mark) => mark >= end && mark - end <= LOOKBACK),
      );
    });
    return sizeOf(blocks.slice(0, Math.max(0, ...hits)));
  },
  // A local server with one slot reuses whatever begins the request before.
  "openai-completions"({ blocks }, earlier) {
    const before = earlier.at(-1)?.blocks ?? [];
    const whole = sharedBlocks(blocks, before);
    const [now, then] = [blocks, before].map((list) => [...(list[whole]?.text ?? "")]);
    return sizeOf(blocks.slice(0, whole)) + tokensIn(now.slice(0, sharedLength(now, then, Object.is)).join(""));
  },
};

export function score(api, bodies) {
  const requests = bodies.map((body) => ({ body, blocks: wireBlocks(body) }));
  return requests.map((request, index) => {
    const cached = CACHES[api](request, requests.slice(0, index));
    return { cached, processed: sizeOf(request.blocks) - cached };
  });
}
