import type { Json, Wire } from "./wire.js";
import { contentMessages, countAt, listOf, splitSystem } from "./wire.js";

const usageIn =
  (input: string, output: string): Wire["usage"] =>
  (reply) => ({
    input: countAt(reply, `usage.${input}`),
    cacheRead: countAt(reply, `usage.${input}_details.cached_tokens`),
    cacheWrite: countAt(reply, `usage.${input}_details.cache_write_tokens`),
    output: countAt(reply, `usage.${output}`),
  });

/** OpenAI Chat Completions, and the many servers that copy it. */
export const chatWire: Wire = {
  ...contentMessages("text"),
  read: ({ tools, messages }) => ({ tools: listOf(tools), ...splitSystem(listOf(messages)) }),
  write: (body, { system, messages }) => ({ ...body, messages: [...system, ...messages] }),
  usage: usageIn("prompt_tokens", "completion_tokens"),
  tool: (spec) => ({ type: "function", function: spec }),
  partsOf: (message) => [...listOf(message.content), ...listOf((message as Json).tool_calls)],
};

/** OpenAI Responses. Reasoning, tool calls and their results are items with no role. */
export const responsesWire: Wire = {
  ...contentMessages("input_text"),
  read({ tools, instructions, input }) {
    const { system, messages } = splitSystem(
      listOf(typeof input === "string" ? { role: "user", content: input } : input),
    );
    const own = instructions ? [{ role: "system", content: instructions }] : [];
    return { tools: listOf(tools), system: [...own, ...system], messages };
  },
  write(body, { system, messages }) {
    if (!body.instructions) return { ...body, input: [...system, ...messages] };
    return { ...body, instructions: system[0]?.content, input: [...system.slice(1), ...messages] };
  },
  usage: usageIn("input_tokens", "output_tokens"),
  tool: (spec) => ({ type: "function", ...spec, strict: false }),
  speakerOf: (item) => item.role ?? (String((item as Json).type).endsWith("_output") ? "tool" : "assistant"),
  partsOf: (item) => (item.role ? listOf(item.content) : [item as Json]),
};
