// OpenAI's Responses API.
import { cacheByPrefix } from "./cache.js";
import { effortRule, ended, gpt, gptCache, gptRules, lengthRule, openaiError, unknown, unsupported } from "./gpt.js";
import { blockOf, partsOf, repeated } from "./prompt.js";

const itemsOf = ({ input }) => (typeof input === "string" ? [{ role: "user", content: input }] : input);

function blocksOf({ body }) {
  const block = (role, path, part) =>
    blockOf(role, part, {
      path,
      part,
      breakpoint: part.prompt_cache_breakpoint,
      takesBreakpoint: /^input_(text|image|file)$/.test(part.type),
    });
  const fromItem = (item, index) => {
    const field = item.role && item.content ? "content" : item.output !== undefined && "output";
    if (!field) return [block(item.type, `input[${index}]`, item)];
    const role = item.role ?? item.call_id;
    const parts = partsOf(item[field]).map((part, at) => block(role, `input[${index}].${field}[${at}]`, part));
    // A breakpoint belongs on a part, not on the item.
    return item.prompt_cache_breakpoint ? [block(role, `input[${index}]`, item), ...parts] : parts;
  };
  return [
    ...(body.tools ?? []).map((tool, index) => block("tools", `tools[${index}]`, tool)),
    ...(body.instructions ? [{ role: "instructions", text: body.instructions }] : []),
    ...itemsOf(body).flatMap((item, index) => ended(fromItem(item, index))),
  ];
}

function* callRules({ body }, items) {
  const idsOf = (pattern) => items.flatMap(({ type, call_id }) => (call_id && pattern.test(type) ? call_id : []));
  const [calls, outputs] = [idsOf(/^(function|custom_tool)_call$/), idsOf(/^(function|custom_tool)_call_output$/)];
  for (const [index, { call_id }] of items.entries()) yield* lengthRule(`input[${index}].call_id`, call_id, 64);
  const again = repeated(items.flatMap(({ id }) => id ?? [])) ?? repeated(calls) ?? repeated(outputs);
  if (again) yield `Duplicate item found with id ${again}. Remove duplicate items from your input and try again.`;
  const open = calls.find((id) => !outputs.includes(id));
  if (open) yield { message: `No tool output found for function call ${open}.`, param: "input" };
  const keptByServer = body.previous_response_id || items.some(({ type }) => type === "item_reference");
  const stray = !keptByServer && outputs.find((id) => !calls.includes(id));
  if (stray) yield { message: `No tool call found for function call output with call_id ${stray}.`, param: "input" };
}

function* itemRules({ body, issued }, items, facts) {
  for (const [index, { type, id, encrypted_content, reasoning }] of items.entries()) {
    if (body.store === false && (type === "item_reference" || (type === "reasoning" && !encrypted_content))) {
      const message = `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false.`;
      yield { status: 404, message, param: "input" };
    }
    if (type === "reasoning" && encrypted_content && !issued("gpt", encrypted_content)) {
      const message = `The encrypted content for item ${id} could not be verified.`;
      yield { message, code: "invalid_encrypted_content" };
    }
    if (type === "additional_tools" && facts.version < 5.6) yield unsupported(type);
    if (type !== "configuration_update") continue;
    if (facts.version < 6) yield unsupported(type);
    if (items[index - 1]?.type === type) yield `input[${index}]: configuration_update items must not be adjacent.`;
    yield* effortRule(facts, `input[${index}].reasoning.effort`, reasoning?.effort);
  }
}

export const responses = {
  blocks: blocksOf,
  *rules(call, blocks) {
    const { body } = call;
    const [items, facts] = [itemsOf(body), gpt(call.model)];
    yield* callRules(call, items);
    if (!facts) return;
    if (body.max_output_tokens < 16) {
      const message = `Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got ${body.max_output_tokens} instead.`;
      yield { message, param: "max_output_tokens", code: "integer_below_min_value" };
    }
    const marked = blocks.find(({ part }) => part?.cache_control);
    if (marked) yield unknown(`${marked.path}.cache_control`);
    yield* itemRules(call, items, facts);
    yield* gptRules(call, blocks, {
      effort: ["reasoning.effort", body.reasoning?.effort],
      limit: ["max_output_tokens", body.max_output_tokens],
      lifetimes: ["30m", "12h"],
    });
  },
  error: openaiError,
  usage: (call, blocks) =>
    gpt(call.model) ? gptCache(call, blocks, call.body.reasoning?.effort) : cacheByPrefix(call.store(), blocks),
  reply({ body, sign }, _, { reasoning }) {
    if (body.prompt_cache_options?.prewarm) return { text: "", reasoning: "", calls: [], warm: true };
    return reasoning ? { signature: sign("gpt"), reasoning: body.reasoning?.summary ? reasoning : "" } : {};
  },
};
