// Reads a reply as it streams, into the parts that a client sends back with its next request.

import { merge, valueAt } from "../text/values.js";
import { anthropicWire } from "./anthropic.js";
import { geminiWire } from "./gemini.js";
import { responsesWire } from "./openai.js";
import type { Json, Wire } from "./wire.js";
import { listOf } from "./wire.js";

export interface StreamedReply {
  /** Its text and tool calls. The list may have holes. */
  parts: Json[];
  /** The ids by which a request to Responses may refer to its items. A call is sent back whole. */
  itemIds: string[];
  /** What `Wire.usage` reads. */
  totals: Json;
  /** All of its content has come. Its usage may still follow. */
  done?: boolean;
}

/** Takes one event, or a whole reply that was not streamed. */
type EventReader = (reply: StreamedReply, event: Json) => void;

/** A server numbers the parts, and a wild number must not make a huge list. */
const MAX_PARTS = 1000;

function append({ parts }: StreamedReply, index: unknown, pieces: Json): void {
  const at = Math.min(Number(index), MAX_PARTS);
  const part = parts[at] ?? {};
  parts[at] = part;
  for (const [key, piece] of Object.entries(pieces))
    if (typeof piece === "string") part[key] = `${part[key] ?? ""}${piece}`;
}

const readAnthropic: EventReader = (reply, { type, index, content, content_block: block, delta, message, usage }) => {
  const counts = Object.entries((usage ?? valueAt(message, ["usage"]) ?? {}) as Json).filter(
    ([, count]) => count !== null,
  );
  if (counts.length) reply.totals = merge(reply.totals, { usage: Object.fromEntries(counts) });
  const { text, partial_json: input } = (delta ?? {}) as Json;
  if (type === "content_block_start") reply.parts[Math.min(Number(index), MAX_PARTS)] = block as Json;
  if (type === "content_block_delta") append(reply, index, { text, arguments: input });
  if (content) reply.parts = listOf(content);
  reply.done ||= Boolean(content) || type === "message_stop";
};

const readChat: EventReader = (reply, { choices, usage }) => {
  if (usage) reply.totals = { usage };
  const { delta, message = delta, finish_reason: end } = listOf(choices).find(({ index }) => !index) ?? {};
  const { content, tool_calls: calls } = (message ?? {}) as Json;
  for (const { text } of listOf(content)) append(reply, 0, { text });
  for (const [place, { index = place, function: call }] of listOf(calls).entries())
    append(reply, Number(index) + 1, { name: valueAt(call, ["name"]), arguments: valueAt(call, ["arguments"]) });
  reply.done ||= Boolean(end);
};

const readResponses: EventReader = (reply, event) => {
  const ends = event.type === "response.completed" || event.type === "response.incomplete";
  const whole = (ends ? event.response : event.output && event) as Json | undefined;
  const items = event.type === "response.output_item.done" ? [event.item] : reply.parts.length ? [] : whole?.output;
  for (const item of listOf(items)) {
    reply.parts.push(...responsesWire.partsOf(item));
    if (item.id && item.type !== "function_call") reply.itemIds.push(String(item.id));
  }
  if (whole) Object.assign(reply, { totals: { usage: whole.usage }, done: true });
};

const readGemini: EventReader = (reply, { candidates, usageMetadata }) => {
  if (usageMetadata) reply.totals = { usageMetadata };
  const { content = {}, finishReason } = listOf(candidates)[0] ?? {};
  reply.parts.push(...geminiWire.partsOf(content as Json));
  reply.done ||= Boolean(finishReason);
};

const READERS = new Map<Wire, EventReader>([
  [anthropicWire, readAnthropic],
  [responsesWire, readResponses],
  [geminiWire, readGemini],
]);

export const readerFor = (wire: Wire): EventReader => READERS.get(wire) ?? readChat;
