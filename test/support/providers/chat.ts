// Chat Completions: what all its vendors share, and OpenAI's own.
import { ended, gpt, gptCache, gptRules, lengthRule, openaiError } from "./gpt.js";
import { blockOf, partsOf, repeated, unmarked } from "./prompt.js";

export const callsIn = (messages) => messages.flatMap(({ tool_calls }) => tool_calls ?? []);

function blocksOf({ body }) {
  const block = (role, path, part, more?) =>
    blockOf(role, part, {
      path,
      part,
      marks: [part.cache_control ?? part.function?.cache_control ?? []].flat(),
      breakpoint: part.prompt_cache_breakpoint,
      ...more,
    });
  const fromMessage = (message, index) => {
    const { role, content, tool_calls, cache_control } = message;
    const at = `messages[${index}]`;
    const reasoning = message.reasoning_content || message.reasoning || message.thinking;
    const type = role === "tool" ? "tool_result" : "text";
    const blocks = [
      ...(reasoning ? [{ role: "reasoning", text: String(reasoning), type: "thinking", path: at, marks: [] }] : []),
      ...partsOf(tool_calls?.length ? content || [] : content).map((part, n) =>
        block(role, `${at}.content[${n}]`, part, { type, takesBreakpoint: true }),
      ),
      ...(tool_calls ?? []).map((part, n) => block(role, `${at}.tool_calls[${n}]`, part, { type: "tool_use" })),
    ];
    // Gateways put a message's own mark on its last block.
    if (cache_control) blocks.at(-1)?.marks.push(cache_control);
    return ended(blocks);
  };
  const fromTool = (tool, index) =>
    block("tools", `tools[${index}]`, tool, { text: JSON.stringify(unmarked(tool.function ?? tool)) });
  return [...(body.tools ?? []).map(fromTool), ...body.messages.flatMap(fromMessage)];
}

/** Each call has its result, in the messages that come straight after it. */
export function* resultRules({ body: { messages } }) {
  let open = [];
  for (const { role, tool_calls, tool_call_id } of [...messages, {}]) {
    if (role === "tool") {
      if (!open.includes(tool_call_id)) {
        yield "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.";
      }
      open.splice(open.indexOf(tool_call_id), 1);
    } else if (open.length) {
      yield `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: ${open.join(", ")}`;
    } else open = (tool_calls ?? []).map(({ id }) => id);
  }
}

export function* callRules(call) {
  const again = repeated(callsIn(call.body.messages).map(({ id }) => id));
  if (again) yield `Duplicate value for 'tool_call_id' of ${again}.`;
  yield* resultRules(call);
}

export function* idLengthRules({ body }) {
  for (const [index, { tool_calls }] of body.messages.entries()) {
    for (const [n, { id }] of (tool_calls ?? []).entries()) {
      yield* lengthRule(`messages[${index}].tool_calls[${n}].id`, id, 40);
    }
  }
}

/** A vendor adds its `rules` and `usage`. `counts` gives its cache fields, and `alwaysCounts` streams them unasked. */
export const chat = {
  blocks: blocksOf,
  error: openaiError,
  counts: ({ cached }) => ({ prompt_tokens_details: { cached_tokens: cached } }),
};

export const countsWithWrites = ({ cached, written }) => ({
  prompt_tokens_details: { cached_tokens: cached, cache_write_tokens: written },
});

export const openaiChat = {
  ...chat,
  *rules(call, blocks) {
    const { body, model } = call;
    const facts = gpt(model);
    yield* idLengthRules(call);
    yield* callRules(call);
    if (facts.efforts.length && body.max_tokens !== undefined) {
      const message =
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.";
      yield { message, param: "max_tokens", code: "unsupported_parameter" };
    }
    if (
      facts.version >= 5.6 &&
      body.tools?.some(({ type }) => type === "function") &&
      body.reasoning_effort !== "none"
    ) {
      const message = `Function tools with reasoning_effort are not supported for ${model} in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.`;
      yield { message, param: "reasoning_effort" };
    }
    yield* gptRules(call, blocks, {
      effort: ["reasoning_effort", body.reasoning_effort],
      limit: ["max_tokens", body.max_completion_tokens ?? body.max_tokens],
      lifetimes: ["30m"],
    });
  },
  usage: (call, blocks) => gptCache(call, blocks, call.body.reasoning_effort),
  counts: countsWithWrites,
};
