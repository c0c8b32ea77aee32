import { align } from "../ledger/align.js";
import { countMessages, EMPTY_LEDGER } from "../ledger/state.js";
import { marksIn } from "../wire/marks.js";
import { fingerprintOf, quickHash } from "./fingerprint.js";
import type { Head } from "./head.js";
import { addedBy, cutBack, notePlaces, storable, systemText } from "./head.js";
import type { Place } from "./links.js";
import type { ClientRequest } from "./request.js";
import { holdsAny, refrozen, type Withdrawal, withdrawals } from "./withdrawal.js";

/** A head that a request may safely go on from. */
export interface Choice {
  head: Head;
  /** How many of the request's messages it held. */
  known: number;
  /** The request holds all that its last one did. */
  extends: boolean;
  /** It differs from that one before its last turn, so more than a heartbeat or a retry has gone. */
  edited?: boolean;
  /** Set where the prefix had to change: why, and from which message on. */
  broken?: { cause?: string; from: number };
  /** The heads that hold a credential which the client has withdrawn. */
  tainted: string[];
}

/** All but the model and the text that a head's requests must agree in. The order of the tools does not count. */
function keyOf({ wire, body, tools, system }: ClientRequest): string {
  const others = system.filter(
    (message) => !systemText(wire, [message]) || wire.partsOf(message).some(({ text }) => typeof text !== "string"),
  );
  const hashes = [...tools, ...others].map((one) => fingerprintOf(one).hash).sort();
  return quickHash(
    JSON.stringify([hashes, Boolean(body.instructions), marksIn(system).map(({ ttl }) => ttl)]),
  ).toString(36);
}

/** A head with the request's own text. It keeps the rhythm of the conversation. */
function freshHead(request: ClientRequest, key: string, latest?: Head): Head {
  const { model, tools, system } = request;
  const ledger = { ...storable(EMPTY_LEDGER), pauses: latest?.ledger.pauses ?? [] };
  return {
    id: crypto.randomUUID(),
    model: model.id,
    key,
    toolOrder: tools.map((tool) => fingerprintOf(tool).hash),
    system,
    notes: [],
    turnStart: 0,
    ledger,
  };
}

/** A head without its notes, and with other system messages. */
export function restarted(head: Head, system: Head["system"]): Head {
  const items = head.ledger.items.filter(({ kind }) => kind !== "update");
  return {
    ...head,
    system,
    told: undefined,
    notes: [],
    ledger: { ...head.ledger, items, supersededAt: undefined, longAt: undefined },
  };
}

export function chooseHead(request: ClientRequest, current: string, { conversation, proven, trail }: Place): Choice {
  const { wire, hashes, anchor, model, system } = request;
  const key = keyOf(request);
  const all = (conversation?.heads ?? []).map((stored) => {
    const { messages: known, keep } = align(stored.ledger.items, hashes.slice(0, anchor + 1));
    const head = cutBack(wire, stored, keep);
    const frozen = systemText(wire, head.system);
    return { stored, head, known, extends: keep === undefined, frozen, notes: head.notes.map(addedBy) };
  });
  // A head that went on with other messages may be another person's, who had the same start. One turn aside with other
  // tools is a heartbeat, which the client has dropped from its history since.
  const keysInUse = all.flatMap((one) => (one.extends ? one.head.key : []));
  const owned = all.filter(
    (one) =>
      proven &&
      keysInUse.length &&
      (one.extends || (one.known >= one.head.turnStart && !keysInUse.includes(one.head.key))),
  );
  const withdrawnFrom = withdrawals(
    current,
    owned.flatMap(({ head, frozen, notes }) => [frozen, head.told ?? frozen, ...notes]),
  );
  let best: ((typeof all)[number] & { withdrawal?: Withdrawal }) | undefined;
  for (const one of all.filter(({ head }) => head.key === key && head.model === model.id)) {
    const told = one.head.told ?? one.frozen;
    const settled = told === current && (!one.notes.length || owned.includes(one));
    const withdrawal = settled ? undefined : withdrawnFrom([one.frozen, told, ...one.notes]);
    const fits = !withdrawal || !holdsAny(one.frozen, withdrawal);
    if (fits || !best) best = { ...one, withdrawal };
    if (fits) break;
  }
  const [latest] = all;
  const lost = best?.withdrawal?.credentials ?? [];
  const lately =
    latest && latest.head !== best?.head ? withdrawnFrom([latest.stored.told ?? latest.frozen]).credentials : [];
  const tainted = all
    .filter(({ stored, frozen }) =>
      [...lost, ...lately].some((value) => [frozen, ...stored.notes.map(addedBy)].some((text) => text.includes(value))),
    )
    .map(({ head }) => head.id);

  if (!best) {
    const other = latest?.head.model === model.id ? "the tools changed" : "the model changed";
    const cause = latest
      ? other
      : trail.replies.length
        ? "it could not be told for sure which conversation this is"
        : undefined;
    return {
      head: freshHead(request, key, latest?.head),
      known: 0,
      extends: false,
      broken: { cause, from: 0 },
      tainted,
    };
  }
  const { head, known, withdrawal, frozen, notes } = best;
  const choice = {
    head,
    known,
    extends: best.extends,
    edited: known < head.turnStart,
    tainted,
  };
  if (!withdrawal?.lines.size) return choice;
  const cause = lost.length
    ? "something like a credential was taken out of the system text"
    : !withdrawal.isLarge
      ? "a line of the system text was replaced or taken out, and this history could still be someone else's"
      : "a passage was taken out of the system text";
  if (!holdsAny(frozen, withdrawal)) {
    const cut = cutBack(wire, head, notePlaces(head)[notes.findIndex((note) => holdsAny(note, withdrawal))] ?? 0);
    return { ...choice, head: cut, broken: { cause, from: countMessages(cut.ledger.items) - 1 } };
  }
  const kept = refrozen(wire, head.system, system, withdrawal);
  const isClean = !withdrawnFrom([systemText(wire, kept)]).lines.size;
  // The old head stays too, since a client may go back to it, as to its first channel.
  return {
    ...choice,
    head: { ...restarted(head, isClean ? kept : system), id: crypto.randomUUID() },
    broken: { cause, from: 0 },
  };
}
