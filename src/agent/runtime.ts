import { SourceCache } from "../assemble/sources.js";
import type { BackgroundWork } from "../background/work.js";
import type { Setup } from "../config/setup.js";
import { DRIVERS } from "../drivers/index.js";
import { Clients, splitModel } from "../models/sdk.js";
import { assertNoSpeaker } from "../session/facts.js";
import { Pauses } from "../session/pauses.js";
import type { Sessions } from "../session/sessions.js";
import type { Approver } from "../tools/tool.js";
import type { Driver, Runtime } from "../turn/turn.js";
import type { RunRequest, TurnResult } from "../turn/types.js";
import type { AgentOptions } from "./options.js";
import { defaultStore } from "./settings.js";

/** Joins an agent's sources, store, drivers and background work. Each is loaded on first use, so that a start is quick. */
export class AgentRuntime implements Runtime {
  readonly sources: SourceCache;
  readonly approve: Approver | undefined;
  readonly clients: Clients;
  readonly pauses = new Pauses();
  readonly #options: AgentOptions;
  #sessions: Promise<Sessions> | undefined;
  #background: Promise<BackgroundWork> | undefined;
  #agentId = "main";

  constructor(options: AgentOptions) {
    assertNoSpeaker(options);
    const [model, client] = splitModel(options.model);
    this.#options = options;
    this.approve = options.approve;
    this.sources = new SourceCache({ ...options, model });
    this.clients = new Clients(client);
  }

  /** Reads the config, and throws if no turn could run under it. */
  async load(): Promise<Setup> {
    const { setup } = await this.sources.current();
    this.#agentId = setup.agentId;
    return setup;
  }

  sessions(): Promise<Sessions> {
    this.#sessions ??= (async () => {
      const [setup, { Sessions }] = await Promise.all([this.load(), import("../session/sessions.js")]);
      return new Sessions(this.#options.store ?? (await defaultStore(setup)), setup.agentId);
    })().catch((error) => {
      this.#sessions = undefined;
      throw error;
    });
    return this.#sessions;
  }

  async driver(name: string): Promise<Driver> {
    return (await DRIVERS[name as keyof typeof DRIVERS]()).driver;
  }

  readonly runTurn = async (request: RunRequest): Promise<TurnResult> =>
    (await import("../turn/run.js")).runTurn(this, request);

  background(): Promise<BackgroundWork> {
    const host = { agentId: this.#agentId, runTurn: this.runTurn, onBackground: this.#options.onBackground };
    this.#background ??= import("../background/work.js").then(({ BackgroundWork }) => new BackgroundWork(this, host));
    return this.#background;
  }

  /** Stops background work, and closes the store if this agent opened it. */
  async close(): Promise<void> {
    await (await this.#background)?.close();
    if (!this.#options.store) await (await this.#sessions)?.store.close?.();
  }
}
