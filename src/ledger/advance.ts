import type { Block } from "./blocks.js";
import { joinBlocks } from "./blocks.js";
import type { CacheTerms } from "./cost.js";
import { prefersLong, USUAL_TERMS, worthRebasing } from "./cost.js";
import type { Origins } from "./deletion.js";
import { findDeletions } from "./deletion.js";
import { expiryOf } from "./expiry.js";
import type { Layout } from "./layout.js";
import { layoutOf } from "./layout.js";
import { describeChanges, tagged } from "./notes.js";
import { isNothing, redact } from "./redact.js";
import { applyEntry, changesBetween, countMessages, NOTHING_DELETED, supersedes, updatesIn } from "./state.js";
import type { ToolFreedom } from "./tools.js";
import { toolChange } from "./tools.js";
import type {
  Change,
  Deleted,
  Followed,
  Head,
  Item,
  Ledger,
  LedgerEntry,
  RebaseReason,
  Sent,
  Update,
} from "./types.js";
import { valueNotes } from "./values.js";

export interface LedgerInput<Message = unknown> {
  /** The prompt, tools and model that should be in force. */
  head: Head;
  now: number;
  /** Default: a cache of unknown lifetime, at Anthropic's prices. */
  cache?: CacheTerms;
  /** A turn, such as a heartbeat, is sure to come within this long. */
  nextWithinMs?: number;
  /** The caller stays up, and sends the renewals that `planRenewal` asks for. */
  renews?: boolean;
  /** Default: any difference in the tools rebases. */
  toolFreedom?: ToolFreedom;
  /** Whether a note can take the model from its head's effort to the one that is now wanted. */
  takesEffortNote?(headEffort: string): boolean;
  /** The characters in the messages so far, for the price of a rebase or a long life. Default: those of the items as JSON. */
  historyChars?(): number;
  /** The changes that the model follows as a note. Any other rebases. Default: all. */
  follows?: Followed;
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
  /** Named texts that hold for this request. Each is sent when it changes, and stays. Default: those of the last one. */
  values?: Readonly<Record<string, string>>;
  /**
   * Set where the turn was begun by an earlier request. It says what cannot wait for the next turn: every change,
   * deleted text, or deleted credentials alone. Another model, tools or effort never can.
   */
  urgent?: "changes" | "deletions" | "credentials";
  /** A rebase that the caller has its own reason for. */
  force?: RebaseReason;
}

export type Decision = { kind: "keep" | "append" } | { kind: "rebase"; reason: RebaseReason };

/** Superseded text stays in the request for at most this long. */
const MAX_SUPERSEDED_MS = 86_400_000;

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

/** What has to change besides the text. */
interface SettingsChange {
  tools: ReturnType<typeof toolChange>;
  effort?: string;
}

function settingsChange(ledger: Ledger, { head, toolFreedom = "none" }: LedgerInput): SettingsChange {
  const was =
    updatesIn([...ledger.items, ...ledger.carried]).findLast(({ effort }) => effort)?.effort ?? ledger.head?.effort;
  const native = toolFreedom === "additions" || toolFreedom === "all";
  const tools = toolChange(ledger, head.tools, native && !ledger.head?.mutableTools ? "removals" : toolFreedom);
  return { tools, effort: was && was !== head.effort ? head.effort : undefined };
}

/** Why the next request cannot extend the last, whatever that costs. */
function forcedRebase(
  ledger: Ledger,
  input: LedgerInput,
  found: Deleted,
  { tools, effort }: SettingsChange,
): RebaseReason | undefined {
  const { head, told, due } = ledger;
  const { force, keep, add = [], urgent, origins, noteRole = "user" } = input;
  if (!head) return "start";
  // Messages that come back after a cut may hold deleted text.
  if (force || (keep !== undefined && countMessages(add) > 1 && !isNothing(ledger.deleted))) return force ?? "history";
  if (due && !urgent) return due;
  if (differ(head.model, input.head.model)) return "model";
  if ([...head.blocks, ...told.values()].some(({ id }) => origins?.isWithdrawn(id))) return "withdrawn";
  if (found.credentials.length || (found.passages.length && urgent !== "credentials")) return "deleted";
  if (tools === "rebase") return "tools";
  if (effort && !(noteRole === "system" && input.takesEffortNote?.(head.effort ?? ""))) return "effort";
  const updates = updatesIn([...ledger.items, ...ledger.carried]);
  return noteRole === "user" && updates.some(({ role }) => role === "system") ? "role" : undefined;
}

const isFollowed = ({ told }: Ledger, { id, block }: Change, follows: Followed = "all"): boolean =>
  follows === "all" || (follows === "additions" && block?.kind !== "skill" && !supersedes(told.get(id), block));

const charsIn = (parts: readonly { text: string }[]): number => parts.reduce((sum, { text }) => sum + text.length, 0);

/** An attachment costs about as much as this much text, however many bytes it has. */
const ATTACHMENT_CHARS = 6000;
const withoutBytes = (key: string, value: unknown): unknown =>
  key === "data" && typeof value === "string" ? value.slice(0, ATTACHMENT_CHARS) : value;

const historyCharsOf = ({ items }: Ledger, { historyChars }: LedgerInput): number =>
  historyChars?.() ??
  JSON.stringify(
    items.filter(({ kind }) => kind === "message"),
    withoutBytes,
  ).length;

const isCold = (ledger: Ledger, { now, cache = USUAL_TERMS }: LedgerInput): boolean =>
  now >= (expiryOf(ledger, cache) ?? Number.POSITIVE_INFINITY);

/** Whether the notes have cost more to reread than a new head would. */
function isOutweighed(ledger: Ledger, input: LedgerInput): boolean {
  const { head: old, items } = ledger;
  const { head, cache = USUAL_TERMS } = input;
  let [noted, reread] = [0, 0];
  for (const item of items) {
    if (item.kind === "update") noted += item.text.length;
    // About every second message is a request.
    else if (item.kind === "message" || item.kind === "external") reread += noted / 2;
  }
  // What the notes added would be in a new head too.
  const needless = Math.min(1, Math.max(0, (charsIn(old?.blocks ?? []) + noted - charsIn(head.blocks)) / (noted || 1)));
  const stableOf = (blocks: readonly Block[] = []): string =>
    joinBlocks(blocks.filter(({ placement }) => placement === "stable"));
  const stable = stableOf(head.blocks);
  const headChars = charsIn(head.blocks) - (stable === stableOf(old?.blocks) ? stable.length : 0);
  // The history is measured last, since that takes longest.
  return (
    worthRebasing(cache, reread * needless, headChars) &&
    worthRebasing(cache, reread * needless, headChars + historyCharsOf(ledger, input))
  );
}

/** Why a new head is better than carrying the updates and this new note. */
function chosenRebase(ledger: Ledger, input: LedgerInput, hasNote: boolean): RebaseReason | undefined {
  const { now, cache = USUAL_TERMS } = input;
  // A clock that was set back must not keep the text for longer.
  if (Math.abs(now - (ledger.supersededAt ?? now)) >= MAX_SUPERSEDED_MS) return "aged";
  const hasUpdates = updatesIn([...ledger.items, ...ledger.carried]).length > 0;
  if (!cache.atLeast && isCold(ledger, input) && (hasNote || hasUpdates)) return "expired";
  return hasNote && hasUpdates && isOutweighed(ledger, input) ? "outweighed" : undefined;
}

/** How this request uses the cache. Its lifetime is chosen once for each turn, so that a retry has the same bytes. */
function sentBy(ledger: Ledger, input: LedgerInput, rebases: boolean): Sent {
  const { head, now, urgent, cache = USUAL_TERMS, nextWithinMs: withinMs, renews } = input;
  const pause = ledger.asked && !urgent ? Math.abs(now - ledger.asked.at) : undefined;
  const pauses = pause === undefined ? ledger.pauses : [...ledger.pauses, pause];
  function written(): number {
    if (rebases || isCold(ledger, input)) return 1;
    const history = historyCharsOf(ledger, input);
    const whole = history + charsIn(head.blocks) + JSON.stringify(head.tools).length;
    // A turn of the usual size.
    return history / (pauses.length + 1) / whole;
  }
  const long =
    urgent && (cache.retention ?? "auto") === "auto"
      ? ledger.asked?.long && cache.long
      : prefersLong(cache, { pauses, withinMs, written, renews: renews && pauses.length > 0 });
  return { at: now, pause, long: long ? true : undefined };
}

/** The fields of an entry that start a new head. */
function rebaseFields(
  ledger: Ledger,
  input: LedgerInput,
  reason: RebaseReason,
  deleted: Deleted,
  found: Deleted,
): Omit<LedgerEntry<never>, "at"> {
  const { head, add = [], turnLength = 1 } = input;
  // A block that is told once stays out of later heads, and still counts as told.
  const said = head.blocks.filter(
    ({ id, text, once }) => once && reason !== "reset" && ledger.told.get(id)?.text === text,
  );
  const messages = countMessages(ledger.items) + countMessages(add);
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
  before: Ledger<Message>,
  given: LedgerInput<Message>,
): { decision: Decision; entry: LedgerEntry<Message>; layout: Layout<Message> } {
  const { now, keep, add = [], turnLength = 1, urgent, origins, noteRole: role = "user" } = given;
  const ledger = keep === undefined ? before : applyEntry(before, { at: now, keep });
  const blocks = withUnreadable(ledger.told, given.head.blocks, origins);
  const input = { ...given, head: { ...given.head, blocks } };
  const deletions = findDeletions(ledger, blocks, origins);

  const settings = settingsChange(ledger, input);
  let reason = forcedRebase(ledger, input, deletions.found, settings);
  const { effort } = settings;
  const tools = settings.tools === "rebase" ? undefined : settings.tools;
  const waits = !reason && !tools && urgent !== undefined && urgent !== "changes";
  const changes = reason || waits ? [] : changesBetween(ledger.told, blocks);
  if (changes.some((change) => !isFollowed(ledger, change, given.follows))) reason = "unfollowed";
  const note = !reason && (changes.length || tools) ? describeChanges(ledger.told, changes, tools) : "";
  if (!urgent || note) reason ??= chosenRebase(ledger, input, Boolean(note || effort));
  const deleted = !reason ? ledger.deleted : reason === "reset" ? NOTHING_DELETED : deletions.all();

  const context = [redact(given.recalled ?? "", deleted), ...(given.context ?? [])].filter(Boolean);
  const alone = (urgent && turnLength > 1) || undefined;
  const updates: Update[] = reason ? [] : ledger.carried.map((update) => ({ ...update, alone }));
  if (!reason && (note || effort)) updates.push({ kind: "update", text: note, role, alone, tools, effort });
  const notes: Item<Message>[] = [...updates];
  // Each text has a tag of its own, so that no line of one can pass for part of another.
  if (context.length)
    notes.push({ kind: "context", text: context.map((text) => tagged("turn_context", text)).join("\n") });
  if (given.values) notes.push(...valueNotes(ledger.items, given.values).map((item) => ({ ...item, alone })));

  const entry: LedgerEntry<Message> = {
    at: now,
    keep,
    ...(reason
      ? rebaseFields(ledger, input, reason, deleted, deletions.found)
      : { changes: changes.length ? changes : undefined }),
    // A new turn's notes go with the person's message. Later ones follow the tool results.
    items: add.toSpliced(urgent ? add.length : add.length + 1 - turnLength, 0, ...notes),
    quotes: waits || !Object.keys(deletions.quotes).length ? undefined : deletions.quotes,
    sent: sentBy(ledger, input, Boolean(reason)),
  };
  const decision: Decision = reason ? { kind: "rebase", reason } : { kind: updates.length ? "append" : "keep" };
  return { decision, entry, layout: layoutOf(applyEntry(before, entry)) };
}
