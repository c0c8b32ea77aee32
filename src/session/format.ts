import type { Item, LedgerEntry } from "../ledger/types.js";
import type { ThinkingLevel } from "../prompt/facts.js";
import type { ModelMessage } from "../wire/ai-sdk.js";
import type { ModelSettings } from "../wire/model.js";
import type { Usage } from "../wire/wire.js";
import type { Reader } from "../workspace/audiences.js";
import type { TurnFacts } from "./facts.js";

/** The version of the stored format, which is these types and the way that `apply` and `applyEntry` fold them. */
export const FORMAT = 2;

/** A session's own messages. Attachments are in them as base64, and so are stored and deleted with the session. */
export type SessionItem = Item<ModelMessage>;

export type SessionKind =
  | { type: "chat" }
  /** Begun by a scheduled run, so it has that audience's files until a person speaks in it. */
  | { type: "job" }
  | { type: "subagent"; parent: string; depth: number; label?: string }
  /** The caller keeps the messages and builds the requests. */
  | { type: "external" };

/** Whom a session belongs to. */
export interface Party {
  reader: Reader;
  /** Of the guest, the user or the group. The name is kept only where there is no id. */
  id?: string;
  name?: string;
  /** Format 1 did not store the id, so the first turn that gives one supplies it. */
  idUnknown?: true;
}

/** One text that Proem hands to a harness. */
export interface Layer {
  name: string;
  text: string;
}

/** What a harness needs to resume its own thread. */
export interface Thread {
  name: string;
  id: string;
  /** Notes of a turn that failed, which the harness may not have kept. */
  unconfirmed?: string;
  /** What the harness was handed. Only the entry that opens a turn has it. */
  layers?: Layer[];
}

/** What a session knows besides its ledger. An entry replaces each of these whole, and null clears one. */
export interface SessionInfo {
  kind: SessionKind;
  party?: Party;
  thread?: Thread;
  /** The lasting facts of the last turn by a person. */
  facts?: TurnFacts;
}

/** The same for records that an entry changes key by key. */
export interface SessionRecords {
  /** What commands and tools have set. `userNotesFor` is a model that refused a system message in mid-conversation. */
  choices: Pick<TurnFacts, "model" | "thinking" | "reasoning"> & { userNotesFor?: string };
  /** What the next turn takes in: events, and the summary or the recent notes that a new history starts from. */
  inbox: { events?: string[]; opening?: string };
  /** The last turn's workspace, the last local date that the model was told, and the folders whose rules it has. */
  latest: { workspace?: string; date?: string; folders?: string[] };
  /** Of a client that keeps a history of its own. `trace` is a hash of all that the model got besides its messages. */
  client: { trace?: string; sendsHistory?: boolean; account?: string };
}

type Clearable<T> = { [Key in keyof T]?: T[Key] | null };

export type SessionPatch = Clearable<SessionInfo> & { [Key in keyof SessionRecords]?: Clearable<SessionRecords[Key]> };

export interface RequestRecord {
  model: ModelSettings;
  thinking: ThinkingLevel;
  /** Of the body that was sent. */
  sha256: string;
  usage: Usage;
  /** Items that were sent after the history and not kept, such as the request for a summary. */
  extra?: SessionItem[];
  /** Those items were sent in place of the history. */
  alone?: boolean;
}

/** A request that only kept the cache alive. */
export interface Renewed extends Pick<RequestRecord, "model" | "usage"> {
  /** The provider said that the cache was no longer there. */
  missed?: true;
  /** Why it got no answer. What it cost, if anything, is then unknown and is not counted. */
  failure?: string;
}

/** One atomic step of a session. */
export interface Entry extends LedgerEntry<ModelMessage> {
  v: typeof FORMAT;
  /** Starts a turn, and says what caused it. */
  turn?: string;
  /** The request that was sent with the history as it stands before `reply`. */
  request?: RequestRecord;
  renewed?: Renewed;
  set?: SessionPatch;
}

export type Step = Omit<Entry, "v" | "at">;
