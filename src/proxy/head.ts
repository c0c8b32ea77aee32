import type { Block } from "../ledger/blocks.js";
import type { Hunk } from "../ledger/line-diff.js";
import { WHOLE_TEXT } from "../ledger/notes.js";
import { applyEntry, countMessages, NOTHING_DELETED, updatesIn } from "../ledger/state.js";
import type { Ledger } from "../ledger/types.js";
import type { Wire, WireMessage } from "../wire/wire.js";

/** One prefix that a conversation keeps cached. Heartbeats with other tools, or another channel, have their own. */
export interface ProxyHead {
  id: string;
  /** It serves only requests with this model and this key, which stands for their tools. */
  model: string;
  key: string;
  /** The tools' hashes, in the order in which they were first sent. */
  toolOrder: number[];
  /** The system messages as they were first sent. */
  system: WireMessage[];
  /** Their text with the notes applied, where there are any. */
  told?: string;
  /** What each note changed. */
  notes: Hunk[][];
  /** The messages from one place up to another, whose reasoning was signed for a prefix that is gone. */
  stale?: [number, number];
  /** It may hold a credential that was withdrawn, so its last request must not be renewed. */
  retired?: boolean;
  /** How many messages came before its last turn. */
  turnStart: number;
  /** Its history reaches to the anchor of its last request. */
  ledger: Omit<Ledger<never>, "head" | "told">;
}

export const systemText = (wire: Wire, system: WireMessage[]): string =>
  system
    .flatMap(wire.partsOf)
    .flatMap(({ text }) => (typeof text === "string" ? text : []))
    .join("\n");

export const blockOf = (text: string): Block => ({
  id: WHOLE_TEXT,
  kind: "section",
  section: WHOLE_TEXT,
  placement: "stable",
  text,
});

/** `frozen` is the text of the head's system messages. */
export const ledgerOf = ({ ledger, told }: ProxyHead, frozen = ""): Ledger<never> => ({
  ...ledger,
  head: { blocks: [blockOf(frozen)], tools: [] },
  told: new Map([[WHOLE_TEXT, blockOf(told ?? frozen)]]),
});

/** A head keeps its own texts. The ledger's list of deleted ones is left out, since a client's messages are never changed. */
export const storable = ({ head: _, told: __, ...ledger }: Ledger<never>): ProxyHead["ledger"] => ({
  ...ledger,
  carried: [],
  deleted: NOTHING_DELETED,
  due: undefined,
});

/** The lines that a note brought. */
export const addedBy = (hunks: Hunk[]): string => hunks.flatMap(({ added }) => added).join("\n");

/** The text of some system messages after these notes. */
export function toldBy(wire: Wire, system: WireMessage[], notes: Hunk[][]): string | undefined {
  if (!notes.length) return undefined;
  const lines = systemText(wire, system).split("\n");
  for (const { line, removed, added } of notes.flat()) lines.splice(line, removed.length, ...added);
  return lines.join("\n");
}

/** Where each note stands among a head's items. */
export const notePlaces = ({ ledger }: ProxyHead): number[] =>
  ledger.items.flatMap(({ kind }, index) => (kind === "update" ? index : []));

/** A head as it was with only its first `keep` items. The notes among the rest are taken back. */
export function cutBack(wire: Wire, head: ProxyHead, keep: number | undefined): ProxyHead {
  if (keep === undefined) return head;
  const ledger = storable(applyEntry(ledgerOf(head), { at: 0, keep }));
  const count = updatesIn(ledger.items).length;
  const notes = head.notes.slice(0, count);
  const told = count === head.notes.length ? head.told : toldBy(wire, head.system, notes);
  const stale = head.stale?.map((place) => Math.min(place, countMessages(ledger.items))) as ProxyHead["stale"];
  return {
    ...head,
    told,
    stale,
    notes,
    ledger: { ...ledger, supersededAt: count ? ledger.supersededAt : undefined },
  };
}

/** A head without its notes, and with other system messages. */
export function restarted(head: ProxyHead, system: ProxyHead["system"]): ProxyHead {
  const items = head.ledger.items.filter(({ kind }) => kind !== "update");
  return {
    ...head,
    system,
    told: undefined,
    notes: [],
    ledger: { ...head.ledger, items, supersededAt: undefined, longAt: undefined },
  };
}
