import { applyEntry, EMPTY_LEDGER, forkEntry } from "../ledger/state.js";
import type { Ledger } from "../ledger/types.js";
import { stated } from "../text/values.js";
import type { ModelMessage } from "../wire/ai-sdk.js";
import type { Usage } from "../wire/wire.js";
import type { Entry, RequestRecord, SessionInfo, SessionRecords, Step } from "./format.js";
import { FORMAT } from "./format.js";
import type { Spent } from "./spent.js";
import { NOTHING_SPENT, withRequest } from "./spent.js";

/** What a session's entries add up to. It is never changed in place. */
export interface SessionState extends Ledger<ModelMessage>, SessionInfo, SessionRecords {
  turns: number;
  usage: Usage;
  /** Of the requests whose price is known, and how many others there were. */
  spent: Spent;
  /** The requests that only kept the cache alive. They count in `spent` too, and not in `usage`. */
  warmings: { count: number; spent: Spent };
  /** The last of those found no cache, so no more are sent in this pause. */
  renewalMissed?: boolean;
  /** The latest request on this history, and how many items it and its reply covered. */
  last?: RequestRecord & { items: number };
}

export const NO_USAGE: Usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };

const NO_RECORDS: SessionRecords = { choices: {}, inbox: {}, latest: {}, client: {} };

export const EMPTY: SessionState = {
  ...EMPTY_LEDGER,
  ...NO_RECORDS,
  kind: { type: "chat" },
  turns: 0,
  spent: NOTHING_SPENT,
  warmings: { count: 0, spent: NOTHING_SPENT },
  usage: NO_USAGE,
};

export const addUsage = (a: Usage, b: Usage): Usage => ({
  input: a.input + b.input,
  cacheRead: a.cacheRead + b.cacheRead,
  cacheWrite: a.cacheWrite + b.cacheWrite,
  output: a.output + b.output,
  ...(a.input + b.input > 0 && [a, b].every((one) => one.cacheUnreported || !one.input) && { cacheUnreported: true }),
});

const patched = (record: object, patch: unknown): object =>
  Object.fromEntries(Object.entries({ ...record, ...stated(patch as object) }).filter(([, value]) => value !== null));

export function apply(state: SessionState, entry: Entry): SessionState {
  const { turn, request, renewed, set = {} } = entry;
  const next = applyEntry(state, entry);
  if (turn) next.turns++;
  if (entry.keep !== undefined || entry.rebase) next.last = undefined;
  const paid = request ?? renewed;
  if (paid) {
    if (request) next.usage = addUsage(state.usage, request.usage);
    next.spent = withRequest(state.spent, entry);
    if (!renewed?.failure) next.usedAt = entry.sent?.at ?? entry.at;
    next.renewalMissed = renewed?.missed;
  }
  if (renewed) next.warmings = { count: state.warmings.count + 1, spent: withRequest(state.warmings.spent, entry) };
  if (request && !request.extra) next.last = { ...request, items: next.items.length };
  if (entry.clear) next.last = undefined;
  for (const [key, value] of Object.entries(stated(set))) {
    Reflect.set(next, key, key in NO_RECORDS ? patched(Reflect.get(state, key), value) : (value ?? undefined));
  }
  return next;
}

export const stamped = (step: Step): Entry => ({ v: FORMAT, at: Date.now(), ...step });

/** The session as it would be once a step was stored. */
export const stateAfter = (state: SessionState, step: Step): SessionState => apply(state, stamped(step));

/** The session with the items that one request adds to its history, or sends in its place. */
export function withExtra(state: SessionState, { extra = [], alone }: Partial<RequestRecord> = {}): SessionState {
  return stateAfter(state, { keep: alone ? 0 : undefined, items: extra });
}

/** Makes a new session a copy of another. */
export function forkStep(state: SessionState): Step {
  const { kind, party, facts, choices, inbox, latest, client } = state;
  return { ...forkEntry(state), set: { kind, party, facts, choices, inbox, latest, client } };
}
