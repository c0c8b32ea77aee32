import { sha256 } from "../disk/hash.js";
import { isEmpty } from "../session/deletion.js";
import type { Entry, Item, Step } from "../session/record.js";
import { apply, EMPTY, type SessionState } from "../session/state.js";
import { assistantItem, closingItems, userItem } from "../session/transcript.js";

/** A message as the client has it. A session also holds what no client sees: notes, tool calls and reasoning. */
export interface Said {
  role: "user" | "assistant";
  text: string;
}

/** What a session knows of its client's history, kept in `values.client`. Its size does not grow with that history. */
export type Mark = {
  /** Of all the messages so far. */
  hash: string;
  /** Of what the model got besides those messages: each turn's facts, tool calls and results. */
  trace: string;
  /** A turn has stored steps since, and did not finish. */
  open?: boolean;
  /** The client sends its whole history each time. */
  resends?: boolean;
  /** The guest or group, in a session from before `values.person`. */
  who?: string;
  user?: string;
};

export const markOf = ({ values }: SessionState): Mark | undefined => values.client as Mark | undefined;

/** Whether the session holds exactly the history with this hash. */
export const endsAt = (state: SessionState, hash: string | undefined): boolean =>
  markOf(state)?.hash === hash && !markOf(state)?.open;

/** Clients trim messages and change their line ends, which is no edit. */
export function extendHash(hash: string, { role, text }: Said): string {
  const plain = text.trim().replaceAll("\r\n", "\n");
  return plain ? sha256(`${hash} ${role} ${plain}`) : hash;
}

/** The hash of the first n messages, at index n. */
export function prefixHashes(history: readonly Said[], start = ""): string[] {
  const hashes = [start];
  for (const said of history) hashes.push(extendHash(hashes.at(-1) as string, said));
  return hashes;
}

/** A session as it was when it held the client's first `count` messages. */
export interface Snapshot {
  count: number;
  state: SessionState;
  /** How many of its items the session still begins with. */
  shared: number;
}

export const NOTHING_KNOWN: Snapshot = { count: 0, state: EMPTY, shared: 0 };

/** Replays a log to the longest of these prefixes that it ever held, even one that was compacted or rewound since. */
export function snapshotAt(entries: readonly Entry[], counts: ReadonlyMap<string, number>): Snapshot {
  let [state, best] = [EMPTY, NOTHING_KNOWN];
  for (const entry of entries) {
    state = apply(state, entry);
    const mark = markOf(state);
    const count = mark && !mark.open ? counts.get(mark.hash) : undefined;
    if (count && count >= best.count) best = { count, state, shared: 0 };
  }
  const differs = best.state.items.findIndex((item, index) => item !== state.items[index]);
  return { ...best, shared: differs < 0 ? best.state.items.length : differs };
}

/** Items for messages that no session holds, in the order that every API takes: the user first, then by turns. */
export function importedItems(before: readonly Item[], messages: readonly Said[]): Item[] {
  const runs: Said[] = messages[0]?.role === "assistant" ? [{ role: "user", text: "(no message)" }] : [];
  for (const { role, text } of messages) {
    const last = runs.at(-1);
    if (last?.role === role) last.text += `\n\n${text}`;
    else runs.push({ role, text });
  }
  return [...closingItems(before), ...runs.map(({ role, text }) => (role === "user" ? userItem : assistantItem)(text))];
}

/** Takes a session back to its own past. Events that the dropped turns had taken in wait for a turn again. */
export function rewindStep(now: SessionState, { state: { items, values, quotes }, shared }: Snapshot): Step {
  const pending = [...new Set([...(values.pending ?? []), ...(now.values.pending ?? [])])];
  return {
    keep: shared,
    quotes: { ...quotes, ...now.quotes },
    items: items.slice(shared),
    values: {
      rebase: shared < now.items.length || !isEmpty(now.deleted) ? "history" : now.values.rebase,
      opening: values.opening ?? null,
      date: values.date ?? null,
      pending: pending.length ? pending : null,
    },
  };
}
