import type { AssembleOptions, Assembly } from "../assemble/assemble.js";
import type { SourceCache, Sources } from "../assemble/sources.js";
import type { Setup } from "../config/setup.js";
import type { Decision } from "../ledger/advance.js";
import type { Layout } from "../ledger/layout.js";
import type { Clients } from "../models/sdk.js";
import type { CheckedPart } from "../session/attachments.js";
import type { TurnFacts } from "../session/facts.js";
import type { Layer, Step } from "../session/format.js";
import type { Pauses } from "../session/pauses.js";
import type { OpenSession, Sessions } from "../session/sessions.js";
import type { Notice } from "../text/notice.js";
import type { RepeatGuard } from "../tools/repeats.js";
import type { Approver, Background } from "../tools/tool.js";
import type { ModelMessage } from "../wire/ai-sdk.js";
import type { Usage } from "../wire/wire.js";
import type { TurnEvent, TurnResult } from "./types.js";

/** What a turn needs from its agent. All but the sources are loaded on first use. */
export interface Runtime {
  sources: SourceCache;
  sessions(): Promise<Sessions>;
  driver(name: string): Promise<Driver>;
  background(): Promise<Background>;
  approve?: Approver;
  clients: Clients;
  pauses: Pauses;
  /** Prunes stored sessions in the background, if that is due. `hasLeftovers` marks a turn with no session key. */
  tidy(hasLeftovers?: boolean): void;
}

/** A turn's inputs, resolved once. A live turn and a preview start from the same. */
export interface TurnInput {
  sources: Sources;
  session: Pick<OpenSession, "key" | "state">;
  /** What the caller gave or the session handed down. */
  given: TurnFacts;
  /** The same, with the session's own choices of model, thinking and reasoning. */
  facts: TurnFacts;
  /** What the user's message says. */
  message: string;
  /** The whole message, where it has attachments. */
  parts?: CheckedPart[];
  /** Set where heartbeats or a job's runs are known to come with this prompt: the time between them. */
  nextWithinMs?: number;
  /** This process keeps caches warm during pauses. */
  staysUp?: boolean;
}

/** A live turn, with its session's lock held. */
export interface Turn extends TurnInput {
  runtime: Runtime;
  session: OpenSession;
  signal: AbortSignal;
  approve?: Approver;
  /** It aborts `signal` when the model will not stop repeating a call that fails. */
  repeats: RepeatGuard;
  emit(event: TurnEvent): void;
  /** Emits a notice, once, and keeps it for the result. */
  notice(notice: Notice): void;
}

/** How the next request follows from the last. Nothing is stored until `step` is committed. */
export interface Plan {
  assembly: Assembly;
  decision: Decision;
  step: Step;
  layout: Layout<ModelMessage>;
}

export interface Preview extends Plan {
  /** The texts that another program would be handed. A thread that is under way gets only what is new. */
  layers?: Layer[];
  /** Whether that program keeps its own tools. */
  nativeTools?: boolean;
  /** For Codex: the parameters of its thread and turn. */
  parameters?: { thread: object; turn: object };
}

export interface PreviewOptions extends Pick<AssembleOptions, "api" | "adjust"> {
  /** Starts no program, and assumes its default settings. */
  offline?: boolean;
}

export interface Outcome extends Pick<TurnResult, "text" | "usage" | "ended">, Pick<Plan, "assembly" | "decision"> {}

/** Runs turns: Proem's own loop, or another agent program. */
export interface Driver {
  /** What `run` would send. It stores and sends nothing. */
  preview(turn: TurnInput, options?: PreviewOptions): Promise<Preview>;
  /** It commits to the session as it goes. */
  run(turn: Turn): Promise<Outcome>;
  /** Replaces the history with a summary. A program that does this by itself has none. */
  compact?(turn: Turn, focus: string): Promise<Usage>;
  /** Throws if the driver is not installed, or cannot run this model. */
  check?(setup: Setup, model?: string): void;
}
