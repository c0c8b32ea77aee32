// One reply in each API's event stream. An answer is { text?, calls?: [{ name, input }], reasoning?, usage }.
const argumentsOf = ({ input }) => (typeof input === "string" ? input : JSON.stringify(input));

function anthropic(n, { text, calls, reasoning, usage }) {
  const counts = {
    input_tokens: usage.input - usage.cached,
    cache_read_input_tokens: usage.cached,
    output_tokens: usage.output,
  };
  const blocks = [
    reasoning && [
      { type: "thinking", thinking: "" },
      { type: "thinking_delta", thinking: reasoning },
      { type: "signature_delta", signature: `signed-${n}` },
    ],
    text && [
      { type: "text", text: "" },
      { type: "text_delta", text },
    ],
    ...calls.map((call, i) => [
      { type: "tool_use", id: `call_${n}_${i}`, name: call.name, input: {} },
      { type: "input_json_delta", partial_json: argumentsOf(call) },
    ]),
  ].filter(Boolean);
  return [
    {
      type: "message_start",
      message: { id: `msg_${n}`, type: "message", role: "assistant", model: "mock", content: [], usage: counts },
    },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason: calls.length ? "tool_use" : "end_turn" }, usage: counts },
    { type: "message_stop" },
  ];
}

/** `pieces` is the size of the text's chunks, and `finish` the reason that the reply ends with. */
function chat(n, { text = "", calls, usage, pieces = 1e9, finish }) {
  const chunk = (choice, more) => ({
    id: `c${n}`,
    object: "chat.completion.chunk",
    created: 1,
    model: "mock",
    choices: [{ index: 0, ...choice }],
    ...more,
  });
  const tool_calls = calls.map((call, index) => ({
    index,
    id: `call_${n}_${index}`,
    type: "function",
    function: { name: call.name, arguments: argumentsOf(call) },
  }));
  const counts = {
    prompt_tokens: usage.input,
    completion_tokens: usage.output,
    prompt_tokens_details: { cached_tokens: usage.cached },
  };
  return [
    ...Array.from({ length: Math.ceil(text.length / pieces) || 1 }, (_, index) =>
      chunk({ delta: { role: "assistant", content: text.slice(index * pieces, (index + 1) * pieces) } }),
    ),
    ...(calls.length ? [chunk({ delta: { tool_calls } })] : []),
    chunk({ delta: {}, finish_reason: finish ?? (calls.length ? "tool_calls" : "stop") }, { usage: counts }),
  ];
}

function responses(n, { text, calls, reasoning, usage }) {
  const items = [
    reasoning && { type: "reasoning", id: `rs_${n}`, encrypted_content: `signed-${n}`, summary: [] },
    text && { type: "message", id: `msg_${n}`, role: "assistant", content: [{ type: "output_text", text }] },
    ...calls.map((call, i) => ({
      id: `fc_${n}_${i}`,
      call_id: `call_${n}_${i}`,
      name: call.name,
      status: "completed",
      // Some of Codex's models call their tools from a script.
      ...(call.script
        ? { type: "custom_tool_call", input: call.script }
        : { type: "function_call", namespace: call.namespace, arguments: argumentsOf(call) }),
    })),
  ].filter(Boolean);
  const counts = {
    input_tokens: usage.input,
    input_tokens_details: { cached_tokens: usage.cached },
    output_tokens: usage.output,
    total_tokens: usage.input + usage.output,
  };
  return [
    { type: "response.created", response: { id: `resp_${n}`, created_at: 1, model: "mock" } },
    ...items.flatMap((item, output_index) => [
      { type: "response.output_item.added", output_index, item: item.content ? { ...item, content: [] } : item },
      ...(item.content ? [{ type: "response.output_text.delta", item_id: item.id, output_index, delta: text }] : []),
      { type: "response.output_item.done", output_index, item },
    ]),
    { type: "response.completed", response: { id: `resp_${n}`, usage: counts } },
  ];
}

function gemini(n, { text, calls, usage }) {
  const parts = [
    ...(text ? [{ text }] : []),
    ...calls.map(({ name, input }) => ({ functionCall: { name, args: input }, thoughtSignature: `signed-${n}` })),
  ];
  const usageMetadata = {
    promptTokenCount: usage.input,
    cachedContentTokenCount: usage.cached,
    candidatesTokenCount: usage.output,
  };
  return [
    { candidates: [{ content: { role: "model", parts } }] },
    { candidates: [{ content: { role: "model", parts: [] }, finishReason: "STOP" }], usageMetadata },
  ];
}

export function streamFor(url) {
  if (url.includes("/messages")) return anthropic;
  if (url.includes("/responses")) return responses;
  return url.includes("GenerateContent") ? gemini : url.includes("/chat/completions") ? chat : undefined;
}
