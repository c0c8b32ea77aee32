// What each Claude model takes, and the rules of cache marks, which hold on every route to it.
import { cacheAtMarks } from "./cache.js";
import { HOUR, MINUTE } from "./prompt.js";

const LATEST = { opus: 5.6, sonnet: 5.6, haiku: 5.5, fable: 5.2, mythos: 5.2 };

/** The facts of a model, or undefined if it is not a Claude. */
export function claude(id) {
  const name = /claude-.*?(opus|sonnet|haiku|fable|mythos)/.exec(id)?.[1];
  if (!name) return;
  const [, major, minor = 0] = /claude-(?:[a-z]+-)?(\d)(?:[-.](\d)(?!\d))?/.exec(id) ?? [];
  const version = major ? Number(`${major}.${minor}`) : LATEST[name];
  const family = name === "mythos" ? "fable" : name;
  const from = (versions) => version >= (versions[family] ?? Infinity);
  const alwaysThinks = from({ opus: 5.5, sonnet: 5.5, fable: 0 });
  const only = (table) => Object.keys(table).filter((key) => table[key]);
  const hasEffort = version >= 4.6 || from({ opus: 4.5 });
  return {
    family,
    version,
    window: version >= 4.6 ? 1_000_000 : 200_000,
    maxOutput: version >= 4.6 ? 128_000 : family === "opus" && version < 4.5 ? 32_000 : 64_000,
    minimum: minimumOf(family, version),
    systemMessages: from({ opus: 4.8, sonnet: 5.5, haiku: 5.5, fable: 0 }),
    effortMessages: from({ opus: 5, sonnet: 5.5, haiku: 5.5, fable: 5.1 }),
    bindsThinking: from({ opus: 5.5, sonnet: 5.5, haiku: 5.5, fable: 5.1 }),
    hidesThinking: version >= 4.7,
    sampling: version < 4.7,
    prefill: version < 4.6,
    efforts: only({ low: hasEffort, medium: hasEffort, high: hasEffort, xhigh: version >= 4.7, max: version >= 4.6 }),
    thinking: only({
      adaptive: version >= 4.6,
      enabled: version < 4.7,
      disabled: !alwaysThinks,
      between_tools: from({ sonnet: 5.5 }),
    }),
  };
}

function minimumOf(family, version) {
  if (family === "sonnet") return version >= 5.5 ? 512 : 1024;
  if (version >= 5) return 512;
  if (family === "haiku") return version >= 4.5 ? 4096 : 2048;
  return { 4.5: 4096, 4.6: 4096, 4.7: 2048 }[version] ?? 1024;
}

export const isThinking = ({ type }) => type === "thinking" || type === "redacted_thinking";

/** Every mark in prefix order. Blocks carry theirs as `marks`, and the request's own goes on the last that takes one. */
function marksIn(blocks, automatic) {
  const marks = blocks.flatMap((block) => block.marks?.map((mark) => ({ ...mark, block })) ?? []);
  const last = blocks.findLast((block) => block.text && !isThinking(block) && !block.passing);
  return automatic && last ? [...marks, { ...automatic, block: last, automatic: true }] : marks;
}

export function* markRules(blocks, automatic) {
  const marks = marksIn(blocks, automatic);
  if (marks.length > 4) yield `A maximum of 4 blocks with cache_control may be provided. Found ${marks.length}.`;
  for (const [index, { type, ttl = "5m", block, automatic }] of marks.entries()) {
    const path = automatic ? "cache_control" : `${block.path}.cache_control`;
    const before = marks[index - 1];
    if (type !== "ephemeral") yield `${path}.type: Input should be 'ephemeral'`;
    if (ttl !== "5m" && ttl !== "1h") yield `${path}.ttl: Input should be '5m' or '1h'`;
    if (isThinking(block)) yield `${path}: Extra inputs are not permitted`;
    if (!block.text) yield `${block.path}: cache_control cannot be set for empty text blocks`;
    if (block.passing) yield `${path}: cache_control is not permitted on a system message with clear_at`;
    if (block.deferred) yield `${path}: tools with defer_loading cannot use prompt caching`;
    if (ttl === "1h" && before && before.ttl !== "1h") {
      yield `${path}.ttl: a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block. Note that blocks are processed in the following order: \`tools\`, \`system\`, \`messages\`.`;
    }
    if (automatic && before?.block === block && (before.ttl ?? "5m") !== ttl) {
      yield `${path}.ttl: the last block already has a cache_control with another ttl`;
    }
  }
}

const LOOKBACK = 20;

/** The blocks at which a mark can find an earlier write. A run of calls, or of results, is one position. */
function lookback(blocks, marked) {
  const found = [];
  let positions = 0;
  for (let index = blocks.indexOf(marked); index >= 0; index--) {
    const { type, text } = blocks[index];
    if (!text) continue;
    const inRun = (type === "tool_use" || type === "tool_result") && found.at(-1)?.type === type;
    if (!inRun && ++positions > LOOKBACK) break;
    found.push(blocks[index]);
  }
  return found;
}

export function claudeCache(store, blocks, automatic, model) {
  const marks = marksIn(blocks, automatic);
  const { spans, ...usage } = cacheAtMarks(store, blocks, {
    reads: marks.flatMap(({ block }) => lookback(blocks, block)),
    writes: marks.map(({ block, ttl }) => ({ block, lifetime: ttl === "1h" ? HOUR : 5 * MINUTE })),
    minimum: claude(model)?.minimum ?? 1024,
  });
  return { ...usage, writtenForAnHour: spans[HOUR] ?? 0 };
}
