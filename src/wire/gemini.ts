import type { Json, Wire, WireMessage } from "./wire.js";
import { countAt, listOf } from "./wire.js";

const partsOf = (message: WireMessage): Json[] => listOf((message as Json).parts);
/** The API takes each name in either case. */
const systemKey = (body: Json): string => ("system_instruction" in body ? "system_instruction" : "systemInstruction");

/** Gemini's generateContent. It has no system role after the start, and its signatures outlast a change of prefix. */
export const geminiWire: Wire = {
  read: (body) => ({
    tools: listOf(body.tools).flatMap((tool) =>
      listOf(tool.functionDeclarations ?? tool.function_declarations ?? tool),
    ),
    system: listOf(body[systemKey(body)]),
    messages: listOf(body.contents),
  }),
  write: (body, { system, messages }) => ({
    ...body,
    [systemKey(body)]: system[0] && { ...system[0], parts: system.flatMap(partsOf) },
    contents: messages,
  }),
  usage: (reply) => ({
    input: countAt(reply, "usageMetadata.promptTokenCount"),
    cacheRead: countAt(reply, "usageMetadata.cachedContentTokenCount"),
    cacheWrite: 0,
    output: countAt(reply, "usageMetadata.candidatesTokenCount") + countAt(reply, "usageMetadata.thoughtsTokenCount"),
  }),
  tool: (spec) => ({ ...spec }),
  speakerOf(message) {
    if (message.role === "model") return "assistant";
    return partsOf(message).some((part) => part.functionResponse ?? part.function_response) ? "tool" : "user";
  },
  partsOf,
  say: (_, text) => ({ role: "user", parts: [{ text }] }),
  prefix: (message, text) => ({ ...message, parts: [{ text }, ...partsOf(message)] }),
  unsigned: (message) => message,
};
