import { argumentsOf, cut, sse } from "./parts.js";

/** `finish` is why the reply is incomplete, or else the code that it failed with. */
function outcome(finish = "completed") {
  if (finish === "completed") return { status: finish };
  return ["max_output_tokens", "content_filter"].includes(finish)
    ? { status: "incomplete", incomplete_details: { reason: finish } }
    : { status: "failed", error: { code: finish, message: `The response failed: ${finish}.` } };
}

function whole({ serial, text, reasoning, signature, calls, finish, usage }) {
  const summary = reasoning ? [{ type: "summary_text", text: reasoning }] : [];
  const content = [{ type: "output_text", text, annotations: [] }];
  const output = [
    signature && { type: "reasoning", id: `rs_${serial}`, encrypted_content: signature, summary },
    text && { type: "message", id: `msg_${serial}`, role: "assistant", content },
    ...calls.map((call, index) => ({
      id: `fc_${serial}_${index}`,
      call_id: call.id,
      name: call.name,
      status: "completed",
      // Some of Codex's models call their tools from a script.
      ...(call.script
        ? { type: "custom_tool_call", input: call.script }
        : { type: "function_call", namespace: call.namespace, arguments: argumentsOf(call) }),
    })),
  ].filter(Boolean);
  return {
    id: `resp_${serial}`,
    object: "response",
    created_at: 1,
    model: "mock",
    ...outcome(finish),
    output,
    usage: {
      input_tokens: usage.input,
      input_tokens_details: { cached_tokens: usage.cached, cache_write_tokens: usage.written },
      output_tokens: usage.output,
      total_tokens: usage.input + usage.output,
    },
  };
}

function stream(reply) {
  const response = whole(reply);
  const events = response.output.flatMap((item, output_index) => {
    const event = (type, more) => ({ type: `response.${type}`, item_id: item.id, output_index, ...more });
    const deltas = (type, text, more) => cut(text, reply.pieces).map((delta) => event(type, { delta, ...more }));
    const summary = (item.summary ?? []).flatMap((part, summary_index) => [
      event("reasoning_summary_part.added", { summary_index, part: { ...part, text: "" } }),
      ...deltas("reasoning_summary_text.delta", part.text, { summary_index }),
      event("reasoning_summary_part.done", { summary_index, part }),
    ]);
    const opened = { ...item, ...(item.content && { content: [] }), ...(item.summary && { summary: [] }) };
    return [
      { type: "response.output_item.added", output_index, item: opened },
      ...summary,
      ...deltas("output_text.delta", item.content?.[0].text, { content_index: 0 }),
      { type: "response.output_item.done", output_index, item },
    ];
  });
  const { id, created_at, model } = response;
  return {
    body: [{ type: "response.created", response: { id, created_at, model } }, ...events].map(sse),
    end: [sse({ type: `response.${response.status}`, sequence_number: events.length + 1, response })],
  };
}

export const responses = { whole, stream };
