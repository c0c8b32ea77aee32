import { sha256 } from "../disk/hash.js";
import { align } from "../ledger/align.js";
import { isNothing } from "../ledger/redact.js";
import { countMessages } from "../ledger/state.js";
import { escapeReservedTags } from "../text/quote.js";
import type { CheckedPart, Content } from "./attachments.js";
import { filesIn } from "./attachments.js";
import type { Entry, SessionItem, Step } from "./format.js";
import type { SessionState } from "./state.js";
import { apply, EMPTY } from "./state.js";
import { assistantItem, closingItems, userItem } from "./transcript.js";

/** A message as a client has it. A session also holds what no client sees: notes, tool calls and reasoning. */
export interface ClientMessage {
  role: "user" | "assistant";
  content: Content;
}

/** The same, once it has been checked. `parts` is set where it has attachments. */
export interface Said {
  role: ClientMessage["role"];
  text: string;
  parts?: CheckedPart[];
}

/** Several messages of one speaker, as one. */
export function joined(messages: readonly Said[]): string | CheckedPart[] {
  if (!messages.some(({ parts }) => parts)) return messages.map(({ text }) => text).join("\n\n");
  return messages.flatMap(({ text, parts }) => parts ?? [{ type: "text", text }]);
}

/** Opens a turn. It matches no history, so a turn that fails halfway is dropped at the next request. */
export const TURN_UNDER_WAY: SessionItem = { kind: "seen", hash: "" };

/** The hash of the caller's messages so far, as a history last recorded it. */
export const lastHash = (items: readonly SessionItem[]): string =>
  (items.findLast((item) => "hash" in item && item.hash) as { hash: string } | undefined)?.hash ?? "";

/** Extends the hash of a history by the hash of one more message. */
export const chainHash = (history: string, message: string): string => sha256(history + message).slice(0, 32);

/** The same for a client's text. Clients trim messages and change their line ends, which is no edit. */
export function extendHash(hash: string, { role, text, parts }: Said): string {
  const plain = [text.trim().replaceAll("\r\n", "\n"), ...filesIn(parts).map(({ data }) => sha256(data))].join(" ");
  return plain ? sha256(`${hash} ${role} ${plain}`) : hash;
}

/** The hash of each start of a history, as `align` takes them. */
export function runningHashes<M>(
  messages: readonly M[],
  extend: (hash: string, message: M) => string,
  start = "",
): string[] {
  const hashes: string[] = [];
  for (const message of messages) hashes.push(extend(hashes.at(-1) ?? start, message));
  return hashes;
}

/** A session as it was when it held the client's first `messages`. */
export interface Past {
  messages: number;
  state: SessionState;
  /** How many of its items the session still begins with. */
  shared: number;
}

export const NO_PAST: Past = { messages: 0, state: EMPTY, shared: 0 };

/** Replays a log to the most of a client's history that it ever held, even if that was compacted or rewound since. */
export function pastOf(entries: readonly Entry[], hashes: readonly string[]): Past {
  const marks = entries.flatMap(({ items = [] }, index) => {
    const mark = items.findLast(({ kind }) => kind === "seen");
    return mark ? { ...mark, index } : [];
  });
  const { messages, keep = marks.length } = align(marks, hashes);
  if (!messages) return NO_PAST;
  const end = marks[keep]?.index ?? entries.length;
  const state = entries.slice(0, end).reduce(apply, EMPTY);
  const now = entries.slice(end).reduce(apply, state);
  const differs = state.items.findIndex((item, index) => item !== now.items[index]);
  return { messages, state, shared: differs < 0 ? state.items.length : differs };
}

/** Items for messages that no session holds, in the order that every API takes: the user first, then by turns. */
export function importedItems(before: readonly SessionItem[], messages: readonly Said[]): SessionItem[] {
  const runs: Said[][] = messages[0]?.role === "assistant" ? [[{ role: "user", text: "(no message)" }]] : [];
  for (const message of messages) {
    const last = runs.at(-1);
    if (last?.[0]?.role === message.role) last.push(message);
    else runs.push([message]);
  }
  const items = runs.map((run) =>
    run[0]?.role === "user" ? userItem(joined(run)) : assistantItem(escapeReservedTags(String(joined(run)))),
  );
  return [...closingItems(before), ...items];
}

/** Takes a session back to its own past. Events that the dropped turns had taken in wait for a turn again. */
export function rewindStep(now: SessionState, { state: { items, inbox, latest, quotes }, shared }: Past): Step {
  const events = [...new Set([...(inbox.events ?? []), ...(now.inbox.events ?? [])])];
  // A plain cut keeps the prefix. Items that come back from before a rebase were written for another head.
  const restores = items.slice(shared).some(({ kind }) => kind !== "seen");
  // A message from before a deletion may come back with the deleted text in it.
  const revives = !isNothing(now.deleted) && countMessages(items.slice(0, shared)) < now.redactedMessages;
  return {
    keep: shared,
    items: items.slice(shared),
    quotes: { ...quotes, ...now.quotes },
    due: restores || revives ? "history" : undefined,
    set: {
      inbox: { opening: inbox.opening ?? null, events: events.length ? events : null },
      latest: { date: latest.date ?? null },
    },
  };
}
