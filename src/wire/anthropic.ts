import type { Wire } from "./wire.js";
import { contentMessages, countAt, listOf } from "./wire.js";

/** Anthropic Messages. */
export const anthropicWire: Wire = {
  ...contentMessages("text", ({ type }) => type === "thinking" || type === "redacted_thinking"),
  read: ({ tools, system, messages }) => ({
    tools: listOf(tools),
    system: system ? [{ role: "system", content: system }] : [],
    messages: listOf(messages),
  }),
  write(body, { system, messages }) {
    const blocks = system.flatMap(({ content }) => listOf(content)).map((part) => ({ type: "text", ...part }));
    return { ...body, system: system.length > 1 ? blocks : system[0]?.content, messages };
  },
  usage(reply) {
    const cacheRead = countAt(reply, "usage.cache_read_input_tokens");
    const cacheWrite = countAt(reply, "usage.cache_creation_input_tokens");
    const input = countAt(reply, "usage.input_tokens") + cacheRead + cacheWrite;
    return { input, cacheRead, cacheWrite, output: countAt(reply, "usage.output_tokens") };
  },
  tool: ({ name, description, parameters }) => ({ name, description, input_schema: parameters }),
  speakerOf: ({ role = "", content }) => (listOf(content).some(({ type }) => type === "tool_result") ? "tool" : role),
};
