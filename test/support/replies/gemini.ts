import { cut, sse } from "./parts.js";

const thoughts = ({ reasoning }, size?) => cut(reasoning, size).map((text) => ({ text, thought: true }));
const texts = ({ text }, size?) => cut(text, size).map((piece) => ({ text: piece }));

/** Of parallel calls, only the first is signed. A call has an id only if the test gave it one. */
const callParts = ({ calls, signature }) =>
  calls.map(({ name, input, ownId }, index) => ({
    functionCall: { id: ownId, name, args: input },
    thoughtSignature: index ? undefined : signature,
  }));

const candidate = (parts, finishReason?) => ({ candidates: [{ content: { role: "model", parts }, finishReason }] });

const last = ({ finish = "STOP", usage }, parts) => ({
  ...candidate(parts, finish),
  usageMetadata: {
    promptTokenCount: usage.input,
    cachedContentTokenCount: usage.cached,
    candidatesTokenCount: usage.output,
    totalTokenCount: usage.input + usage.output,
  },
});

export const gemini = {
  whole: (reply) => last(reply, [...thoughts(reply), ...texts(reply), ...callParts(reply)]),
  stream: (reply) => ({
    body: [
      ...[...thoughts(reply, reply.pieces), ...texts(reply, reply.pieces)].map((part) => [part]),
      ...(reply.calls.length ? [callParts(reply)] : []),
    ].map((parts) => sse(candidate(parts))),
    end: [sse(last(reply, []))],
  }),
};
