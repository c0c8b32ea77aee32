import { REASONS } from "../ledger/reasons.js";
import { changesBetween, countMessages, updatesIn } from "../ledger/state.js";
import type { Change, Head, RebaseReason } from "../ledger/types.js";
import type { Entry, Renewed, Step } from "../session/format.js";
import type { Spent } from "../session/spent.js";
import { NOTHING_SPENT, totalCost, withRequest } from "../session/spent.js";
import { addUsage, apply, EMPTY, NO_USAGE, type SessionState } from "../session/state.js";
import { figure } from "../text/figures.js";
import { lines } from "../text/join.js";
import { listSome, plural } from "../text/notice.js";
import { word } from "../text/quote.js";
import type { TokenCounter } from "../tokens/count.js";
import type { Cost } from "../wire/model.js";
import { cacheTerms, factsOf, isLong } from "../wire/model.js";
import type { Usage } from "../wire/wire.js";
import { blockName } from "./parts.js";

/** What the ledger did to open a turn. */
export interface LedgerStep {
  /** `summary` is the request that compaction makes, and `warming` one that only kept the cache alive. */
  kind: "keep" | "append" | "rebase" | "summary" | "warming";
  reason?: RebaseReason;
  /** The same in a sentence that names what changed. */
  cause: string;
  /** The ids of the blocks that changed. */
  changed: string[];
  /** The update as it was sent, and its size. */
  note?: string;
  noteTokens?: number;
}

export interface TimelineRow extends LedgerStep {
  /** A turn that was compacted on its way has several rows. */
  turn: number;
  /** An ISO 8601 time. */
  at: string;
  trigger: string;
  requests: number;
  /** The input of each of them, so that a first one that missed does not hide among those that did not. */
  inputs: Pick<Usage, "input" | "cacheRead">[];
  /** What the provider reported for those requests. */
  usage: Usage;
  /** In dollars. It is null where the price is unknown. */
  cost: Cost | null;
  /** Why a request did not find the cache, where one did not. `cause` says so too. */
  miss?: string;
}

function changeList({ told }: SessionState, changes: readonly Change[]): string {
  const named = changes.map(({ id, block }) => {
    const name = word(blockName(id));
    const subject = id.startsWith("file:") ? name : `the ${id.startsWith("skill:") ? "skill" : "section"} ${name}`;
    return `${subject} ${!block ? "was removed" : told.has(id) ? "changed" : "was added"}`;
  });
  return listSome(named, 5);
}

/** How two lists of tools differ, given each tool's text or hash by its name. */
export function toolChanges(before: ReadonlyMap<string, unknown>, after: ReadonlyMap<string, unknown>): string {
  const changes = [...new Set([...before.keys(), ...after.keys()])]
    .filter((name) => before.get(name) !== after.get(name))
    .sort()
    .map(
      (name) =>
        `the tool ${word(name)} ${!after.has(name) ? "was removed" : before.has(name) ? "changed" : "was added"}`,
    );
  return listSome(changes, 5) || "the tools changed their order";
}

const toolTexts = (head?: Head): Map<string, string> =>
  new Map(head?.tools.map((tool) => [tool.name, JSON.stringify(tool)]));

export function modelName({ model }: Partial<Head> = {}): string {
  if (!model) return "no model";
  return model.id ? `${model.provider}/${model.id} on ${model.api}` : model.api;
}

export function describeStep(before: SessionState, step: Step, count: TokenCounter): LedgerStep {
  if (step.rebase) {
    const { reason, head } = step.rebase;
    const changes = before.head ? changesBetween(before.told, head.blocks) : [];
    const detail =
      reason === "tools"
        ? toolChanges(toolTexts(before.head), toolTexts(head))
        : reason === "model" && modelName(head) !== modelName(before.head)
          ? `from ${modelName(before.head)} to ${modelName(head)}`
          : changeList(before, changes);
    const cause = REASONS[reason] + (detail && ` (${detail})`);
    return { kind: "rebase", reason, cause, changed: changes.map(({ id }) => id) };
  }
  const changes = step.changes ?? [];
  const updates = updatesIn(step.items ?? []);
  const effort = updates.findLast((one) => one.effort)?.effort;
  const tools = updates.flatMap(({ tools: { added = [], restored = [], removed = [] } = {} }) => [
    ...[...added.map(({ name }) => name), ...restored].map((name) => `the tool ${word(name)} was added`),
    ...removed.map((name) => `the tool ${word(name)} was removed`),
  ]);
  if (!changes.length && !updates.length) return { kind: "keep", cause: "the prompt did not change", changed: [] };
  const note = lines(...updates.map(({ text }) => text));
  const causes = [changeList(before, changes), listSome(tools, 5), effort && `the thinking level became ${effort}`];
  return {
    kind: "append",
    cause: causes.filter(Boolean).join(", ") || "notes that an edit had cut were repeated",
    changed: changes.map(({ id }) => id),
    note,
    noteTokens: count(note),
  };
}

function durationText(ms: number): string {
  const minutes = Math.round(ms / 60_000);
  return minutes < 120 ? plural(minutes, "minute") : plural(Math.round(minutes / 60), "hour");
}

interface LastRequest {
  input: number;
  at: number;
  long?: boolean;
  /** The history has been cut back since. */
  cut?: boolean;
}

/** Why a request that should have extended the last one found little of it cached. */
function missOf(
  before: SessionState,
  { at, sent }: Entry,
  { model, usage }: Renewed,
  { input: lastInput, at: lastAt, long, cut }: LastRequest,
): string | undefined {
  if (
    !lastInput ||
    !usage.input ||
    (usage.cacheUnreported && !before.usage.cacheRead) ||
    model.api === "harness" ||
    usage.cacheRead >= Math.min(lastInput, usage.input) / 2
  )
    return undefined;
  const terms = cacheTerms(model, "auto");
  const { minCacheTokens = 0 } = factsOf(model);
  const idleMs = (sent?.at ?? at) - lastAt;
  if (model.cacheRetention === "none") return "caching is switched off";
  if (lastInput < minCacheTokens)
    return `the prompt was shorter than the ${figure(minCacheTokens)} tokens that this model caches`;
  if (idleMs >= ((long ? terms.long?.ttlMs : terms.ttlMs) ?? Number.POSITIVE_INFINITY))
    return `the cache had expired while idle, after ${durationText(idleMs)}`;
  if (cut || countMessages(before.items) < 2) return "the history was cut back";
  return before.usage.cacheRead + before.usage.cacheWrite + usage.cacheRead + usage.cacheWrite > 0
    ? "the provider had dropped its cache, though the request extended the last"
    : "the provider has reported no cached tokens";
}

const SUMMARY: LedgerStep = { kind: "summary", cause: "the model was asked to summarise the history", changed: [] };
const WARMING: LedgerStep = { kind: "warming", cause: "the cache was renewed during a pause", changed: [] };
const FAILED_WARMING: LedgerStep = { ...WARMING, cause: "a renewal got no answer" };

/** What each turn of a session did to its prefix, and what it cost. */
export function timelineOf(entries: readonly Entry[], count: TokenCounter): TimelineRow[] {
  const rows: TimelineRow[] = [];
  const spent = new Map<TimelineRow, Spent>();
  let state = EMPTY;
  let last: LastRequest = { input: 0, at: 0 };
  for (const entry of entries) {
    const { turn, rebase, changes, request, renewed } = entry;
    const paid = request ?? renewed;
    last.cut ||= entry.keep !== undefined;
    const miss = renewed?.failure ?? (rebase ? undefined : paid && missOf(state, entry, paid, last));
    // The earlier notes may quote text that this session's readers may no longer have.
    if (rebase?.reason === "withdrawn" || rebase?.deleted) for (const row of rows) row.note = undefined;
    const own = renewed?.failure ? FAILED_WARMING : renewed ? WARMING : request?.extra?.length ? SUMMARY : undefined;
    const latest = rows.findLast(({ kind }) => kind !== "warming");
    // A harness reports its usage when its turn ends, together with any compaction that it made on the way.
    let row = latest;
    if (turn || rebase || changes?.length || own) {
      const step = own ?? describeStep(state, entry, count);
      const added: TimelineRow = {
        turn: state.turns + (turn ? 1 : 0),
        at: new Date(entry.at).toISOString(),
        trigger: renewed ? "-" : (turn ?? latest?.trigger ?? "user"),
        ...step,
        cause: miss ? `${step.cause}; ${miss}` : step.cause,
        miss:
          rebase && state.head && rebase.reason !== "reset" && (paid?.usage.cacheRead ?? 0) < Math.max(1, last.input)
            ? step.cause
            : miss,
        requests: 0,
        inputs: [],
        usage: NO_USAGE,
        cost: null,
      };
      rows.push(added);
      if (request?.model.api !== "harness" || !latest) row = added;
    } else if (row && miss && !row.miss)
      Object.assign(row, { miss, cause: `${row.cause}; at a later request, ${miss}` });
    if (row && paid) {
      const total = withRequest(spent.get(row) ?? NOTHING_SPENT, entry);
      spent.set(row, total);
      Object.assign(row, {
        requests: row.requests + 1,
        inputs: [...row.inputs, { input: paid.usage.input, cacheRead: paid.usage.cacheRead }],
        usage: addUsage(row.usage, paid.usage),
        cost: totalCost(total),
      });
      if (!renewed?.failure)
        last = { input: paid.usage.input, at: entry.sent?.at ?? entry.at, long: isLong(paid.model) };
    }
    state = apply(state, entry);
  }
  return rows;
}
