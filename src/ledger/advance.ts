import type { Block } from "./blocks.js";
import type { Origins } from "./deletion.js";
import { findDeletions } from "./deletion.js";
import type { Layout } from "./layout.js";
import { layoutOf } from "./layout.js";
import { describeChanges, tagged } from "./notes.js";
import { isNothing, redact } from "./redact.js";
import { applyEntry, changesBetween, countMessages, NOTHING_DELETED } from "./state.js";
import type { Deleted, Head, Item, Ledger, LedgerEntry, RebaseReason, Update } from "./types.js";

export interface LedgerInput<Message = unknown> {
  /** The prompt, tools and model that should be in force. */
  head: Head;
  now: number;
  /** How long an unused cache lives. Where that is unknown, the cache counts as warm. */
  cacheTtlMs?: number;
  /** Where the model takes an update. Default: in the user's turn. */
  noteRole?: Update["role"];
  /** The files behind the blocks. Without them, only credentials count as deleted. */
  origins?: Origins;
  /** From `align`, where the caller's history has left the ledger's. */
  keep?: number;
  /** The messages that are new to the ledger. */
  add?: Item<Message>[];
  /** How many of the last messages make up this turn: the person's, and any tool steps since. Default: 1. */
  turnLength?: number;
  /** Texts that go with the person's message and stay, such as the date. `recalled` may hold deleted text. */
  context?: string[];
  recalled?: string;
  /**
   * Set where the turn was begun by an earlier request. It says what cannot wait for the next turn: every change,
   * deleted text, or deleted credentials alone. Another model or other tools never can.
   */
  urgent?: "changes" | "deletions" | "credentials";
  /** A rebase that the caller has its own reason for. */
  force?: RebaseReason;
}

export type Decision = { kind: "keep" | "append" } | { kind: "rebase"; reason: RebaseReason };

/** Superseded text stays in the request for at most this long. */
const MAX_SUPERSEDED_MS = 86_400_000;
/** Small heads are cheap to carry updates for, and a rebase also costs the whole history. */
const MIN_OUTWEIGHING_CHARS = 4000;

const differ = (a: unknown, b: unknown): boolean => JSON.stringify(a) !== JSON.stringify(b);

/** The fresh blocks, with the last text of each file that cannot be opened put back in its place. */
function withUnreadable(told: Ledger["told"], fresh: readonly Block[], origins?: Origins): Block[] {
  const blocks = [...fresh];
  const held = [...told.values()].filter((block) => origins?.isUnreadable(block) && !origins.isWithdrawn(block.id));
  // A section that has gone with its last readable file stays too.
  const lost = ({ section }: Block): boolean =>
    held.some((one) => one.section === section) && !fresh.some((one) => one.section === section);
  for (const block of [...told.values()].filter((one) => held.includes(one) || (one.kind === "section" && lost(one)))) {
    const same = blocks.findIndex(({ id }) => id === block.id);
    const sibling = blocks.findLastIndex(({ kind, section }) => kind === block.kind && section === block.section);
    if (same >= 0) blocks[same] = block;
    else blocks.splice(sibling >= 0 && !lost(block) ? sibling + 1 : blocks.length, 0, block);
  }
  return blocks;
}

const updatesIn = ({ items }: Ledger): Update[] => items.filter((item) => item.kind === "update");

/** Why the next request cannot extend the last, whatever that costs. */
function forcedRebase(ledger: Ledger, input: LedgerInput, found: Deleted): RebaseReason | undefined {
  const { head, told, due } = ledger;
  const { force, keep, urgent, origins, noteRole = "user" } = input;
  if (!head) return "start";
  if (force || keep !== undefined) return force ?? "history";
  if (due && !urgent) return due;
  if (differ(head.model, input.head.model)) return "model";
  if ([...head.blocks, ...told.values()].some(({ id }) => origins?.isWithdrawn(id))) return "withdrawn";
  if (found.credentials.length || (found.passages.length && urgent !== "credentials")) return "deleted";
  const updates = updatesIn(ledger);
  if (differ(updates.findLast(({ tools }) => tools)?.tools ?? head.tools, input.head.tools)) return "tools";
  return noteRole === "user" && updates.some(({ role }) => role === "system") ? "role" : undefined;
}

/** Why a new head is better than carrying the updates and this new note. */
function chosenRebase(ledger: Ledger, input: LedgerInput, note: string): RebaseReason | undefined {
  const { now, cacheTtlMs = Number.POSITIVE_INFINITY, head } = input;
  // A clock that was set back must not keep the text for longer.
  if (Math.abs(now - (ledger.supersededAt ?? now)) >= MAX_SUPERSEDED_MS) return "aged";
  const updateChars = updatesIn(ledger).reduce((sum, { text }) => sum + text.length, note.length);
  if (updateChars && now - ledger.usedAt >= cacheTtlMs) return "expired";
  const headChars = head.blocks.reduce((sum, { text }) => sum + text.length, 0);
  return note && updateChars > Math.max(headChars, MIN_OUTWEIGHING_CHARS) ? "outweighed" : undefined;
}

/** The fields of an entry that start a new head. */
function rebaseFields(
  ledger: Ledger,
  input: LedgerInput,
  reason: RebaseReason,
  deleted: Deleted,
  found: Deleted,
): Omit<LedgerEntry<never>, "at"> {
  const { head, keep, add = [], turnLength = 1 } = input;
  // A block that is told once stays out of later heads, and still counts as told.
  const said = head.blocks.filter(
    ({ id, text, once }) => once && reason !== "reset" && ledger.told.get(id)?.text === text,
  );
  const messages = countMessages(ledger.items.slice(0, keep)) + countMessages(add);
  // What a person has said again since a deletion is theirs to say, so an unrelated rebase leaves it in.
  const redacts = !isNothing(found) || ledger.due || reason === "history";
  return {
    rebase: {
      reason,
      head: { ...head, blocks: head.blocks.filter((block) => !said.includes(block)) },
      deleted: differ(deleted, ledger.deleted) ? deleted : undefined,
      staleMessages: messages,
      // The model may be working with the deleted text, so this turn's own messages lose it at the next turn.
      redactedMessages: redacts ? messages - turnLength : ledger.redactedMessages,
    },
    changes: said.length ? said.map((block) => ({ id: block.id, block })) : undefined,
    due: redacts && (input.urgent || turnLength > 1) && !isNothing(deleted) ? "deleted" : undefined,
  };
}

/**
 * Compares what the model has been told with what should be in force, and decides how the next request follows from
 * the last. It changes nothing: `entry` does that, once it is applied.
 */
export function advance<Message>(
  ledger: Ledger<Message>,
  given: LedgerInput<Message>,
): { decision: Decision; entry: LedgerEntry<Message>; layout: Layout<Message> } {
  const { now, keep, add = [], turnLength = 1, urgent, origins, noteRole: role = "user" } = given;
  const blocks = withUnreadable(ledger.told, given.head.blocks, origins);
  const input = { ...given, head: { ...given.head, blocks } };
  const deletions = findDeletions(ledger, blocks, origins);

  let reason = forcedRebase(ledger, input, deletions.found);
  const waits = !reason && urgent !== undefined && urgent !== "changes";
  const changes = reason || waits ? [] : changesBetween(ledger.told, blocks);
  const note = changes.length ? describeChanges(ledger.told, changes) : "";
  if (!urgent || note) reason ??= chosenRebase(ledger, input, note);
  const deleted = !reason ? ledger.deleted : reason === "reset" ? NOTHING_DELETED : deletions.all();

  const context = [redact(given.recalled ?? "", deleted), ...(given.context ?? [])].filter(Boolean);
  const notes: Item<Message>[] = [];
  if (note && !reason) notes.push({ kind: "update", text: note, role, alone: (urgent && turnLength > 1) || undefined });
  // Each text has a tag of its own, so that no line of one can pass for part of another.
  if (context.length)
    notes.push({ kind: "context", text: context.map((text) => tagged("turn_context", text)).join("\n") });

  const entry: LedgerEntry<Message> = {
    at: now,
    keep,
    ...(reason
      ? rebaseFields(ledger, input, reason, deleted, deletions.found)
      : { changes: note ? changes : undefined }),
    // A new turn's notes go with the person's message. Later ones follow the tool results.
    items: add.toSpliced(urgent ? add.length : add.length + 1 - turnLength, 0, ...notes),
    quotes: waits || !Object.keys(deletions.quotes).length ? undefined : deletions.quotes,
  };
  const decision: Decision = reason ? { kind: "rebase", reason } : { kind: note ? "append" : "keep" };
  return { decision, entry, layout: layoutOf(applyEntry(ledger, entry)) };
}
