import type { Prompt } from "./blocks.js";
import { toPrompt } from "./blocks.js";
import { redact } from "./redact.js";
import type { Deleted, Ledger, ToolSpec, Update } from "./types.js";

/** One message of a request, with what has to be done to it. */
export interface Slot<Message = unknown> {
  /** Absent for a message that the caller keeps. */
  message?: Message;
  /** It came before the head, so its signed reasoning has to go. */
  stale: boolean;
  /** The layout's `deleted` text has to be taken out of it. */
  redacted: boolean;
  /** Notes that go inside it, before the person's words, and notes that follow it as messages. */
  before: string[];
  after: Update[];
}

/** A request, in no API's shape. */
export interface Layout<Message = unknown> {
  system: Prompt;
  tools: ToolSpec[];
  slots: Slot<Message>[];
  deleted: Deleted;
}

/** The request that a ledger stands for. */
export function layoutOf<Message>(ledger: Ledger<Message>): Layout<Message> {
  const { head, items, deleted, staleMessages, redactedMessages } = ledger;
  const slots: Slot<Message>[] = [];
  for (const item of items) {
    const last = slots.at(-1);
    if (item.kind === "message" || item.kind === "external") {
      const message = item.kind === "message" ? item.message : undefined;
      const [stale, redacted] = [slots.length < staleMessages, slots.length < redactedMessages];
      slots.push({ message, stale, redacted, before: [], after: [] });
    } else if (item.kind === "context") last?.before.push(last.redacted ? redact(item.text, deleted) : item.text);
    else if (item.kind === "update" && (item.role === "system" || item.alone)) last?.after.push(item);
    else if (item.kind === "update") last?.before.push(item.text);
  }
  return { system: toPrompt(head?.blocks ?? []), tools: head?.tools ?? [], slots, deleted };
}
