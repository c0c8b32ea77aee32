import type { Block } from "../prompt/blocks.js";
import { type Files, findDeletions, isEmpty, NOTHING_DELETED } from "./deletion.js";
import type { Change, Deleted, Head, Quotes, RebaseReason, Step } from "./record.js";
import type { SessionState } from "./state.js";
import { describeChanges } from "./update.js";

export interface Fresh extends Head {
  /** Whether a block's file could not be opened just now, so that it keeps its last text. */
  held: (block: Block) => boolean;
  /** Ids of blocks that the audience may no longer have. */
  withdrawn: readonly string[];
  files: Files;
  now: number;
  /** How long an unused cache lives. Where that is unknown, the cache counts as warm. */
  cacheTtlMs?: number;
  /** A rebase that the caller has its own reason for. */
  force?: RebaseReason;
}

export type Decision = { quotes?: Quotes } & (
  | { kind: "keep" }
  | { kind: "append"; changes: Change[]; note: string }
  | {
      kind: "rebase";
      reason: RebaseReason;
      head: Head;
      /** The `once` blocks that the head leaves out, which still count as told. */
      changes?: Change[];
      /** What this rebase found deleted, and where that changes it, the list of all that is. */
      found: Deleted;
      deleted?: Deleted;
    }
);

/** Superseded text stays in the request for at most this long. */
const MAX_SUPERSEDED_MS = 86_400_000;
/** Small heads are cheap to carry updates for, and a rebase also costs the whole history. */
const MIN_OUTWEIGHING_CHARS = 4000;

/** The fresh blocks, with the last text of each file that cannot be opened put back in its place. */
function withHeld(told: ReadonlyMap<string, Block>, fresh: Fresh): Block[] {
  const blocks = [...fresh.blocks];
  const held = [...told.values()].filter((block) => fresh.held(block) && !fresh.withdrawn.includes(block.id));
  // A section that has gone with its last readable file stays too.
  const lost = ({ section }: Block): boolean =>
    held.some((one) => one.section === section) && !fresh.blocks.some((one) => one.section === section);
  for (const block of [...told.values()].filter((one) => held.includes(one) || (one.kind === "section" && lost(one)))) {
    const same = blocks.findIndex(({ id }) => id === block.id);
    const sibling = blocks.findLastIndex(({ kind, section }) => kind === block.kind && section === block.section);
    if (same >= 0) blocks[same] = block;
    else blocks.splice(sibling >= 0 && !lost(block) ? sibling + 1 : blocks.length, 0, block);
  }
  return blocks;
}

export function changesBetween(told: ReadonlyMap<string, Block>, blocks: readonly Block[]): Change[] {
  const ids = new Set(blocks.map(({ id }) => id));
  const removed = [...told.values()]
    .filter(({ id, once }) => !ids.has(id) && !once)
    .map(({ id }) => ({ id, block: null }));
  const changed = blocks
    .filter(({ id, text }) => told.get(id)?.text !== text)
    .map((block) => ({ id: block.id, block }));
  return [...removed, ...changed];
}

/** Compares what the model has been told with the fresh prompt, and answers keep, append or rebase. It is pure. */
export function decide(state: SessionState, fresh: Fresh): Decision {
  const { head, told } = state;
  const blocks = withHeld(told, fresh);
  const deletions = findDeletions(state, blocks, fresh.files);
  const quotes = Object.keys(deletions.quotes).length ? deletions.quotes : undefined;
  const rebase = (reason: RebaseReason): Decision => {
    const deleted = reason === "reset" ? NOTHING_DELETED : deletions.all();
    const said = blocks.filter(({ id, text, once }) => once && reason !== "reset" && told.get(id)?.text === text);
    return {
      kind: "rebase",
      reason,
      head: { blocks: blocks.filter((block) => !said.includes(block)), tools: fresh.tools, model: fresh.model },
      changes: said.length ? said.map((block) => ({ id: block.id, block })) : undefined,
      found: deletions.found,
      deleted: JSON.stringify(deleted) === JSON.stringify(state.deleted) ? undefined : deleted,
      quotes,
    };
  };

  if (!head) return rebase("start");
  const forced = fresh.force ?? state.values.rebase;
  if (forced) return rebase(forced);
  if (head.model !== fresh.model) return rebase("model");
  if (fresh.withdrawn.some((id) => told.has(id) || head.blocks.some((block) => block.id === id)))
    return rebase("withdrawn");
  if (!isEmpty(deletions.found)) return rebase("deleted");
  // A clock that was set back must not keep the text for longer.
  if (Math.abs(fresh.now - (state.supersededAt ?? fresh.now)) >= MAX_SUPERSEDED_MS) return rebase("aged");
  if (JSON.stringify(head.tools) !== JSON.stringify(fresh.tools)) return rebase("tools");

  const changes = changesBetween(told, blocks);
  const note = changes.length ? describeChanges(told, changes) : "";
  const updateChars = state.items.reduce(
    (sum, item) => sum + (item.kind === "update" ? item.text.length : 0),
    note.length,
  );
  if (updateChars && fresh.cacheTtlMs !== undefined && fresh.now - state.usedAt >= fresh.cacheTtlMs)
    return rebase("expired");
  if (!note) return { kind: "keep", quotes };
  const headChars = blocks.reduce((sum, { text }) => sum + text.length, 0);
  return updateChars > Math.max(headChars, MIN_OUTWEIGHING_CHARS)
    ? rebase("outweighed")
    : { kind: "append", changes, note, quotes };
}

/** Makes a new session a copy of another. It keeps the head and the updates, so the two share one cache. */
export function forkStep({ head, told, items, values, quotes, deleted, supersededAt }: SessionState): Step {
  const blocks = new Map(head?.blocks.map((block) => [block.id, block]));
  return {
    rebase: head && { reason: "start", head, deleted },
    supersededAt,
    quotes,
    changes: changesBetween(blocks, [...told.values()]),
    items: [...items],
    values,
  };
}

export const REASONS: Record<RebaseReason, string> = {
  start: "the session began",
  reset: "the session was reset",
  compaction: "the history was compacted",
  model: "the model changed",
  tools: "the tools changed",
  withdrawn: "a private file was withdrawn",
  deleted: "text was deleted that must not be sent again",
  aged: "superseded text had been in the request for a day",
  refresh: "a refresh was asked for",
  expired: "the cache had expired, so folding in the updates was free",
  outweighed: "the updates had come to outweigh a fresh prompt",
  history: "the history was edited or rewound",
  role: "the model stopped taking system messages in mid-conversation",
  reasoning: "the provider refused the model's earlier reasoning",
};
