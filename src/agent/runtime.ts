import { SourceCache } from "../assemble/sources.js";
import type { BackgroundWork } from "../background/work.js";
import type { Setup } from "../config/setup.js";
import { DRIVERS } from "../drivers/index.js";
import { Clients, splitModel } from "../models/sdk.js";
import { assertNoSpeaker } from "../session/facts.js";
import { Pauses } from "../session/pauses.js";
import type { Sessions } from "../session/sessions.js";
import { Users } from "../session/users.js";
import type { Notice } from "../text/notice.js";
import { messageOf } from "../text/notice.js";
import type { Approver } from "../tools/tool.js";
import type { Driver, Runtime } from "../turn/turn.js";
import type { RunRequest, TurnResult } from "../turn/types.js";
import type { AgentOptions } from "./options.js";
import { defaultStore } from "./settings.js";

const TIDY_EVERY_MS = 3_600_000;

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
  #retains = false;
  #tidiedAt = 0;
  #tidying: Promise<void> | undefined;

  constructor(options: AgentOptions) {
    assertNoSpeaker(options);
    const [model, client] = splitModel(options.model);
    this.#options = options;
    this.approve = options.approve;
    this.sources = new SourceCache({ ...options, model }, () => this.sessions());
    this.clients = new Clients(client);
  }

  /** Reads the config, and throws if no turn could run under it. */
  async load(): Promise<Setup> {
    const { setup } = await this.sources.current();
    this.#agentId = setup.agentId;
    this.#retains = Boolean(setup.config.storage?.retention);
    return setup;
  }

  sessions(): Promise<Sessions> {
    this.#sessions ??= (async () => {
      const [setup, { Sessions }] = await Promise.all([this.load(), import("../session/sessions.js")]);
      const { store = await defaultStore(setup), userFiles } = this.#options;
      const users = new Users(store, setup.agentId, setup.workspace, userFiles);
      return new Sessions(store, setup.agentId, users);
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
    (await import("../turn/run.js")).runTurn(this, request).finally(() => this.tidy());

  /** Prunes in the background now and then, if the config sets a retention or background turns leave sessions behind. */
  tidy(hasLeftovers = false): void {
    if (!(hasLeftovers || this.#retains) || Math.abs(Date.now() - this.#tidiedAt) < TIDY_EVERY_MS) return;
    this.#tidiedAt = Date.now();
    this.#tidying = (async () => {
      const [background, { pruneDaily }] = await Promise.all([this.background(), import("../background/prune.js")]);
      const { signal } = background;
      await pruneDaily(this, signal).catch(async (error) => {
        const warnings: Notice[] = [{ level: "warning", code: "prune-failed", message: messageOf(error) }];
        if (!signal.aborted)
          await background.report({ session: "", trigger: "cron", error: messageOf(error), warnings });
      });
    })();
  }

  background(): Promise<BackgroundWork> {
    const host = { agentId: this.#agentId, runTurn: this.runTurn, onBackground: this.#options.onBackground };
    this.#background ??= import("../background/work.js").then(({ BackgroundWork }) => new BackgroundWork(this, host));
    return this.#background;
  }

  /** Stops background work, and closes the store if this agent opened it. */
  async close(): Promise<void> {
    await this.#tidying;
    await (await this.#background)?.close();
    await this.sources.close();
    if (!this.#options.store) await (await this.#sessions)?.store.close?.();
  }
}
