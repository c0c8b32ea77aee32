import { aiSdkWire } from "./ai-sdk.js";
import { anthropicWire } from "./anthropic.js";
import { geminiWire } from "./gemini.js";
import { chatWire, responsesWire } from "./openai.js";
import type { Json, Wire, WireMessage } from "./wire.js";
import { listOf } from "./wire.js";

const BY_PART_TYPE: [RegExp, Wire][] = [
  [/^(tool_use|tool_result|(redacted_)?thinking)$/, anthropicWire],
  [/^(input_(text|image|file)|output_text)$/, responsesWire],
  [/^(tool-call|tool-result|reasoning)$/, aiSdkWire],
];

/** The API whose shape some messages have. Plain text and images look the same in all of them. */
export function wireOfMessages(messages: readonly WireMessage[]): Wire {
  if (messages.some(({ role }) => !role)) return responsesWire;
  const types = [...new Set(messages.flatMap(({ content }) => listOf(content)).map(({ type }) => String(type)))];
  return BY_PART_TYPE.find(([pattern]) => types.some((type) => pattern.test(type)))?.[1] ?? chatWire;
}

/** The API that a request's body is for, if it is one. */
export function wireOfBody(body: Json): Wire | undefined {
  if (Array.isArray(body.contents)) return geminiWire;
  if (Array.isArray(body.input) || (typeof body.input === "string" && body.model)) return responsesWire;
  if (!Array.isArray(body.messages)) return undefined;
  return body.system || wireOfMessages(listOf(body.messages)) === anthropicWire ? anthropicWire : chatWire;
}

/** The shape that an API, by its name in the config, has on the network. */
export const wireOfApi = (api: string): Wire =>
  ({ "anthropic-messages": anthropicWire, "openai-responses": responsesWire, "google-generative-ai": geminiWire })[
    api
  ] ?? chatWire;
