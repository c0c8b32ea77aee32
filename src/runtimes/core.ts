import { join } from "node:path";
import { resolveSecret } from "../config/secrets.js";
import { loadSetup, type Setup } from "../config/setup.js";
import { isCurrent } from "../disk/stamps.js";
import { type Extensions, noExtensions } from "../plugins/extensions.js";
import type { Sessions } from "../session/sessions.js";
import type { Store } from "../session/store.js";
import { SkillLibrary } from "../skills/library.js";
import { adoptTool } from "../tools/host-tools.js";
import type { AnyTool } from "../tools/tool.js";
import { scanWorkspace, type WorkspaceScan } from "../workspace/scan.js";
import type { BackgroundWork } from "./background.js";
import { assertNoSpeaker } from "./fact-table.js";
import type { AgentOptions } from "./options.js";

export interface Sources {
  setup: Setup;
  extensions: Extensions;
  skills: SkillLibrary;
  hostTools: AnyTool[];
}

async function loadSources(options: AgentOptions): Promise<Sources> {
  const setup = await loadSetup(options);
  assertNoSpeaker(options);
  const hostTools = await Promise.all((options.tools ?? []).map(adoptTool));
  const { plugins, hooks } = setup.config;
  const extensions =
    plugins || hooks?.internal ? await (await import("../plugins/load.js")).loadExtensions(setup) : noExtensions();
  return { setup, extensions, hostTools, skills: new SkillLibrary(setup, extensions.skillFolders) };
}

export async function defaultStore(setup: Setup): Promise<Store> {
  const url =
    setup.env.PROEM_POSTGRES_URL || resolveSecret(setup.config.storage?.postgresUrl, "storage.postgresUrl", setup);
  if (url) return (await import("../session/postgres-store.js")).postgresStore(url);
  return (await import("../session/file-store.js")).fileStore(join(setup.stateDir, "sessions"));
}

/** All that an open agent keeps between calls. What it gives out is checked against the disk each time. */
export class AgentCore {
  readonly options: AgentOptions;
  #sources: Promise<Sources> | undefined;
  #scan: WorkspaceScan | undefined;
  #sessions: Promise<Sessions> | undefined;
  #background: Promise<BackgroundWork> | undefined;

  constructor(options: AgentOptions) {
    this.options = options;
  }

  async sources(): Promise<Sources> {
    const loading = this.#sources;
    const sources = await loading?.catch(() => undefined);
    if (sources?.setup.stamps.every(isCurrent)) return sources;
    // Turns that notice a change together share one reload.
    return this.#sources && this.#sources !== loading ? this.#sources : this.reload();
  }

  reload(): Promise<Sources> {
    this.#sources = loadSources(this.options);
    return this.#sources;
  }

  workspace({ workspace }: Setup): WorkspaceScan {
    this.#scan = scanWorkspace(workspace, this.#scan);
    return this.#scan;
  }

  sessions(): Promise<Sessions> {
    this.#sessions ??= (async () => {
      const { setup } = await this.sources();
      const { Sessions } = await import("../session/sessions.js");
      return new Sessions(this.options.store ?? (await defaultStore(setup)), setup.agentId);
    })().catch((error) => {
      this.#sessions = undefined;
      throw error;
    });
    return this.#sessions;
  }

  background(): Promise<BackgroundWork> {
    this.#background ??= import("./background.js").then(({ BackgroundWork }) => new BackgroundWork(this));
    return this.#background;
  }

  /** Stops background work, and closes the store if this agent opened it. */
  async close(): Promise<void> {
    await (await this.#background)?.close();
    if (!this.options.store) await (await this.#sessions)?.store.close?.();
  }
}
