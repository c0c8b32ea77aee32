import { argumentsOf, cut, objectOf, sse } from "./parts.js";

function whole({ serial, text, reasoning, signature, calls, finish, usage }) {
  const hour = usage.writtenForAnHour ?? 0;
  return {
    id: `msg_${serial}`,
    type: "message",
    role: "assistant",
    model: "mock",
    content: [
      ...(signature ? [{ type: "thinking", thinking: reasoning, signature }] : []),
      ...(text ? [{ type: "text", text }] : []),
      ...calls.map((call) => ({ type: "tool_use", id: call.id, name: call.name, input: objectOf(call) })),
    ],
    stop_reason: finish ?? (calls.length ? "tool_use" : "end_turn"),
    stop_sequence: null,
    ...(finish === "refusal" && {
      stop_details: { type: "refusal", category: "cyber", explanation: "This request was declined." },
    }),
    usage: {
      input_tokens: usage.input - usage.cached - usage.written,
      cache_read_input_tokens: usage.cached,
      cache_creation_input_tokens: usage.written,
      cache_creation: { ephemeral_5m_input_tokens: usage.written - hour, ephemeral_1h_input_tokens: hour },
      output_tokens: usage.output,
    },
  };
}

function stream(reply) {
  const { content, stop_reason, stop_sequence, stop_details, ...message } = whole(reply);
  const calls = [...reply.calls];
  const deltas = (type, field, text) => cut(text, reply.pieces).map((piece) => ({ type, [field]: piece }));
  const opened = {
    thinking: ({ thinking, signature }) => [
      { type: "thinking", thinking: "" },
      ...deltas("thinking_delta", "thinking", thinking),
      { type: "signature_delta", signature },
    ],
    text: ({ text }) => [{ type: "text", text: "" }, ...deltas("text_delta", "text", text)],
    tool_use: (block) => [
      { ...block, input: {} },
      ...deltas("input_json_delta", "partial_json", argumentsOf(calls.shift())),
    ],
  };
  const events = content.flatMap((block, index) => {
    const [content_block, ...rest] = opened[block.type](block);
    return [
      { type: "content_block_start", index, content_block },
      ...rest.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ];
  });
  return {
    body: [{ type: "message_start", message: { ...message, content: [] } }, ...events].map(sse),
    end: [
      { type: "message_delta", delta: { stop_reason, stop_sequence, stop_details }, usage: message.usage },
      { type: "message_stop" },
    ].map(sse),
  };
}

export const anthropic = { whole, stream, ping: sse({ type: "ping" }) };
