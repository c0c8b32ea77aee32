// Local servers: llama.cpp and its like, and Ollama on both of its routes.
import { cacheByPrefix } from "./cache.js";
import { callsIn, chat, resultRules } from "./chat.js";
import { MINUTE } from "./prompt.js";

const isQwen35 = ({ model }) => /qwen-?3\.5/i.test(model);

/** Most chat templates put the tools after the system text. */
function blocksOf(call) {
  const blocks = chat.blocks(call);
  if (isQwen35(call)) return blocks;
  const tools = blocks.splice(0, call.body.tools?.length ?? 0);
  return blocks.toSpliced(blocks[0]?.role === "system" ? blocks.findIndex(({ ends }) => ends) + 1 : 0, 0, ...tools);
}

export const local = {
  ...chat,
  blocks: blocksOf,
  *rules(call) {
    for (const [index, { role }] of isQwen35(call) ? call.body.messages.entries() : []) {
      if (role === "developer") yield { status: 500, message: "Jinja Exception: Unexpected message role." };
      if (role === "system" && index) {
        yield { status: 500, message: "Jinja Exception: System message must be at the beginning." };
      }
    }
    yield* resultRules(call);
  },
  error: ({ message, status }) => ({
    error: { code: status, message, type: status === 500 ? "server_error" : "invalid_request_error" },
  }),
  usage: (call, blocks) => cacheByPrefix(call.store(), blocks),
};

/** Ollama cuts a prompt to its window without a word, which loses the cache. A new window reloads the model. */
function ollamaUsage(call, blocks, window = 4096) {
  const lifetime = call.body.keep_alive === undefined ? 5 * MINUTE : Infinity;
  const usage = cacheByPrefix(call.store(window), blocks, { lifetime });
  return usage.input > window && !call.model.endsWith("cloud") ? { input: window, cached: 0, written: 0 } : usage;
}

export const ollamaChat = {
  ...chat,
  blocks: blocksOf,
  rules: resultRules,
  usage: (call, blocks) => ollamaUsage(call, blocks),
  reasoningField: "reasoning",
};

export const ollama = {
  blocks: blocksOf,
  *rules({ body: { messages } }) {
    if (messages.some(({ content }) => typeof (content ?? "") !== "string")) {
      yield "json: cannot unmarshal array into Go struct field ChatRequest.messages.content of type string";
    }
    if (callsIn(messages).some((call) => typeof call.function.arguments === "string")) {
      yield "json: cannot unmarshal string into Go struct field ChatRequest.messages.tool_calls.function.arguments";
    }
  },
  error: ({ message }) => ({ error: message }),
  usage: (call, blocks) => ollamaUsage(call, blocks, call.body.options?.num_ctx),
};
