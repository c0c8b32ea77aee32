import type { LanguageModelV3ToolResultPart } from "@ai-sdk/provider";
import { filesOf } from "../models/attachments.js";
import { parseArguments } from "../models/history.js";
import type { Attachment } from "../session/attachments.js";
import type { Entry, SessionItem } from "../session/format.js";
import { apply, EMPTY } from "../session/state.js";
import { splitThinking } from "../text/thinking.js";
import { GREETING } from "../turn/commands.js";
import { parseReply } from "../turn/reply.js";
import { contentOf } from "../turn/reply-text.js";
import { messageText } from "../wire/ai-sdk.js";
import { textOf } from "../wire/messages.js";

/** A message as a person saw it, or one call of a tool with its result. */
export interface TranscriptMessage {
  role: "user" | "assistant" | "tool";
  content: string;
  /** When it was stored, as an ISO 8601 time. */
  at: string;
  files?: Attachment[];
  call?: { name: string; input: unknown };
}

/** The conversation since its last `/new`. It has what a summary replaced, and lacks what an edit took back. */
export function transcriptOf(entries: readonly Entry[]): TranscriptMessage[] {
  const stored = new Map<SessionItem, { at: number; trigger: string }>();
  let [state, trigger] = [EMPTY, "user"];
  let summarised: SessionItem[] = [];
  for (const entry of entries) {
    trigger = entry.turn ?? trigger;
    for (const item of [...(entry.items ?? []), ...(entry.reply ?? [])]) stored.set(item, { at: entry.at, trigger });
    if (entry.clear) summarised = entry.due === "reset" ? [] : [...summarised, ...state.items];
    state = apply(state, entry);
  }

  const inputs = new Map<string, unknown>();
  return [...summarised, ...state.items].flatMap((item): TranscriptMessage[] => {
    if (item.kind !== "message") return [];
    const { message } = item;
    const { at: time = 0, trigger: cause } = stored.get(item) ?? {};
    const at = new Date(time).toISOString();
    const found = filesOf(message) as Attachment[];
    const files = found.length ? { files: structuredClone(found) } : {};
    if (message.role === "tool") {
      const [{ toolName: name, toolCallId }] = message.content as [LanguageModelV3ToolResultPart];
      return [
        { role: "tool", content: messageText(message), at, call: { name, input: inputs.get(toolCallId) }, ...files },
      ];
    }
    // What starts a heartbeat, a wake-up or a bare /new is Proem's text, and nobody's words.
    if (message.role !== "assistant")
      return cause === "heartbeat" || cause === "wake" || textOf(message) === GREETING
        ? []
        : [{ role: "user", content: textOf(message), at, ...files }];
    for (const part of message.content)
      if (part.type === "tool-call") inputs.set(part.toolCallId, parseArguments(part.input) ?? part.input);
    const content = contentOf(parseReply(splitThinking(textOf(message)).text, { heartbeat: cause === "heartbeat" }));
    return content ? [{ role: "assistant", content, at }] : [];
  });
}
