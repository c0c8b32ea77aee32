import { cut, objectOf } from "./parts.js";

const part = (message, more?) => ({
  model: "mock",
  created_at: "2027-01-01T00:00:00Z",
  message: { role: "assistant", content: "", ...message },
  done: false,
  ...more,
});

const toolCalls = ({ calls }) =>
  calls.map((call, index) => ({ id: call.id, function: { index, name: call.name, arguments: objectOf(call) } }));

const done = ({ finish = "stop", usage }) => ({
  done: true,
  done_reason: finish,
  prompt_eval_count: usage.input,
  prompt_eval_cached_count: usage.cached,
  eval_count: usage.output,
});

const line = (value) => `${JSON.stringify(value)}\n`;

export const ollama = {
  type: "application/x-ndjson",
  ping: "\n",
  whole(reply) {
    const tool_calls = reply.calls.length ? toolCalls(reply) : undefined;
    return part({ content: reply.text ?? "", thinking: reply.reasoning, tool_calls }, done(reply));
  },
  stream: (reply) => ({
    body: [
      ...cut(reply.reasoning, reply.pieces).map((thinking) => ({ thinking })),
      ...cut(reply.text, reply.pieces).map((content) => ({ content })),
      ...(reply.calls.length ? [{ tool_calls: toolCalls(reply) }] : []),
    ].map((message) => line(part(message))),
    end: [line(part({}, done(reply)))],
  }),
};
