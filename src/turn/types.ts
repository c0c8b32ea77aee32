import type { Decision } from "../ledger/advance.js";
import type { LanguageModel } from "../models/sdk.js";
import type { ModelEvent } from "../models/stream.js";
import type { Content } from "../session/attachments.js";
import type { TurnFacts } from "../session/facts.js";
import type { Notice } from "../text/notice.js";
import type { Approver } from "../tools/tool.js";
import type { Cost } from "../wire/model.js";
import type { Usage } from "../wire/wire.js";
import type { Reply } from "./reply.js";

export type TurnEvent =
  | ModelEvent
  | { type: "tool-call"; id: string; name: string; input: unknown }
  | { type: "tool-result"; id: string; name: string; text: string; failed: boolean }
  | { type: "notice"; notice: Notice };

export interface TurnRequest extends TurnFacts {
  /** The person's words, with any images and PDFs, or a command such as `/new`. A heartbeat needs none. */
  message?: Content;
  onEvent?(event: TurnEvent): void;
  signal?: AbortSignal;
  /** Overrides the agent's approver for this turn. */
  approve?: Approver;
}

export interface RunRequest extends Omit<TurnRequest, "model"> {
  /** `provider/id`, an alias, or a language model of the AI SDK. */
  model?: string | LanguageModel;
}

export interface TurnResult {
  session: string;
  /** The model's last text as it wrote it, without a leading `<think>` block. */
  text: string;
  /** The same with its directives taken out, ready to deliver. */
  reply: Reply;
  usage: Usage;
  /** In dollars, with the saving against no cache. It is null where the price is unknown. */
  cost: Cost | null;
  /** What the ledger did. It is absent where no model was called. */
  ledger?: Decision;
  /** Why the reply stopped before the model had finished. */
  ended?: "step-limit" | "filter" | "length";
  /** Why no model was called, for a heartbeat or wake-up with nothing to do. */
  skipped?: string;
  notices: Notice[];
}
