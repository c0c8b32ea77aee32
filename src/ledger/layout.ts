import type { Prompt } from "./blocks.js";
import { toPrompt } from "./blocks.js";
import { redact } from "./redact.js";
import { updatesIn } from "./state.js";
import { toolsIn } from "./tools.js";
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
  /** The head's tools. Of those and any that notes add, the `withheld` ones may not be called. */
  tools: ToolSpec[];
  withheld: string[];
  mutableTools: boolean;
  /** The head's effort, where notes have changed it since. The request as a whole keeps this one. */
  effort?: string;
  /** Ask for the cache's long life. */
  long: boolean;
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
    } else if (item.kind === "context") {
      const text = last?.redacted ? redact(item.text, deleted) : item.text;
      if (item.alone) last?.after.push({ kind: "update", role: "user", text });
      else last?.before.push(text);
    } else if (item.kind === "update" && (item.role === "system" || item.alone)) last?.after.push(item);
    else if (item.kind === "update") last?.before.push(item.text);
  }
  return {
    system: toPrompt(head?.blocks ?? []),
    tools: head?.tools ?? [],
    withheld: [...toolsIn(ledger).withheld],
    mutableTools: Boolean(head?.mutableTools),
    effort: updatesIn(items).some(({ effort }) => effort) ? head?.effort : undefined,
    long: Boolean(ledger.asked?.long),
    slots,
    deleted,
  };
}
