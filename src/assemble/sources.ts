import type { Setup, SetupOptions } from "../config/setup.js";
import { loadSetup } from "../config/setup.js";
import { isCurrent } from "../disk/stamps.js";
import type { Extensions } from "../plugins/extensions.js";
import { noExtensions } from "../plugins/extensions.js";
import type { SectionChanges } from "../prompt/changes.js";
import type { ProviderContribution } from "../prompt/facts.js";
import type { HOSTS, Host } from "../prompt/host.js";
import type { Sessions } from "../session/sessions.js";
import type { SkillRoot } from "../skills/discover.js";
import { SkillLibrary } from "../skills/library.js";
import { adoptTool } from "../tools/host-tools.js";
import type { McpServers } from "../tools/mcp/servers.js";
import type { AnyTool, Deliverer, Tool, Untyped } from "../tools/tool.js";
import type { WorkspaceScan } from "../workspace/scan.js";
import { scanWorkspace } from "../workspace/scan.js";

export interface SourceOptions extends SetupOptions {
  /** The host's own tools. One with the name of a built-in tool replaces it. */
  tools?: readonly Tool<Untyped>[];
  /** Applied after the config's changes. */
  sections?: SectionChanges;
  contribution?: ProviderContribution;
  host?: keyof typeof HOSTS | Host;
  /** Sends a message for the `message` tool, which is offered only if this is given. */
  deliver?: Deliverer;
}

/** All that an agent's prompts are made from, under one reading of its config. */
export interface Sources {
  options: SourceOptions;
  setup: Setup;
  extensions: Extensions;
  /** `shared` leaves out a repository's skills, and `product` those in the owner's home and state folders too. */
  skills: Record<"all" | "shared" | "product", SkillLibrary>;
  hostTools: AnyTool[];
  mcp?: McpServers;
  sessions(): Promise<Sessions>;
  /** The workspace's files as they are now. It gives the same object for as long as none has changed. */
  scan(): WorkspaceScan;
}

async function loadSources(options: SourceOptions, sessions: Sources["sessions"]): Promise<Sources> {
  const setup = await loadSetup(options);
  const hostTools = await Promise.all((options.tools ?? []).map(adoptTool));
  const { plugins, hooks, mcp: { servers } = {} } = setup.config;
  const extensions =
    plugins || hooks?.internal ? await (await import("../plugins/load.js")).loadExtensions(setup) : noExtensions();
  let last: WorkspaceScan | undefined;
  const scan = (): WorkspaceScan => {
    last = scanWorkspace(setup.workspace, last);
    return last;
  };
  const library = (...without: SkillRoot["source"][]): SkillLibrary =>
    new SkillLibrary(setup, extensions.skillFolders, without);
  const skills = {
    all: library(),
    shared: library("repository"),
    product: library("repository", "personal", "managed", "bundled"),
  };
  const mcp =
    servers && new (await import("../tools/mcp/servers.js")).McpServers(setup, async () => (await sessions()).store);
  return { options, setup, extensions, hostTools, mcp, sessions, scan, skills };
}

/** Keeps an agent's sources until its config changes on disk. */
export class SourceCache {
  readonly #options: SourceOptions;
  readonly #sessions: Sources["sessions"];
  #loading: Promise<Sources> | undefined;

  constructor(options: SourceOptions, sessions: Sources["sessions"]) {
    this.#options = options;
    this.#sessions = sessions;
  }

  async current(): Promise<Sources> {
    const loading = this.#loading;
    const sources = await loading?.catch(() => undefined);
    if (sources?.setup.stamps.every(isCurrent)) return sources;
    // Turns that notice a change together share one reload.
    return this.#loading && this.#loading !== loading ? this.#loading : this.reload();
  }

  reload(): Promise<Sources> {
    void this.close();
    this.#loading = loadSources(this.#options, this.#sessions);
    return this.#loading;
  }

  /** Lets go of the MCP servers. */
  async close(): Promise<void> {
    await (await this.#loading?.catch(() => undefined))?.mcp?.close();
  }
}
