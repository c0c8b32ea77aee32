import { REASONS } from "../ledger/reasons.js";
import { changesBetween } from "../ledger/state.js";
import type { Change, Head, RebaseReason } from "../ledger/types.js";
import type { Entry, Step } from "../session/format.js";
import { addUsage, apply, EMPTY, NO_USAGE, type SessionState } from "../session/state.js";
import { listSome } from "../text/notice.js";
import { word } from "../text/quote.js";
import type { TokenCounter } from "../tokens/count.js";
import { cacheTtlMs } from "../wire/model.js";
import type { Usage } from "../wire/wire.js";
import { blockName } from "./parts.js";

/** What the ledger did to open a turn. */
export interface LedgerStep {
  /** `summary` is the request that compaction makes. */
  kind: "keep" | "append" | "rebase" | "summary";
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
  /** What the provider reported for those requests. */
  usage: Usage;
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
  if (!step.changes?.length) return { kind: "keep", cause: "the prompt did not change", changed: [] };
  const note = step.items?.find((item) => item.kind === "update")?.text;
  const changed = step.changes.map(({ id }) => id);
  return {
    kind: "append",
    cause: changeList(before, step.changes),
    changed,
    note,
    noteTokens: count(note ?? ""),
  };
}

/** Whether a request found no cache because too long had passed since the one before. */
function foundCold({ usedAt }: SessionState, { at, request }: Entry): boolean {
  const lifetime = request && cacheTtlMs(request.model);
  return Boolean(lifetime && usedAt && at - usedAt >= lifetime && !request?.usage.cacheRead);
}

/** What each turn of a session did to its prefix, and what it cost. */
export function timelineOf(entries: readonly Entry[], count: TokenCounter): TimelineRow[] {
  const rows: TimelineRow[] = [];
  let state = EMPTY;
  for (const entry of entries) {
    const { turn, rebase, changes, request } = entry;
    // The earlier notes may quote text that this session's readers may no longer have.
    if (rebase?.reason === "withdrawn" || rebase?.deleted) for (const row of rows) row.note = undefined;
    const isSummary = Boolean(request?.extra?.length);
    // A harness reports its usage when its turn ends, together with any compaction that it made on the way.
    const owner = request?.model.api === "harness" ? rows.at(-1) : undefined;
    if (turn || rebase || changes?.length || isSummary) {
      const step: LedgerStep = isSummary
        ? { kind: "summary", cause: "the model was asked to summarise the history", changed: [] }
        : describeStep(state, entry, count);
      if (step.kind !== "rebase" && foundCold(state, entry)) step.cause += "; the cache had expired while idle";
      rows.push({
        turn: state.turns + (turn ? 1 : 0),
        at: new Date(entry.at).toISOString(),
        trigger: turn ?? rows.at(-1)?.trigger ?? "user",
        ...step,
        requests: 0,
        usage: NO_USAGE,
      });
    }
    const row = owner ?? rows.at(-1);
    if (row && request) Object.assign(row, { requests: row.requests + 1, usage: addUsage(row.usage, request.usage) });
    state = apply(state, entry);
  }
  return rows;
}
