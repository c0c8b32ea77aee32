import type { LanguageModelV3Message } from "@ai-sdk/provider";
import type { Block } from "../prompt/blocks.js";
import type { ThinkingLevel } from "../prompt/facts.js";
import type { Reader } from "../workspace/audiences.js";

/** The version of the stored format, which is these types and the way that `apply` folds them. */
export const FORMAT = 1;

export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema for an object. */
  parameters: Record<string, unknown>;
}

/** A note belongs to the user message before it in the history. */
export type Item =
  | { kind: "message"; message: LanguageModelV3Message }
  /** A message that the caller or a harness keeps, known here only by its hash. */
  | { kind: "foreign"; sha256: string }
  /** What changed in the prompt. A rebase drops these. One that follows a tool's result stands `alone`, as a message. */
  | { kind: "update"; text: string; role: "system" | "user"; alone?: boolean }
  /** The date, the sender and the like. These stay for good. */
  | { kind: "context"; text: string };

export type RebaseReason =
  | "start"
  | "reset"
  | "compaction"
  | "model"
  | "tools"
  | "withdrawn"
  | "deleted"
  | "aged"
  | "refresh"
  | "expired"
  | "outweighed"
  | "history"
  | "role"
  | "reasoning";

/** The start of a prefix. */
export interface Head {
  blocks: Block[];
  tools: ToolSpec[];
  model: string;
}

export interface Change {
  id: string;
  /** Null for a block that was removed. */
  block: Block | null;
}

/** In tokens. `input` includes what was read from the cache and what was written to it. */
export interface Usage {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
}

/** All about a model that shapes a request's body. It holds no address and no key, so it can be stored. */
export interface ModelSettings {
  provider: string;
  id: string;
  api: string;
  cacheRetention: "none" | "short" | "long";
  maxTokens?: number;
  temperature?: number;
  /** False where the model is known not to think. */
  reasoning?: boolean;
}

export interface RequestRecord {
  model: ModelSettings;
  thinking: ThinkingLevel;
  /** Of the body that was sent. */
  sha256: string;
  usage: Usage;
  /** Items that were sent after the history and not kept, such as the request for a summary. */
  extra?: Item[];
  /** Those items were sent in place of the history. */
  alone?: boolean;
}

/** Text that the model was given, and must not be given again. */
export interface Deleted {
  passages: string[];
  credentials: string[];
}

/** By path, the passages of a file that are in the history and not in the prompt, as after a `read`. */
export type Quotes = Record<string, string[]>;

/** The guest or group that a session belongs to. The name is kept only where there is no id. */
export interface Person {
  id?: string;
  name?: string;
}

export interface Rebase {
  reason: RebaseReason;
  head: Head;
  /** Replaces the list of what each rebase takes out of the history. */
  deleted?: Deleted;
  /** The index of the first item of a turn that is under way. From there on, nothing is taken out yet. */
  spare?: number;
}

/** A session's own settings. In an entry, null clears one. */
export interface Values {
  /** The audience that the session belongs to. */
  reader?: Reader;
  person?: Person;
  /** The workspace of the last turn. */
  workspace?: string;
  /** The facts of the last turn by a person, which heartbeats and wake-ups take over. */
  facts?: Record<string, unknown>;
  model?: string;
  thinking?: ThinkingLevel;
  reasoning?: "off" | "on" | "stream";
  /** It was begun by a cron run, and has that audience's files. */
  scheduled?: boolean;
  /** The last local date that the model was told. */
  date?: string;
  /** Events that wait for the next turn. */
  pending?: string[];
  /** What a new history starts from: a summary, or recent notes. */
  opening?: string;
  /** A rebase that the next turn must make. */
  rebase?: RebaseReason;
  /** The model that refused a system message in mid-conversation. */
  refusesSystemNotes?: string;
  /** Set only where the caller keeps the history: reasoning in the messages before this index is bound to an earlier prefix. */
  boundBefore?: number;
  /** For a sub-agent: who started it, and how deep it is. */
  parent?: { key: string; depth: number; label?: string };
  /** What a harness needs to resume its own thread. */
  harness?: Record<string, unknown>;
  /** What the server knows of the history that its client keeps. */
  client?: Record<string, unknown>;
}

/** One atomic step of a session. Its fields take effect in this order. */
export interface Entry {
  v: typeof FORMAT;
  /** Milliseconds since 1970. */
  at: number;
  /** Starts a turn, and says what caused it. */
  turn?: string;
  /** Cuts the history back to this many items. */
  keep?: number;
  rebase?: Rebase;
  changes?: Change[];
  /** When the changes first superseded text, if that was before this entry. */
  supersededAt?: number;
  items?: Item[];
  /** A request that was sent with the history as it now stands. */
  request?: RequestRecord;
  /** What came back. */
  reply?: Item[];
  /** Empties the history, and so its quotes. */
  clear?: boolean;
  /** Replaces the lists of these files. */
  quotes?: Quotes;
  values?: { [Key in keyof Values]?: Values[Key] | null };
}

export type Step = Omit<Entry, "v" | "at">;
