import type { SourceOptions } from "../assemble/sources.js";
import type { BackgroundOutcome } from "../background/outcome.js";
import type { LanguageModel } from "../models/sdk.js";
import type { UserFiles } from "../session/users.js";
import type { Store } from "../store/store.js";
import type { Approver } from "../tools/tool.js";

export interface AgentOptions extends Omit<SourceOptions, "model"> {
  /** The model for turns that name none: `provider/id`, or a language model of the AI SDK. Default: the config's. */
  model?: string | LanguageModel;
  /** Default: PostgreSQL where the config names it, and else files in the state folder. */
  store?: Store;
  /** Where users' files are kept. Default: in the store. */
  userFiles?: UserFiles;
  /** Asks the owner. Without it, whatever needs approval is refused. */
  approve?: Approver;
  /** Gets the outcome of each turn that nobody is waiting on: wake-ups, heartbeats and jobs. */
  onBackground?(outcome: BackgroundOutcome): void | Promise<void>;
}
