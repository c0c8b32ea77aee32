import type { SetupOptions } from "../config/setup.js";
import type { ModelEvent } from "../models/send.js";
import type { SectionChanges } from "../prompt/changes.js";
import type { ChannelCapabilities, PromptMode, ProviderContribution, ThinkingLevel } from "../prompt/facts.js";
import type { HOSTS, Host } from "../prompt/host.js";
import type { RebaseReason, Usage } from "../session/record.js";
import type { Store } from "../session/store.js";
import type { Notice } from "../text/notice.js";
import type { Approver, Deliverer, HostTool } from "../tools/tool.js";
import type { Reply } from "./reply.js";

export interface AgentOptions extends SetupOptions {
  /** Default: PostgreSQL where the config names it, and else files in the state folder. */
  store?: Store;
  /** The host's own tools. One with the name of a built-in tool replaces it. */
  tools?: HostTool[];
  /** Applied after the config's changes. */
  sections?: SectionChanges;
  contribution?: ProviderContribution;
  host?: keyof typeof HOSTS | Host;
  /** Asks the owner. Without it, whatever needs approval is refused. */
  approve?: Approver;
  /** Sends a message for the `message` tool, which is offered only if this is given. */
  deliver?: Deliverer;
  /** Gets the outcome of each turn that nobody is waiting on: wake-ups, heartbeats and jobs. */
  onBackground?(outcome: BackgroundOutcome): void | Promise<void>;
}

/** What is true of one turn. Every field is optional. */
export interface TurnFacts {
  /** Default: `main` for the owner, and a key of its own for each other audience. In `prepare`, one for each conversation. */
  session?: string;
  /** `provider/id` or an alias. */
  model?: string;
  harness?: string;
  mode?: PromptMode;
  channel?: string;
  /** Default: what is usual on that channel. */
  capabilities?: ChannelCapabilities;
  chat?: "direct" | "group";
  /** Default: what `commands.ownerAllowFrom` says of `senderId`, else the session's own audience, else the owner. */
  sender?: "owner" | "guest";
  senderName?: string;
  senderId?: string;
  /** Your program's own id for the sender. It stands in for `senderId` in sessions, and the model is not told it. */
  account?: string;
  messageId?: string;
  group?: { id?: string; name?: string; description?: string };
  delivery?: "automatic" | "message-tool";
  /** `wake` is a turn that only delivers the session's waiting events. */
  trigger?: "user" | "heartbeat" | "cron" | "wake";
  extraContext?: string;
  /** The calling program's own system text. */
  instructions?: string;
  /** Exactly these tools, as far as policy allows. Default: the built-in ones and the host's. */
  tools?: string[];
  /** No tool beyond these. Sub-agents and jobs get their maker's tools here. */
  toolsWithin?: string[];
  /** The context window in tokens. Default: the config's, else the model's. */
  window?: number;
  host?: keyof typeof HOSTS;
  thinking?: ThinkingLevel;
  reasoning?: "off" | "on" | "stream";
  /** No skills, and no workspace files but HEARTBEAT.md on a heartbeat. */
  light?: boolean;
}

export type TurnEvent =
  | ModelEvent
  | { type: "tool-call"; id: string; name: string; input: unknown }
  | { type: "tool-result"; id: string; name: string; text: string; failed: boolean }
  | { type: "notice"; notice: Notice };

export interface TurnRequest extends TurnFacts {
  /** The person's words, or a command such as `/new`. A heartbeat needs none. */
  message?: string;
  onEvent?(event: TurnEvent): void;
  signal?: AbortSignal;
  /** Overrides the agent's approver for this turn. */
  approve?: Approver;
}

export interface TurnResult {
  session: string;
  /** The model's last text as it wrote it, without a leading `<think>` block. */
  text: string;
  /** The same with its directives taken out, ready to deliver. */
  reply: Reply;
  usage: Usage;
  /** What the ledger did. It is absent where no model was called. */
  ledger?: { kind: "keep" | "append" } | { kind: "rebase"; reason: RebaseReason };
  /** Why no model was called, for a heartbeat or wake-up with nothing to do. */
  skipped?: string;
  notices: Notice[];
}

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
