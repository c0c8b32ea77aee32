import { applyPatch, reversePatch, type StructuredPatch, structuredPatch } from "diff";
import type { Block } from "../ledger/blocks.js";
import { WHOLE_TEXT } from "../ledger/notes.js";
import { applyEntry, countMessages, NOTHING_DELETED, updatesIn } from "../ledger/state.js";
import type { Ledger } from "../ledger/types.js";
import type { Wire, WireMessage } from "../wire/wire.js";

/** One prefix that a conversation keeps cached. Heartbeats with other tools, or another channel, have their own. */
export interface Head {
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
  /** For each note, the patch that takes it back. */
  undo: StructuredPatch[];
  /** The messages from one place up to another, whose reasoning was signed for a prefix that is gone. */
  stale?: [number, number];
  /** How many messages came before its last turn. */
  turnStart: number;
  /** Its history reaches to the anchor of its last request. */
  ledger: Omit<Ledger<never>, "head" | "told">;
}

/** Past this many changed lines, a note is not worth finding. */
const MAX_EDITS = 1000;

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
export const ledgerOf = ({ ledger, told }: Head, frozen = ""): Ledger<never> => ({
  ...ledger,
  head: { blocks: [blockOf(frozen)], tools: [] },
  told: new Map([[WHOLE_TEXT, blockOf(told ?? frozen)]]),
});

/** A head keeps its own texts. The ledger's list of deleted ones is left out, since a client's messages are never changed. */
export const storable = ({ head: _, told: __, ...ledger }: Ledger<never>): Head["ledger"] => ({
  ...ledger,
  carried: [],
  deleted: NOTHING_DELETED,
  due: undefined,
});

export const undoOf = (before: string, after: string): StructuredPatch | undefined =>
  structuredPatch("", "", after, before, "", "", { context: 0, maxEditLength: MAX_EDITS });

/** The lines that a note brought. */
export const addedBy = ({ hunks }: StructuredPatch): string =>
  hunks.flatMap(({ lines }) => lines.filter((line) => line.startsWith("-")).map((line) => line.slice(1))).join("\n");

/** Where each note stands among a head's items. */
export const notePlaces = ({ ledger }: Head): number[] =>
  ledger.items.flatMap(({ kind }, index) => (kind === "update" ? index : []));

/** A head as it was with only its first `keep` items. The notes among the rest are taken back. */
export function cutBack(head: Head, keep: number | undefined): Head {
  if (keep === undefined) return head;
  const ledger = storable(applyEntry(ledgerOf(head), { at: 0, keep }));
  const notes = updatesIn(ledger.items).length;
  const told = notes ? head.undo.slice(notes).reduceRight(patched, head.told ?? "") : undefined;
  const stale = head.stale?.map((place) => Math.min(place, countMessages(ledger.items))) as Head["stale"];
  return {
    ...head,
    told,
    stale,
    undo: head.undo.slice(0, notes),
    ledger: { ...ledger, supersededAt: notes ? ledger.supersededAt : undefined },
  };
}

function patched(text: string, patch: StructuredPatch): string {
  const result = applyPatch(text, patch, { autoConvertLineEndings: false });
  if (result === false) throw new Error("a stored note does not fit its text");
  return result;
}

/** The text of some system messages after the notes that these patches take back. */
export const toldBy = (wire: Wire, system: WireMessage[], undo: StructuredPatch[]): string | undefined =>
  undo.length ? undo.map((patch) => reversePatch(patch)).reduce(patched, systemText(wire, system)) : undefined;
