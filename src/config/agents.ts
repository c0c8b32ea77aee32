import { ProemError } from "../text/notice.js";
import { durationMs, merge } from "../text/values.js";
import type { AgentSettings, Config } from "./schema/index.js";

type AgentEntry = AgentSettings & { id: string };
export type ToolSettings = NonNullable<Config["tools"]>;

const HEARTBEAT_PROMPT = "Check HEARTBEAT.md and do what is due. If nothing needs attention, reply HEARTBEAT_OK.";

function entriesOf({ agents }: Config): AgentEntry[] {
  const byId = new Map<string, AgentEntry>();
  const named = Object.entries(agents?.entries ?? {}).map(([id, entry]) => ({ ...entry, id }));
  for (const entry of [...(agents?.list ?? []), ...named]) {
    const id = (entry.id ?? "").toLowerCase();
    byId.set(id, { ...merge(byId.get(id), entry), id });
  }
  return byId.size ? [...byId.values()] : [{ id: "main" }];
}

export const agentIds = (config: Config): string[] => entriesOf(config).map(({ id }) => id);

export function defaultAgentId(config: Config): string {
  const entries = entriesOf(config);
  return (entries.find((entry) => entry.default) ?? entries[0])?.id ?? "main";
}

/** One agent's own block, without the defaults. */
export function agentEntry(config: Config, agentId = defaultAgentId(config)): AgentEntry {
  const entry = entriesOf(config).find(({ id }) => id === agentId.toLowerCase());
  if (entry) return entry;
  throw new ProemError(
    "unknown-agent",
    `There is no agent "${agentId}". Choose one of: ${agentIds(config).join(", ")}.`,
  );
}

/** The defaults with one agent's overrides. Its lists replace the defaults', except that section changes add up. */
export function agentSettings(config: Config, agentId?: string): AgentEntry {
  const defaults = config.agents?.defaults ?? {};
  const entry = agentEntry(config, agentId);
  return { ...merge(defaults, entry), id: entry.id, sections: merge(defaults.sections, entry.sections, "join") };
}

/** An agent's heartbeat interval, which is 0 where it runs none. */
export function heartbeatEveryMs(config: Config, agentId: string): number {
  const own = entriesOf(config).filter((entry) => entry.heartbeat);
  const runs = own.length ? own.some(({ id }) => id === agentId) : agentId === defaultAgentId(config);
  return runs ? durationMs(agentSettings(config, agentId).heartbeat?.every ?? "30m") : 0;
}

export const heartbeatPrompt = (settings: AgentSettings): string =>
  settings.heartbeat?.prompt?.trim() || HEARTBEAT_PROMPT;

/** Reads the old `bash` block as `exec`. */
const withBashAsExec = ({ bash, ...tools }: ToolSettings = {}): ToolSettings =>
  bash ? merge({ exec: bash }, tools) : tools;

/** The tool settings in force for an agent. */
export const toolSettings = (config: Config, settings: AgentSettings): ToolSettings =>
  merge(withBashAsExec(config.tools), withBashAsExec(settings.tools));

/** The top-level `tools`, the defaults' and the agent's own, for rules that a plain merge would get wrong. */
export const toolLayers = (config: Config, agentId: string): ToolSettings[] =>
  [config.tools, config.agents?.defaults?.tools, agentEntry(config, agentId).tools].map(withBashAsExec);
