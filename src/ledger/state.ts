import type { Block } from "./blocks.js";
import { changedSpan } from "./line-diff.js";
import type { Change, Deleted, Item, Ledger, LedgerEntry, Rebase, Sent, Update } from "./types.js";

export const NOTHING_DELETED: Deleted = { passages: [], credentials: [] };

export const EMPTY_LEDGER: Ledger<never> = {
  told: new Map(),
  items: [],
  staleMessages: 0,
  redactedMessages: 0,
  deleted: NOTHING_DELETED,
  quotes: {},
  usedAt: 0,
  carried: [],
  renewals: 0,
  askedItems: 0,
  longItems: 0,
  pauses: [],
};

const MAX_PAUSES = 32;

export const updatesIn = (items: readonly Item[]): Update[] => items.filter((item) => item.kind === "update");

export const countMessages = (items: readonly Item[]): number =>
  items.filter(({ kind }) => kind === "message" || kind === "external").length;

/** Whether a change takes any line away, as against only adding some. */
export function supersedes(before: Block | undefined, after: Block | null): boolean {
  const { removed, added } = changedSpan(before?.text.split("\n") ?? [], after?.text.split("\n") ?? []);
  const lines = new Set(added);
  return removed.some((line) => line && !lines.has(line));
}

function cutBack(ledger: Ledger, length: number): void {
  ledger.carried = [...updatesIn(ledger.items.slice(length)), ...ledger.carried];
  ledger.items = ledger.items.slice(0, length);
  ledger.longItems = Math.min(ledger.longItems, length);
  const count = countMessages(ledger.items);
  ledger.staleMessages = Math.min(ledger.staleMessages, count);
  ledger.redactedMessages = Math.min(ledger.redactedMessages, count);
}

function rebase(ledger: Ledger, { head, deleted, staleMessages, redactedMessages }: Rebase): void {
  ledger.head = head;
  ledger.told = new Map(head.blocks.map((block) => [block.id, block]));
  ledger.items = ledger.items.filter(({ kind }) => kind !== "update");
  ledger.staleMessages = staleMessages ?? countMessages(ledger.items);
  ledger.redactedMessages = redactedMessages ?? countMessages(ledger.items);
  ledger.deleted = deleted ?? ledger.deleted;
  ledger.supersededAt = undefined;
  ledger.due = undefined;
  ledger.longAt = undefined;
}

function noteSent(ledger: Ledger, sent: Sent, items: number): void {
  ledger.usedAt = sent.at;
  if (sent.long) [ledger.longAt, ledger.longItems] = [sent.at, items];
  ledger.renewals = sent.renewal ? ledger.renewals + 1 : 0;
  if (sent.renewal) ledger.renewedAt = sent.at;
  else [ledger.asked, ledger.askedItems] = [sent, items];
  if (sent.pause !== undefined) ledger.pauses = [...ledger.pauses, sent.pause].slice(-MAX_PAUSES);
}

/** The ledger after one entry. Any further fields of `before` are kept. */
export function applyEntry<Message, State extends Ledger<Message>>(before: State, entry: LedgerEntry<Message>): State {
  const ledger = { ...before };
  const { items = [], reply = [] } = entry;
  if (entry.rebase || [...items, ...reply].some(({ kind }) => kind !== "seen")) ledger.usedAt = entry.at;
  if (entry.keep !== undefined) cutBack(ledger, entry.keep);
  if (entry.rebase) rebase(ledger, entry.rebase);
  if (entry.changes?.length) {
    const told = new Map(ledger.told);
    for (const { id, block } of entry.changes) {
      if (supersedes(told.get(id), block)) ledger.supersededAt ??= entry.supersededAt ?? entry.at;
      if (block) told.set(id, block);
      else told.delete(id);
    }
    ledger.told = told;
  }
  if (items.length || reply.length) ledger.items = ledger.items.concat(items, reply);
  if (entry.rebase || entry.carried || updatesIn(items).length) ledger.carried = entry.carried ?? [];
  if (entry.sent) noteSent(ledger, entry.sent, ledger.items.length - reply.length);
  ledger.pauses = entry.pauses ?? ledger.pauses;
  if (entry.clear) cutBack(ledger, 0);
  if (entry.clear || entry.quotes) {
    const lists = Object.entries({ ...(!entry.clear && ledger.quotes), ...entry.quotes });
    ledger.quotes = Object.fromEntries(lists.filter(([, passages]) => passages.length));
  }
  ledger.due = entry.due ?? ledger.due;
  return ledger;
}

/** The changes that turn what was told into these blocks. */
export function changesBetween(told: ReadonlyMap<string, Block>, blocks: readonly Block[]): Change[] {
  const ids = new Set(blocks.map(({ id }) => id));
  const removed = [...told.values()].filter(({ id, once }) => !ids.has(id) && !once);
  const changed = blocks.filter(({ id, text }) => told.get(id)?.text !== text);
  return [...removed.map(({ id }) => ({ id, block: null })), ...changed.map((block) => ({ id: block.id, block }))];
}

/** An entry that makes an empty ledger a copy of this one. The two then share a cache. */
export function forkEntry<Message>(ledger: Ledger<Message>): Omit<LedgerEntry<Message>, "at"> {
  const { head, told, items, deleted, staleMessages, redactedMessages, supersededAt, quotes, due, carried, asked } =
    ledger;
  return {
    rebase: head && { reason: "start", head, deleted, staleMessages, redactedMessages },
    changes: changesBetween(new Map(head?.blocks.map((block) => [block.id, block])), [...told.values()]),
    supersededAt,
    items: [...items],
    quotes,
    due,
    carried,
    sent: asked,
    pauses: ledger.pauses,
  };
}
