import { argumentsOf, cut, sse } from "./parts.js";

function whole({ serial, text, reasoning, details, calls, finish, usage }, { provider }) {
  const tool_calls = calls.map((call) => ({
    id: call.id,
    type: "function",
    function: { name: call.name, arguments: argumentsOf(call) },
  }));
  const message = {
    role: "assistant",
    content: text ?? null,
    ...(reasoning && { [provider.reasoningField ?? "reasoning_content"]: reasoning }),
    ...(details?.length && { reasoning_details: details }),
    ...(calls.length && { tool_calls }),
  };
  return {
    id: `c${serial}`,
    object: "chat.completion",
    created: 1,
    model: "mock",
    choices: [{ index: 0, message, finish_reason: finish ?? (calls.length ? "tool_calls" : "stop") }],
    usage: {
      prompt_tokens: usage.input,
      completion_tokens: usage.output,
      total_tokens: usage.input + usage.output,
      ...provider.counts(usage),
    },
  };
}

/** OpenRouter gives an entry's text in pieces that share its index, and then its signature in a piece with no text. */
function detailDeltas({ signature, ...detail }, size) {
  const field = "summary" in detail ? "summary" : "text";
  const pieces = cut(detail[field], size ?? Math.ceil(detail[field]?.length / 2));
  return [
    ...pieces.map((piece) => ({ reasoning: piece, reasoning_details: [{ ...detail, [field]: piece }] })),
    ...(signature ? [{ reasoning_details: [{ ...detail, text: undefined, signature }] }] : []),
  ];
}

function stream(reply, call) {
  const { text, reasoning, details, pieces } = reply;
  const { choices, usage, ...head } = whole(reply, call);
  const [{ message, finish_reason }] = choices;
  const chunk = (more) => sse({ ...head, object: "chat.completion.chunk", ...more });
  const delta = (delta, finish_reason = null) => chunk({ choices: [{ index: 0, delta, finish_reason }] });
  const sealed = details?.filter(({ data }) => data) ?? [];
  const thoughts = details
    ? details.flatMap((detail) => (detail.data ? [] : detailDeltas(detail, pieces)))
    : cut(reasoning, pieces).map((piece) => ({ [call.provider.reasoningField ?? "reasoning_content"]: piece }));
  const deltas = [
    ...thoughts,
    ...(text ? cut(text, pieces) : [""]).map((content) => ({ content })),
    ...(message.tool_calls ? [{ tool_calls: message.tool_calls.map((one, index) => ({ index, ...one })) }] : []),
    ...(sealed.length ? [{ reasoning_details: sealed }] : []),
  ];
  const counted = call.provider.alwaysCounts || call.body.stream_options?.include_usage;
  return {
    body: deltas.map((one) => delta({ role: "assistant", ...one })),
    end: [delta({}, finish_reason), ...(counted ? [chunk({ choices: [], usage })] : []), "data: [DONE]\n\n"],
  };
}

export const chat = { whole, stream };
