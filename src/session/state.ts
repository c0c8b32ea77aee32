import type { Block } from "../prompt/blocks.js";
import { NOTHING_DELETED } from "./deletion.js";
import type { Deleted, Entry, Head, Item, Quotes, RequestRecord, Usage, Values } from "./record.js";
import { redactor } from "./redact.js";

/** What a session's entries add up to. It is never changed in place. */
export interface SessionState {
  head?: Head;
  /** The head with its updates: what the model has been told. */
  told: ReadonlyMap<string, Block>;
  items: readonly Item[];
  /** When a note first superseded text that is still in the head or in an earlier note. */
  supersededAt?: number;
  quotes: Quotes;
  deleted: Deleted;
  values: Values;
  turns: number;
  /** When the cache was last used. */
  usedAt: number;
  /** The latest request on this history, and how many items it and its reply covered. */
  last?: RequestRecord & { items: number };
  usage: Usage;
}

export const NO_USAGE: Usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };

export const EMPTY: SessionState = {
  told: new Map(),
  items: [],
  quotes: {},
  deleted: NOTHING_DELETED,
  values: {},
  turns: 0,
  usedAt: 0,
  usage: NO_USAGE,
};

export const addUsage = (a: Usage, b: Usage): Usage => ({
  input: a.input + b.input,
  cacheRead: a.cacheRead + b.cacheRead,
  cacheWrite: a.cacheWrite + b.cacheWrite,
  output: a.output + b.output,
});

/** Ids that one API made can hold characters that another refuses. */
const portable = <Part extends object>(part: Part): Part =>
  "toolCallId" in part ? { ...part, toolCallId: String(part.toolCallId).replace(/[^\w-]/g, "_") } : part;

/** An item as any model takes it under a new head. Signed reasoning and provider ids were bound to the old one. */
function unbound(item: Item): Item[] {
  if (item.kind === "update") return [];
  if (item.kind !== "message") return [item];
  const { message } = item;
  if (message.role === "tool") return [{ ...item, message: { ...message, content: message.content.map(portable) } }];
  if (message.role !== "assistant") return [item];
  const content = message.content
    .filter((part) => part.type !== "reasoning" && (part.type !== "text" || part.text.trim()))
    .map(({ providerOptions, ...part }) => {
      const phase = providerOptions?.openai?.phase;
      return { ...portable(part), ...(phase ? { providerOptions: { openai: { phase } } } : {}) };
    });
  return content.length ? [{ kind: "message", message: { role: "assistant", content } }] : [];
}

/** Whether a change takes any line away, as against only adding some. */
function supersedes(before: Block | undefined, after: Block | null): boolean {
  const lines = new Set(after?.text.split("\n"));
  return Boolean(before?.text.split("\n").some((line) => line && !lines.has(line)));
}

export function apply(state: SessionState, entry: Entry): SessionState {
  const next = { ...state };
  if (entry.turn) next.turns++;
  if (entry.turn || entry.rebase || entry.items || entry.request) next.usedAt = entry.at;
  if (entry.keep !== undefined) Object.assign(next, { items: state.items.slice(0, entry.keep), last: undefined });
  if (entry.rebase) {
    next.head = entry.rebase.head;
    next.told = new Map(next.head.blocks.map((block) => [block.id, block]));
    next.deleted = entry.rebase.deleted ?? state.deleted;
    const [redact, { spare = Number.POSITIVE_INFINITY }] = [redactor(next.deleted), entry.rebase];
    next.items = next.items.flatMap((item, index) => unbound(index < spare ? redact(item) : item));
    next.supersededAt = undefined;
    next.last = undefined;
  }
  if (entry.changes?.length) {
    const told = new Map(next.told);
    for (const { id, block } of entry.changes) {
      if (supersedes(told.get(id), block)) next.supersededAt ??= entry.supersededAt ?? entry.at;
      if (block) told.set(id, block);
      else told.delete(id);
    }
    next.told = told;
  }
  if (entry.items || entry.reply) next.items = next.items.concat(entry.items ?? [], entry.reply ?? []);
  if (entry.request) {
    next.usage = addUsage(state.usage, entry.request.usage);
    if (!entry.request.extra) next.last = { ...entry.request, items: next.items.length };
  }
  if (entry.clear) Object.assign(next, { items: [], quotes: {}, last: undefined });
  if (entry.quotes) {
    const lists = Object.entries({ ...next.quotes, ...entry.quotes });
    next.quotes = Object.fromEntries(lists.filter(([, passages]) => passages.length));
  }
  if (entry.values) {
    const values = Object.entries({ ...state.values, ...entry.values });
    next.values = Object.fromEntries(values.filter(([, value]) => value != null));
  }
  return next;
}

/** The session as it stood when an entry's request was sent. */
export function stateAtRequest(before: SessionState, { request, ...entry }: Entry): SessionState {
  const state = apply(before, { ...entry, reply: undefined, clear: undefined });
  return { ...state, items: [...(request?.alone ? [] : state.items), ...(request?.extra ?? [])] };
}
