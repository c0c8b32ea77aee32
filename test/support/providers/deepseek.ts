// DeepSeek and Moonshot's Kimi, which both want their reasoning back.
import { cacheByPrefix } from "./cache.js";
import { callRules, chat } from "./chat.js";
import { HOUR, MINUTE } from "./prompt.js";

/** The index of the first assistant message that lacks its reasoning while the model thinks, or -1. */
function withoutReasoning({ body }, thinksUnasked) {
  const thinks = body.thinking ? body.thinking.type !== "disabled" : thinksUnasked;
  const lacks = ({ role, reasoning_content }) => role === "assistant" && typeof reasoning_content !== "string";
  return thinks ? body.messages.findIndex(lacks) : -1;
}

const hasDeveloper = ({ body }) => body.messages.some(({ role }) => role === "developer");

export const deepseek = {
  ...chat,
  *rules(call) {
    if (hasDeveloper(call)) yield "Failed to deserialize the JSON body: unknown variant `developer`";
    if (call.body.max_tokens > 393_216) yield "Invalid max_tokens value, the valid range of max_tokens is [1, 393216]";
    yield* callRules(call);
    if (withoutReasoning(call, call.model !== "deepseek-chat") >= 0) {
      yield "The `reasoning_content` in the thinking mode must be passed back to the API.";
    }
  },
  usage: (call, blocks) => cacheByPrefix(call.store(), blocks, { step: 64, lifetime: 3 * HOUR }),
  counts: (usage) => ({
    ...chat.counts(usage),
    prompt_cache_hit_tokens: usage.cached,
    prompt_cache_miss_tokens: usage.input - usage.cached,
  }),
  alwaysCounts: true,
};

export const moonshot = {
  ...chat,
  *rules(call) {
    if (hasDeveloper(call)) yield "Invalid request: unsupported role developer";
    yield* callRules(call);
    const index = withoutReasoning(call, !/^moonshot-|^kimi-k2-(?!thinking)/.test(call.model));
    if (index >= 0) {
      yield `thinking is enabled but reasoning_content is missing in assistant tool call message at index ${index}`;
    }
  },
  usage: (call, blocks) => cacheByPrefix(call.store(), blocks, { step: 256, lifetime: 5 * MINUTE }),
  counts: ({ cached }) => ({ cached_tokens: cached }),
};
