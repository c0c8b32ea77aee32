import type { Notice } from "../text/notice.js";
import type { TurnResult } from "../turn/types.js";

export interface BackgroundOutcome {
  agentId: string;
  session: string;
  trigger: "heartbeat" | "cron" | "wake";
  /** Where the reply is meant to go, as far as that is known. */
  channel?: string;
  target?: string;
  /** One of these two is set. A silent reply is reported only for its warnings, which `error` then puts into words. */
  result?: TurnResult;
  error?: string;
  /** Set beside `error` where the turn did not fail. */
  warnings?: Notice[];
}
