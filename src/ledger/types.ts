import type { Block } from "./blocks.js";

export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema for an object. */
  parameters: Record<string, unknown>;
}

/** A cache belongs to one model on one API. The ledger only compares these. */
export interface ModelId {
  provider: string;
  id: string;
  api: string;
}

/** What every request begins with, until the next rebase. */
export interface Head {
  blocks: Block[];
  tools: ToolSpec[];
  model?: ModelId;
  /** How hard the model thinks, where a change in that would cost the cache. */
  effort?: string;
  /** Its requests are made so that the API's own form for a change of tools can follow. */
  mutableTools?: true;
}

export interface ToolChange {
  /** New tools, and new definitions. */
  added: ToolSpec[];
  removed: string[];
  restored: string[];
}

/** A note that tells the model what has changed since the head. A rebase drops these. */
export interface Update {
  kind: "update";
  text: string;
  role: "system" | "user";
  /** It follows a tool's result, so it cannot go inside the message before it. */
  alone?: boolean;
  tools?: ToolChange;
  /** The thinking effort from here on. A note with nothing else to say has no text. */
  effort?: string;
}

/** The date, the sender and the like. These outlast a rebase. */
export interface Context extends Pick<Update, "text" | "alone"> {
  kind: "context";
  /** Set where it gives one of the caller's named values, or says that this one is `gone`. */
  name?: string;
  gone?: true;
}

/** One piece of a history. The ledger never looks inside a message. A note belongs to the message before it. */
export type Item<Message = unknown> =
  | { kind: "message"; message: Message }
  /** A message that the caller keeps. The hash covers it and all of the caller's messages before it. */
  | { kind: "external"; hash: string }
  /** Not sent. A client keeps a shorter history of its own, which had this hash at this point. */
  | { kind: "seen"; hash: string }
  | Update
  | Context;

export type Followed = "all" | "additions" | "none";

export type RebaseReason =
  | "start"
  | "reset"
  | "compaction"
  | "model"
  | "tools"
  | "effort"
  | "unfollowed"
  | "withdrawn"
  | "deleted"
  | "aged"
  | "refresh"
  | "lost"
  | "expired"
  | "outweighed"
  | "history"
  | "role"
  | "reasoning";

export interface Change {
  id: string;
  /** Null for a block that was removed. */
  block: Block | null;
}

/** Text that the model was given, and must not be given again. */
export interface Deleted {
  passages: string[];
  credentials: string[];
}

/** By path, the passages of a file that are in the history and not in the prompt, as after a tool has read it. */
export type Quotes = Record<string, string[]>;

export interface Rebase {
  reason: RebaseReason;
  head: Head;
  /** These three replace the ledger's own. The two counts default to all of the messages before this entry. */
  deleted?: Deleted;
  staleMessages?: number;
  redactedMessages?: number;
}

/** One atomic change to a ledger. Its fields take effect in this order. */
export interface LedgerEntry<Message = unknown> {
  /** Milliseconds since 1970. */
  at: number;
  /** Cuts the history back to this many items. The updates among the rest are carried. */
  keep?: number;
  rebase?: Rebase;
  changes?: Change[];
  /** When the changes first superseded text, if that was before this entry. */
  supersededAt?: number;
  items?: Item<Message>[];
  /** What the model answered. */
  reply?: Item<Message>[];
  /** Replaces the carried updates. */
  carried?: Update[];
  sent?: Sent;
  /** Replaces the pauses so far. */
  pauses?: number[];
  /** Empties the history, and so its quotes. */
  clear?: boolean;
  /** Replaces the lists of these files. */
  quotes?: Quotes;
  due?: RebaseReason;
}

/** A request that uses the cache. A cache's life counts from the start of one. */
export interface Sent {
  at: number;
  long?: true;
  /** For a turn's first request: how long it was since the request before. */
  pause?: number;
  /** It only keeps the cache alive. */
  renewal?: true;
}

/** What a model has been told in one conversation. It is never changed in place. */
export interface Ledger<Message = unknown> {
  head?: Head;
  /** The head's blocks with every update applied, by id. */
  told: ReadonlyMap<string, Block>;
  items: readonly Item<Message>[];
  /** This many messages came before the head, so any signed reasoning in them is no longer valid. */
  staleMessages: number;
  /** This many messages are sent without the `deleted` text. */
  redactedMessages: number;
  deleted: Deleted;
  quotes: Quotes;
  /** A rebase that the next turn must make. */
  due?: RebaseReason;
  /** When a note first superseded text that is still being sent. */
  supersededAt?: number;
  /** When the cache was last used. */
  usedAt: number;
  /** Updates that were cut with the end of the history. They still count as told, so the next request repeats them. */
  carried: Update[];
  /** The last request that asked for a reply, and how often the cache has been renewed since. */
  asked?: Sent;
  renewals: number;
  renewedAt?: number;
  /** How many items that request held. */
  askedItems: number;
  /** When the cache was last given the long life, and for how many items. */
  longAt?: number;
  longItems: number;
  /** The milliseconds that passed before each recent turn, the latest last. */
  pauses: number[];
}
