import type { Prompt } from "../prompt/blocks.js";
import type { SkillEntry } from "../prompt/skill-list.js";
import { AgentCore } from "../runtimes/core.js";
import { assemble } from "../runtimes/facade.js";
import type { AgentOptions, TurnFacts, TurnRequest, TurnResult } from "../runtimes/options.js";
import type { Message, Prepared, PrepareRequest } from "../runtimes/own-loop.js";
import type { PreviewRequest } from "../runtimes/preview.js";
import { skillRows } from "../skills/catalogue.js";
import type { SkillRow } from "../skills/eligible.js";
import type { Notice } from "../text/notice.js";
import type { MemoryHit } from "../workspace/memory-index.js";
import { type Reports, reportsFor } from "./reports.js";

export interface Rendered extends Prompt {
  notices: Notice[];
  /** The names of the tools that the prompt assumes. */
  tools: string[];
}

export interface Agent extends Reports {
  readonly id: string;
  readonly workspace: string;
  /** The prompt for a turn with these facts, from the files as they are now. With a session, it is the stored system text and the updates to it. It stores nothing. */
  render(facts?: TurnFacts): Promise<Rendered>;
  /** The exact body that `run` would send. It stores and sends nothing. */
  renderRequest(request?: PreviewRequest): Promise<{ body: string; notices: Notice[] }>;
  /** One row for every skill file that was found. */
  skills(facts?: TurnFacts): Promise<{ skills: SkillRow[]; notices: Notice[] }>;
  searchSkills(query: string, options?: TurnFacts & { limit?: number }): Promise<SkillEntry[]>;
  searchMemory(
    query: string,
    options?: TurnFacts & { limit?: number },
  ): Promise<{ hits: MemoryHit[]; notices: Notice[] }>;
  /** One turn in a stored session, with its tool calls. */
  run(request: TurnRequest): Promise<TurnResult>;
  /** For a loop of your own: takes your messages, and returns the system text and the messages to send. */
  prepare<M extends Message>(request: PrepareRequest<M>): Promise<Prepared<M>>;
  /** Fires heartbeats and jobs until the returned function is called, or the agent closes. */
  startScheduler(defaults?: Pick<TurnFacts, "model" | "harness">): Promise<() => Promise<void>>;
  /** Settles once no background command, sub-agent or wake-up is left. */
  idle(): Promise<void>;
  /** Ends background work and lets go of the store. */
  close(): Promise<void>;
}

const cores = new WeakMap<Agent, AgentCore>();

/** For Proem's own adapters, which need more than the public surface. */
export function coreOf(agent: Agent): AgentCore {
  const core = cores.get(agent);
  if (!core) throw new TypeError("Expected an agent from openAgent().");
  return core;
}

/** Opens an agent. All but rendering is loaded on first use, so that this stays quick. */
export async function openAgent(options: AgentOptions = {}): Promise<Agent> {
  const core = new AgentCore(options);
  const { setup } = await core.sources();
  const agent: Agent = {
    id: setup.agentId,
    workspace: setup.workspace,
    ...reportsFor(core),
    async render(facts = {}) {
      const harness = facts.harness ?? (await core.sources()).setup.settings.harness ?? "embedded";
      if (facts.session || harness !== "embedded")
        return (await import("../runtimes/preview.js")).renderTurn(core, facts);
      const { text, stable, dynamic, blocks, notices, toolSpecs } = await assemble(core, facts);
      return { text, stable, dynamic, blocks, notices, tools: toolSpecs.map(({ name }) => name) };
    },
    renderRequest: async (request = {}) => (await import("../runtimes/preview.js")).previewRequest(core, request),
    async skills(facts = {}) {
      const { skills } = await assemble(core, facts);
      return { skills: skillRows(skills), notices: skills.notices };
    },
    async searchSkills(query, { limit, ...facts } = {}) {
      const { searchSkills } = await import("../skills/search.js");
      return searchSkills((await assemble(core, facts)).skills, query, limit);
    },
    async searchMemory(query, { limit = 6, ...facts } = {}) {
      const { searchMemory } = await import("../workspace/memory-index.js");
      const { setup, privacy } = await assemble(core, facts);
      return searchMemory(setup, query, limit, privacy.hides);
    },
    run: async (request) => (await import("../runtimes/run.js")).runTurn(core, request),
    async prepare(request) {
      const { model: _, ...prepared } = await (await import("../runtimes/own-loop.js")).prepare(core, request);
      return prepared;
    },
    startScheduler: async (defaults) => (await import("../runtimes/scheduler.js")).startScheduler(core, defaults),
    idle: async () => (await core.background()).idle(),
    close: () => core.close(),
  };
  cores.set(agent, core);
  return agent;
}
