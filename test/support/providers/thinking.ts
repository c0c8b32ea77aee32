// Claude's signed thinking. A signature records its text, and on some models all that came before it.
import { claude, isThinking } from "./claude.js";
import { prefixesAt, unmarked } from "./prompt.js";

const sortKeys = (_, value) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => a.localeCompare(b)))
    : value;

/**
 * The key of what precedes each thinking block, and the reply. Marks, the order of tools and keys, deferred tools, the
 * space around a text, and other thinking do not count.
 */
function prefixKeys(blocks) {
  const compared = (block) => {
    if (isThinking(block)) return { role: "", text: "", source: block };
    return { role: block.role, text: block.part.text?.trim() ?? JSON.stringify(unmarked(block.part), sortKeys) };
  };
  const sent = blocks.filter(({ part, deferred }) => part && !deferred);
  const tools = sent.filter(({ role }) => role === "tools").sort((a, b) => a.part.name?.localeCompare(b.part.name));
  const list = [];
  const ends = new Map();
  for (const one of [...tools, ...sent.filter(({ role }) => role !== "tools")].map(compared)) {
    if (one.source) ends.set(one.source, list.at(-1));
    else if (one.text) list.push(one);
  }
  ends.set("reply", list.at(-1));
  const prefixes = prefixesAt(list, ends.values());
  return (block) => prefixes.get(ends.get(block))?.key;
}

/** A model checks only what it can read. The rest it drops without an error. */
const checks = (reader, writer) =>
  writer?.bindsThinking &&
  (reader.family === writer.family ? reader.version >= writer.version : reader.family === "fable");

/** The first block that is out of its conversation, and what a new signature is bound to. */
export function binding(blocks, { model, issued }) {
  const reader = claude(model);
  if (!reader?.bindsThinking) return {};
  const keyBefore = prefixKeys(blocks);
  let previous: string;
  for (const block of blocks.filter(isThinking)) {
    const record = issued("claude", block.part.signature);
    if (!checks(reader, claude(record?.model))) continue;
    // Thinking may be left off the front or the back, but not out of the middle.
    if (record.prefix !== keyBefore(block) || (previous && record.previous !== previous)) {
      return { stray: block, prefix: keyBefore("reply"), previous };
    }
    previous = block.part.signature;
  }
  return { prefix: keyBefore("reply"), previous };
}

export function* thinkingRules(blocks, call) {
  for (const { part, path } of blocks.filter(isThinking)) {
    const field = part.type === "thinking" ? "signature" : "data";
    const record = call.issued("claude", part[field]);
    if (!record) yield `${path}: Invalid \`${field}\` in \`${part.type}\` block`;
    else if (record.text !== undefined && record.text !== part.thinking) {
      yield `${path}: \`thinking\` or \`redacted_thinking\` blocks in the latest assistant message cannot be modified. These blocks must remain as they were in the original response.`;
    }
  }
  if (!blocks.some(isThinking) || call.body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block") return;
  const { stray } = binding(blocks, call);
  if (stray) {
    yield `${stray.path}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation. Remove the block, or set \`thinking.block_binding.prefix_mismatch_behavior\` to "drop_block".`;
  }
}
