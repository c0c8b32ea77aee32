import type { LanguageModelV3ToolCallPart, LanguageModelV3ToolResultPart } from "@ai-sdk/provider";
import type { Layout } from "../ledger/layout.js";
import type { ModelId, Update } from "../ledger/types.js";
import { escapeReservedTags } from "../text/quote.js";
import type { ModelMessage } from "../wire/ai-sdk.js";
import { aiSdkWire, joinResults } from "../wire/ai-sdk.js";
import { writeMessages } from "../wire/messages.js";
import type { Attachment, CheckedPart } from "./attachments.js";
import type { SessionItem } from "./format.js";

export const messageItem = (message: ModelMessage): SessionItem => ({ kind: "message", message });

/** Its tags are escaped, so that nobody's words can pass for a note from Proem. */
export function userItem(said: string | readonly CheckedPart[]): SessionItem {
  const parts = typeof said === "string" ? [{ type: "text", text: said } as const] : said;
  const content = parts.map((part) => (part.type === "text" ? { ...part, text: escapeReservedTags(part.text) } : part));
  return messageItem({ role: "user", content });
}

export const assistantItem = (text: string): SessionItem =>
  messageItem({ role: "assistant", content: [{ type: "text", text }] });

export function resultOutput(
  text: string,
  files: readonly Attachment[] = [],
  failed = false,
): LanguageModelV3ToolResultPart["output"] {
  const value = escapeReservedTags(text);
  if (!files.length) return { type: failed ? "error-text" : "text", value };
  const shown = files.map(({ type: _, ...file }) => ({
    type: file.mediaType.startsWith("image/") ? ("image-data" as const) : ("file-data" as const),
    ...file,
  }));
  return { type: "content", value: [{ type: "text", text: value }, ...shown] };
}

export const resultItem = (
  calls: LanguageModelV3ToolCallPart[],
  text: string,
  failed: boolean,
  files?: readonly Attachment[],
): SessionItem => {
  const output = resultOutput(text, files, failed);
  const result = ({ toolCallId, toolName }: LanguageModelV3ToolCallPart): LanguageModelV3ToolResultPart => ({
    type: "tool-result",
    toolCallId,
    toolName,
    output,
  });
  return messageItem({ role: "tool", content: calls.map(result) });
};

/** The position of the last turn's first item. */
export const turnStart = (items: readonly SessionItem[]): number =>
  Math.max(
    0,
    items.findLastIndex((item) => item.kind === "message" && item.message.role === "user"),
  );

/** The messages of the last turn, from the user's on. */
export function lastTurnOf(items: readonly SessionItem[]): ModelMessage[] {
  return items.slice(turnStart(items)).flatMap((item) => (item.kind === "message" ? item.message : []));
}

/** The tool calls at the end of a history that have no result yet. */
export function unansweredCalls(items: readonly SessionItem[]): LanguageModelV3ToolCallPart[] {
  const answered = new Set<string>();
  for (const { role, content } of lastTurnOf(items).toReversed()) {
    if (role === "assistant")
      return content.flatMap((part) => (part.type === "tool-call" && !answered.has(part.toolCallId) ? part : []));
    if (role === "tool") for (const part of content) if (part.type === "tool-result") answered.add(part.toolCallId);
  }
  return [];
}

/**
 * Ends a turn that a kill, an error or Ctrl-C left open. No API accepts a call without its result, and some refuse a
 * user's message straight after one.
 */
export function closingItems(items: readonly SessionItem[]): SessionItem[] {
  const calls = unansweredCalls(items);
  const ending = assistantItem("[This turn ended here, unfinished.]");
  if (calls.length)
    return [resultItem(calls, "This call was interrupted. It may or may not have taken effect.", true), ending];
  return lastTurnOf(items).at(-1)?.role === "tool" ? [ending] : [];
}

/** The messages of a session that keeps its own, as they are sent. */
export function messagesOf(layout: Layout<ModelMessage>, notes?: (note: Update) => ModelMessage[]): ModelMessage[] {
  const slots = layout.slots.filter(({ message }) => message);
  return joinResults(
    writeMessages(aiSdkWire, { ...layout, slots }, (index) => slots[index]?.message as ModelMessage, notes),
  );
}

/** Stands for the model in the head of a harness's thread, which can change models without starting afresh. */
export const harnessModel = (setUp: string): ModelId => ({ provider: "", id: "", api: setUp });
