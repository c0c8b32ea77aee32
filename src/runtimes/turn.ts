import type { Setup } from "../config/setup.js";
import type { Decision } from "../session/ledger.js";
import type { Usage } from "../session/record.js";
import type { OpenSession } from "../session/sessions.js";
import type { Notice } from "../text/notice.js";
import type { RepeatGuard } from "../tools/repeats.js";
import type { AgentCore } from "./core.js";
import type { Assembly } from "./facade.js";
import type { TurnEvent, TurnRequest } from "./options.js";
import type { Placed } from "./plan.js";

/** One turn, with its session's lock held. */
export interface Turn extends Placed {
  core: AgentCore;
  setup: Setup;
  session: OpenSession;
  request: TurnRequest;
  /** What the user's message says. */
  message: string;
  signal: AbortSignal;
  /** Aborts the turn with an error. */
  stop(error: Error): void;
  repeats: RepeatGuard;
  emit(event: TurnEvent): void;
  /** Emits a notice, once, and keeps it for the result. */
  notice(notice: Notice): void;
}

export interface Outcome {
  text: string;
  /** Why the reply may be empty through no fault of the model's, so that to ask again would not help. */
  ended?: "step-limit" | "filter" | "length";
  usage: Usage;
  decision: Decision;
  /** The prompt that the turn ran under. */
  assembly: Assembly;
}

/** Runs a turn on one kind of backend. It commits to the session as it goes. */
export type Harness = (turn: Turn) => Promise<Outcome>;
