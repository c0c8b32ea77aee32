import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { type Env, expandPath } from "../disk/paths.js";
import { statOf } from "../disk/stamps.js";
import { assertOwnNames } from "../prompt/names.js";
import { ProemError } from "../text/notice.js";
import { word } from "../text/quote.js";
import { agentEntry, agentSettings, defaultAgentId } from "./agents.js";
import { type LoadedConfig, loadConfig } from "./load.js";
import { openclawWorkspace } from "./places.js";
import type { AgentSettings, Config } from "./schema/index.js";

export interface SetupOptions {
  /** The workspace folder. Default: the config's, else the current folder. */
  workspace?: string;
  /** A config file, or the same as a value. Default: `PROEM_CONFIG`, else `proem.json` over OpenClaw's config. */
  config?: string | Config;
  agentId?: string;
  /** In place of the config's primary model. */
  model?: string;
  /** Default: the process's variables. */
  env?: Env;
  /** Sends each request to a model. Default: the global `fetch`. */
  fetch?: typeof fetch;
}

/** One agent's config, as it stood when it was loaded. */
export interface Setup extends LoadedConfig {
  options: SetupOptions;
  agentId: string;
  settings: AgentSettings;
  workspace: string;
  /** Where the config puts this agent's workspace. It differs from `workspace` when the caller chose another. */
  configuredWorkspace: string | undefined;
}

function workspaceInConfig(loaded: LoadedConfig, agentId: string): string | undefined {
  const { config, home, configDir, openclawDir } = loaded;
  const own = agentEntry(config, agentId).workspace;
  if (own) return expandPath(own, home, configDir);
  const shared = config.agents?.defaults?.workspace;
  const isDefault = agentId === defaultAgentId(config);
  if (shared && isDefault) return expandPath(shared, home, configDir);
  // Another agent must never fall back on a folder that holds the default agent's private files.
  if (!isDefault) {
    const usual = join(openclawDir, `workspace-${agentId}`);
    return shared ? join(expandPath(shared, home, configDir), agentId) : usual;
  }
  const usual = openclawWorkspace(loaded, loaded.env);
  const fromOpenClaw =
    loaded.env.OPENCLAW_WORKSPACE_DIR || loaded.configFiles.some((file) => dirname(file) === openclawDir);
  return fromOpenClaw && existsSync(usual) ? usual : undefined;
}

export async function loadSetup(options: SetupOptions): Promise<Setup> {
  assertOwnNames(options);
  const loaded = await loadConfig(options.config, options.env ?? process.env);
  const settings = agentSettings(loaded.config, options.agentId);
  if (options.model)
    settings.model = { ...(typeof settings.model === "object" && settings.model), primary: options.model };
  const configuredWorkspace = workspaceInConfig(loaded, settings.id);
  const workspace = options.workspace ? expandPath(options.workspace, loaded.home) : (configuredWorkspace ?? resolve());
  if (!statOf(workspace)?.isDirectory()) {
    throw new ProemError(
      "no-workspace",
      `There is no workspace folder at ${workspace}. Name one with --workspace, or create it: proem init ${word(workspace)}`,
    );
  }
  return { ...loaded, options, agentId: settings.id, settings, workspace, configuredWorkspace };
}
