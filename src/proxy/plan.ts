import { advance, type LedgerInput } from "../ledger/advance.js";
import type { CacheTerms } from "../ledger/cost.js";
import { diffLines } from "../ledger/line-diff.js";
import { REASONS } from "../ledger/reasons.js";
import { applyEntry, countMessages, updatesIn } from "../ledger/state.js";
import type { Update } from "../ledger/types.js";
import { cacheTerms, factsOf } from "../wire/model.js";
import { type Choice, chooseHead } from "./choose-head.js";
import type { Refusable } from "./conversations.js";
import { charsOf } from "./fingerprint.js";
import type { ProxyHead } from "./head.js";
import { blockOf, cutBack, ledgerOf, restarted, storable, systemText } from "./head.js";
import type { Place } from "./links.js";
import type { Marking } from "./marks.js";
import type { ClientRequest } from "./request.js";

/** How one request is to be sent. */
export interface RepairPlan extends Omit<Choice, "broken"> {
  /** Why it cannot extend the last request, if it cannot. */
  cause?: string;
  refused: Refusable[];
  breaks: number;
  marks: Marking;
}

/** A longer note must be under half of the text, or it is no help to the model or the bill. */
const SHORT_NOTE_CHARS = 2000;

/** After this many in a row, a client is taken to change its prefix with every request, so that marks would be wasted. */
const HABITUAL_BREAKS = 3;

/** The proxy renews a request as it was, without its reply, and that cannot buy the long life. */
export function termsOf({ model, retention }: ClientRequest): CacheTerms {
  const terms = cacheTerms(model, retention);
  return { ...terms, long: terms.long && { ...terms.long, byRenewal: false } };
}

/** Claude takes a system message only just before its own turn. */
const fitsAfter = ({ model, messages }: ClientRequest, at: number): boolean =>
  model.api !== "anthropic-messages" || (messages[at + 1]?.role ?? "assistant") === "assistant";

function noteRoleOf(request: ClientRequest, refused: Refusable[]): Update["role"] {
  const { model } = request;
  if (!factsOf(model).systemNotes || model.api === "google-generative-ai" || refused.includes("system notes"))
    return "user";
  return fitsAfter(request, request.anchor) ? "system" : "user";
}

/** A head without the system notes that no longer have their place, as after a turn that got no reply. */
function withFittingNotes(request: ClientRequest, head: ProxyHead): ProxyHead {
  let at = -1;
  const misfit = head.ledger.items.findIndex((item) => {
    if (item.kind !== "update") at++;
    return item.kind === "update" && item.role === "system" && !fitsAfter(request, at);
  });
  return misfit < 0 ? head : cutBack(request.wire, head, misfit);
}

/** A head that sends its messages from `from` on without their signed reasoning. */
export const withStale = (head: ProxyHead, from: number, { messages }: ClientRequest): ProxyHead => ({
  ...head,
  stale: [Math.min(from, head.stale?.[0] ?? from), messages.length],
});

export function planRequest(
  request: ClientRequest,
  place: Place,
  { now, renews }: { now: number; renews: boolean },
): RepairPlan {
  const { wire, model, system, messages, hashes, anchor } = request;
  const { refused = [], altered } = place.conversation ?? {};
  const current = systemText(wire, system);
  let { head, broken, ...choice } = chooseHead(request, current, place);
  head = withFittingNotes(request, head);
  const noteRole = noteRoleOf(request, refused);
  const isStep = wire.speakerOf(messages[anchor] ?? {}) === "tool";
  const frozen = systemText(wire, head.system);
  const told = head.told ?? frozen;
  const before = ledgerOf(head, frozen);
  const input: LedgerInput<never> = {
    head: { blocks: [blockOf(current)], tools: [] },
    now,
    cache: termsOf(request),
    renews,
    follows: factsOf(model).follows,
    // The ledger would start anew to mix the two roles, so a note gets its own afterwards.
    noteRole: refused.includes("system notes") ? "user" : "system",
    add: hashes.slice(countMessages(before.items), anchor + 1).map((hash) => ({ kind: "external", hash })),
    historyChars: () => charsOf(messages),
    ...(isStep && { urgent: "changes", turnLength: 2 }),
  };

  const hunks = told === current ? undefined : diffLines(told.split("\n"), current.split("\n"));
  let bar: string | undefined;
  if (told !== current && !(hunks && frozen && current)) bar = "the system text changed too much for a note";
  if (told !== current || head.notes.length) {
    if (refused.includes("notes")) bar = "the provider has refused a note in this conversation";
    // A note in the user's turn is known only by its tag.
    else if (noteRole === "user" && request.hasNoteTag) bar = "the request holds text that could pass for a note";
  }
  const force = bar || (broken?.from === 0 && told === current) ? "refresh" : undefined;
  let { decision, entry } = advance(before, { ...input, force });
  if ((updatesIn(entry.items ?? [])[0]?.text.length ?? 0) > Math.max(SHORT_NOTE_CHARS, current.length / 2)) {
    bar = "the system text changed too much for a note";
    ({ decision, entry } = advance(before, { ...input, force: "refresh" }));
  }

  if (decision.kind === "rebase") {
    const reason = decision.reason === "expired" ? "the cache had expired" : REASONS[decision.reason];
    if (frozen !== current || head.notes.length) broken = { cause: broken?.cause ?? bar ?? reason, from: 0 };
    head = restarted(head, system);
  } else if (hunks) head = { ...head, told: current, notes: [...head.notes, hunks] };
  entry.items = entry.items?.map((item) => (item.kind === "update" ? { ...item, role: noteRole } : item));
  head = {
    ...head,
    retired: undefined,
    turnStart: isStep ? Math.min(head.turnStart, anchor) : anchor,
    ledger: storable(applyEntry(before, entry)),
  };
  // Reasoning that was signed for the client's own prefix is the client's to look after. A model with a thinking
  // budget binds none, and needs the last.
  if (broken && altered && model.api === "anthropic-messages" && !factsOf(model).thinksByBudget)
    head = withStale(head, broken.from, request);
  // An expired cache says nothing of the client's habits.
  const isBreak = (broken?.cause && !(decision.kind === "rebase" && decision.reason === "expired")) || choice.edited;
  const breaks = isBreak ? (place.conversation?.breaks ?? 0) + 1 : 0;
  const marks = breaks < HABITUAL_BREAKS ? "all" : broken ? "none" : "system";
  return { ...choice, head, cause: broken?.cause, refused, breaks, marks };
}
