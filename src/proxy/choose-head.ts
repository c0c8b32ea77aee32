import { align } from "../ledger/align.js";
import { countMessages, EMPTY_LEDGER } from "../ledger/state.js";
import { marksIn } from "../wire/marks.js";
import { fingerprintOf, quickHash } from "./fingerprint.js";
import type { ProxyHead } from "./head.js";
import { addedBy, cutBack, notePlaces, restarted, storable, systemText } from "./head.js";
import type { Place } from "./links.js";
import type { ClientRequest } from "./request.js";
import { holdsAny, refrozen, type Withdrawal, type WithdrawnFrom, withdrawals } from "./withdrawal.js";

/** A head that a request may safely go on from. */
export interface Choice {
  head: ProxyHead;
  /** How many of the request's messages it held. */
  known: number;
  /** The request holds all that its last one did. */
  extends: boolean;
  /** It differs from that one before its last turn, so more than a heartbeat or a retry has gone. */
  edited?: boolean;
  /** Set where the prefix had to change: why, and from which message on. */
  broken?: { cause?: string; from: number };
  /** The client has withdrawn a credential, which the other heads may hold too. */
  losesCredential: boolean;
}

/** All but the model and the text that a head's requests must agree in. The order of the tools does not count. */
function headKeyOf({ wire, body, tools, system }: ClientRequest): string {
  const others = system.filter(
    (message) => !systemText(wire, [message]) || wire.partsOf(message).some(({ text }) => typeof text !== "string"),
  );
  const hashes = [...tools, ...others].map((one) => fingerprintOf(one).hash).sort();
  return quickHash(
    JSON.stringify([hashes, Boolean(body.instructions), marksIn(system).map(({ ttl }) => ttl)]),
  ).toString(36);
}

/** A head with the request's own text. It keeps the rhythm of the conversation. */
function freshHead(request: ClientRequest, key: string, latest?: ProxyHead): ProxyHead {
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

/** A stored head, cut back to what it shares with a request. */
interface Candidate {
  stored: ProxyHead;
  head: ProxyHead;
  known: number;
  extends: boolean;
  frozen: string;
  /** The lines that each of its notes brought. */
  added: string[];
}

function candidateOf({ wire, hashes, anchor }: ClientRequest, stored: ProxyHead): Candidate {
  const { messages: known, keep } = align(stored.ledger.items, hashes.slice(0, anchor + 1));
  const head = cutBack(wire, stored, keep);
  return {
    stored,
    head,
    known,
    extends: keep === undefined,
    frozen: systemText(wire, head.system),
    added: head.notes.map(addedBy),
  };
}

const textsOf = ({ head, frozen, added }: Candidate): string[] => [frozen, head.told ?? frozen, ...added];

/**
 * The heads whose text is surely this client's. One that went on with other messages may be another person's, who had
 * the same start. But one turn aside with other tools is a heartbeat, which the client has dropped from its history.
 */
function ownHeads(candidates: Candidate[]): Candidate[] {
  const keys = candidates.flatMap((one) => (one.extends ? one.head.key : []));
  const isAside = ({ head, known }: Candidate): boolean =>
    keys.length > 0 && known >= head.turnStart && !keys.includes(head.key);
  return candidates.filter((one) => one.extends || isAside(one));
}

function causeOfFresh({ model, tools }: ClientRequest, { trail }: Place, latest?: ProxyHead): string | undefined {
  if (!latest)
    return trail.replies.length ? "no earlier request is known for sure to be this conversation's" : undefined;
  if (latest.model !== model.id) return "the model changed";
  const sameTools =
    tools.length === latest.toolOrder.length &&
    tools.every((tool) => latest.toolOrder.includes(fingerprintOf(tool).hash));
  return sameTools ? "the system messages changed in more than their text" : "the tools changed";
}

function causeOf({ credentials, isLarge }: Withdrawal): string {
  if (credentials.length) return "something like a credential was taken out of the system text";
  if (isLarge) return "a passage was taken out of the system text";
  return "a line of the system text was replaced or taken out, and this history could still be someone else's";
}

/** A candidate without the withdrawn lines: it loses the notes that brought them, or else part of its system text. */
function without(
  request: ClientRequest,
  { head, frozen, added }: Candidate,
  withdrawal: Withdrawal,
  withdrawnFrom: WithdrawnFrom,
): Pick<Choice, "head" | "broken"> {
  const { wire, system } = request;
  const cause = causeOf(withdrawal);
  if (!holdsAny(frozen, withdrawal)) {
    const cut = cutBack(wire, head, notePlaces(head)[added.findIndex((text) => holdsAny(text, withdrawal))] ?? 0);
    return { head: cut, broken: { cause, from: countMessages(cut.ledger.items) - 1 } };
  }
  const kept = refrozen(wire, head.system, system, withdrawal);
  const isClean = !withdrawnFrom([systemText(wire, kept)]).lines.size;
  // With a new id, the old head stays too. A client may go back to it, as to its first channel.
  return { head: { ...restarted(head, isClean ? kept : system), id: crypto.randomUUID() }, broken: { cause, from: 0 } };
}

/** The latest head that suits a request and can keep its system text, or else the nearest that can be made. */
export function chooseHead(request: ClientRequest, current: string, place: Place): Choice {
  const key = headKeyOf(request);
  const candidates = (place.conversation?.heads ?? []).map((stored) => candidateOf(request, stored));
  const own = place.proven ? ownHeads(candidates) : [];
  const withdrawnFrom = withdrawals(current, own.flatMap(textsOf));

  let best: { candidate: Candidate; withdrawal?: Withdrawal } | undefined;
  for (const candidate of candidates.filter(({ head }) => head.key === key && head.model === request.model.id)) {
    const { head, frozen } = candidate;
    const isUnchanged = (head.told ?? frozen) === current && (!head.notes.length || own.includes(candidate));
    const withdrawal = isUnchanged ? undefined : withdrawnFrom(textsOf(candidate));
    const keepsSystem = !withdrawal || !holdsAny(frozen, withdrawal);
    if (keepsSystem || !best) best = { candidate, withdrawal };
    if (keepsSystem) break;
  }

  const [latest] = candidates;
  const sinceLatest =
    latest && latest.stored !== best?.candidate.head ? withdrawnFrom([latest.stored.told ?? latest.frozen]) : undefined;
  const losesCredential = [best?.withdrawal, sinceLatest].some((one) => one?.credentials.length);
  if (!best) {
    const broken = { cause: causeOfFresh(request, place, latest?.head), from: 0 };
    return { head: freshHead(request, key, latest?.head), known: 0, extends: false, broken, losesCredential };
  }
  const { candidate, withdrawal } = best;
  const { head, known } = candidate;
  const choice = { head, known, extends: candidate.extends, edited: known < head.turnStart, losesCredential };
  return withdrawal?.lines.size ? { ...choice, ...without(request, candidate, withdrawal, withdrawnFrom) } : choice;
}
