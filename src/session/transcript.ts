import type {
  LanguageModelV3Message,
  LanguageModelV3ToolCallPart,
  LanguageModelV3ToolResultPart,
} from "@ai-sdk/provider";
import { seal } from "../text/quote.js";
import type { Item } from "./record.js";

/** Sealed, so that nobody's words can pass for a note from Proem. */
export const userItem = (text: string): Item => ({
  kind: "message",
  message: { role: "user", content: [{ type: "text", text: seal(text) }] },
});

export const assistantItem = (text: string): Item => ({
  kind: "message",
  message: { role: "assistant", content: [{ type: "text", text }] },
});

export const resultPart = (
  { toolCallId, toolName }: LanguageModelV3ToolCallPart,
  text: string,
  failed: boolean,
): LanguageModelV3ToolResultPart => ({
  type: "tool-result",
  toolCallId,
  toolName,
  output: { type: failed ? "error-text" : "text", value: seal(text) },
});

/** The tool calls at the end of a history that have no result yet. */
export function unansweredCalls(items: readonly Item[]): LanguageModelV3ToolCallPart[] {
  const answered = new Set<string>();
  for (let index = items.length - 1; index >= 0; index--) {
    const item = items[index];
    if (item?.kind !== "message") break;
    const { role, content } = item.message;
    if (role === "assistant")
      return content.flatMap((part) => (part.type === "tool-call" && !answered.has(part.toolCallId) ? part : []));
    if (role !== "tool") break;
    for (const part of content) if (part.type === "tool-result") answered.add(part.toolCallId);
  }
  return [];
}

/**
 * Ends a turn that a kill, a fault or Ctrl-C left open. No API accepts a call without its result, and some refuse a
 * user's message straight after one.
 */
export function closingItems(items: readonly Item[]): Item[] {
  const text = "This call was interrupted. It may or may not have taken effect.";
  const content = unansweredCalls(items).map((call) => resultPart(call, text, true));
  const results: Item[] = content.length ? [{ kind: "message", message: { role: "tool", content } }] : [];
  const last = results[0] ?? items.at(-1);
  const open = last?.kind === "message" && last.message.role === "tool";
  return open ? [...results, assistantItem("[This turn ended here, unfinished.]")] : [];
}

type AnyMessage = { role: string; content: unknown };

/** Puts a note at the start of a user message, in its first text, since some templates take only one. */
function withNote<Message extends AnyMessage>(message: Message, note: string): Message {
  if (typeof message.content === "string") return { ...message, content: `${note}\n\n${message.content}` };
  const [first, ...rest] = message.content as { type: string; text?: string }[];
  const type = first?.type.startsWith("input_") ? "input_text" : "text";
  const content =
    first?.type === type
      ? [{ ...first, text: `${note}\n\n${first.text}` }, ...rest]
      : [{ type, text: note }, ...(message.content as unknown[])];
  return { ...message, content };
}

/** A message of the user's in the shape of their last. Some APIs take only a list of parts, and name its type in their own way. */
function userMessage<Message extends AnyMessage>(text: string, earlier: readonly Message[]): Message {
  const { content } = earlier.findLast(({ role }) => role === "user") ?? {};
  if (!Array.isArray(content)) return { role: "user", content: text } as Message;
  const type = content[0]?.type?.startsWith("input_") ? "input_text" : "text";
  return { role: "user", content: [{ type, text }] } as Message;
}

/** A history as messages, with its notes in place. `foreign` supplies, in order, the messages that are kept elsewhere. */
export function toMessages<Message extends AnyMessage = LanguageModelV3Message>(
  items: readonly Item[],
  foreign: readonly Message[] = [],
): Message[] {
  const groups: { message: Message; inside: string[]; after: string[] }[] = [];
  let taken = 0;
  for (const item of items) {
    if (item.kind === "message" || item.kind === "foreign") {
      const message = item.kind === "message" ? (item.message as Message) : foreign[taken++];
      const last = groups.at(-1);
      // Results are stored one by one, but Gemini wants those of one step in one message.
      if (item.kind === "message" && message?.role === "tool" && last?.message.role === "tool")
        last.message = { ...message, content: [last.message.content, message.content].flat() };
      else if (message) groups.push({ message, inside: [], after: [] });
    } else if (item.kind === "update" && item.alone) {
      groups.push({
        message: userMessage(
          item.text,
          groups.map(({ message }) => message),
        ),
        inside: [],
        after: [],
      });
    } else {
      groups.at(-1)?.[item.kind === "update" && item.role === "system" ? "after" : "inside"].push(item.text);
    }
  }
  return groups.flatMap(({ message, inside, after }) => [
    inside.length ? withNote(message, inside.join("\n")) : message,
    ...after.map((content) => ({ role: "system", content }) as Message),
  ]);
}

export const textOf = ({ content }: AnyMessage): string =>
  typeof content === "string"
    ? content
    : (content as { type: string; text?: string }[])
        .map((part) => (part.type?.endsWith("text") ? part.text : ""))
        .join("");
