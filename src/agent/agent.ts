import type { Assembly } from "../assemble/assemble.js";
import { assemble } from "../assemble/assemble.js";
import type { ReportFacts } from "../inspect/next-turn.js";
import type { ToolSpec } from "../ledger/types.js";
import type { SkillEntry } from "../prompt/skill-list.js";
import type { MemoryHit } from "../search/passages.js";
import type { TurnFacts } from "../session/facts.js";
import { overDefaults, resolveSpeaker } from "../session/speaker.js";
import type { UserFiles } from "../session/users.js";
import { skillRows } from "../skills/catalogue.js";
import type { SkillRow } from "../skills/eligible.js";
import type { Notice } from "../text/notice.js";
import type { ToolResult } from "../tools/call.js";
import { searchMemoryOf } from "../tools/memory-search.js";
import type { ToolFor } from "../tools/tool.js";
import type { ConverseRequest, ConverseResult } from "../turn/converse.js";
import type { Bodies, BodyApi, Prepared, PrepareRequest, Shape } from "../turn/prepared.js";
import type { PreviewRequest, Rendered } from "../turn/preview.js";
import type { Runtime } from "../turn/turn.js";
import type { RunRequest, TurnResult } from "../turn/types.js";
import type { Forgotten } from "./forget.js";
import type { AgentOptions } from "./options.js";
import { type Reports, reportsFor } from "./reports.js";
import { AgentRuntime } from "./runtime.js";
import type { AgentSessions } from "./sessions.js";
import { sessionsOf } from "./sessions.js";
import type { TurnStream } from "./stream.js";
import { streamTurn } from "./stream.js";
import type { LoopTool } from "./tools.js";

export interface Agent extends Reports {
  readonly id: string;
  readonly workspace: string;
  readonly stateDir: string;
  readonly sessions: AgentSessions;
  /** Users' stored files, such as the memory that the agent has saved. */
  readonly userFiles: { read(id: string): Promise<Record<string, string>>; write: UserFiles["write"] };
  /** The prompt for a turn. With a session, it is the stored system text and the updates to it. It stores nothing. */
  render(facts?: ReportFacts): Promise<Rendered>;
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
  run(request: RunRequest): Promise<TurnResult>;
  /** The same, as a stream of the reply's text. */
  stream(request: RunRequest): TurnStream;
  /** The same for a client that keeps the conversation's text and sends all of it each time. */
  converse(request: ConverseRequest): Promise<ConverseResult>;
  /** The tools that a turn with these facts has, and one call of one of them outside any turn. */
  listTools(facts?: TurnFacts): Promise<ToolSpec[]>;
  callTool(call: { name: string; input: unknown }, facts?: TurnFacts & { signal?: AbortSignal }): Promise<ToolResult>;
  /** For a loop of your own: the tools for skills and memory, and the host's, bound to whoever is speaking. */
  tools(facts?: TurnFacts): Promise<Record<string, LoopTool>>;
  /** Deletes all that is stored of a user: sessions, files, attachments, indexes, jobs and sub-agents. */
  forget(id: string | number): Promise<Forgotten>;
  /** One call's facts over those that were set for all calls. A default of `owner` never covers a group's members. */
  withDefaults(defaults: TurnFacts, facts: TurnFacts): Promise<TurnFacts>;
  /** For a loop of your own: takes your messages, and returns the system text and the messages to send. */
  prepare<M extends Shape, Api extends BodyApi, T extends string | Shape = never>(
    request: PrepareRequest<M, T> & { api: Api },
  ): Promise<Prepared<M> & { body: Bodies<M, T>[Api] }>;
  prepare<M extends Shape>(request: PrepareRequest<M>): Promise<Prepared<M>>;
  /** Fires heartbeats and jobs until the returned function is called, or the agent closes. */
  startScheduler(defaults?: Pick<TurnFacts, "model" | "harness">): Promise<() => Promise<void>>;
  /** Whether any background command, sub-agent or wake-up is left. `idle` settles once none is. */
  busy(): Promise<boolean>;
  idle(): Promise<void>;
  /** Ends background work and lets go of the store. */
  close(): Promise<void>;
}

/** For the AI SDK middleware, which has more to tell `prepare` than a caller does. */
export const runtimes = new WeakMap<Agent, Runtime>();

/** Opens an agent. All but rendering is loaded on first use, so that this stays quick. */
export async function openAgent<const Schemas extends readonly unknown[] = unknown[]>(
  options: Omit<AgentOptions, "tools"> & { tools?: { [At in keyof Schemas]: ToolFor<Schemas[At]> } } = {},
): Promise<Agent> {
  const runtime = new AgentRuntime(options as AgentOptions);
  const { agentId, workspace, stateDir } = await runtime.load();

  /** The prompt from the files as they are now. A session only says who is speaking. */
  async function fresh(facts: TurnFacts = {}): Promise<Assembly> {
    const sources = await runtime.sources.current();
    const state = facts.session ? await (await runtime.sessions()).read(facts.session) : undefined;
    return assemble(sources, resolveSpeaker(sources.setup.config, facts, state));
  }

  const agent: Agent = {
    id: agentId,
    workspace,
    stateDir,
    sessions: sessionsOf(runtime),
    userFiles: {
      read: async (id) => (await runtime.sessions()).users.read(id),
      write: async (id, name, text) => (await runtime.sessions()).users.write(id, name, text),
    },
    ...reportsFor(runtime),
    async render(facts = {}) {
      const harness = facts.harness ?? (await runtime.load()).settings.harness ?? "embedded";
      if (facts.session || harness !== "embedded")
        return (await import("../turn/preview.js")).renderTurn(runtime, facts);
      const { prompt, report, access, toolset } = await fresh(facts);
      return {
        ...prompt,
        notices: report.notices,
        audience: access.reader,
        tools: toolset.specs.map(({ name }) => name),
      };
    },
    renderRequest: async (request = {}) => (await import("../turn/preview.js")).renderRequest(runtime, request),
    async skills(facts) {
      const { skills } = (await fresh(facts)).access;
      return { skills: skillRows(skills), notices: skills.notices };
    },
    async searchSkills(query, { limit, ...facts } = {}) {
      const { searchSkills } = await import("../skills/search.js");
      return searchSkills((await fresh(facts)).access.skills, query, limit);
    },
    async searchMemory(query, { limit = 6, ...facts } = {}) {
      return searchMemoryOf((await fresh(facts)).access, query, limit);
    },
    run: runtime.runTurn,
    stream: (request) => streamTurn(runtime.runTurn, request),
    tools: async (facts = {}) => (await import("./tools.js")).loopTools(runtime, facts),
    forget: async (id) => (await import("./forget.js")).forget(runtime, id),
    converse: async (request) => (await import("../turn/converse.js")).converse(runtime, request),
    listTools: async (facts) => (await fresh(facts)).toolset.specs,
    callTool: async (call, facts = {}) => (await import("../turn/call-tool.js")).callToolAlone(runtime, call, facts),
    withDefaults: async (defaults, facts) => overDefaults((await runtime.load()).config, defaults, facts),
    async prepare(request: PrepareRequest) {
      const { model: _, tools: __, ...prepared } = await (await import("../turn/prepare.js")).prepare(runtime, request);
      return prepared as never;
    },
    async startScheduler(defaults) {
      const { startScheduler } = await import("../background/scheduler.js");
      return startScheduler(runtime, await runtime.background(), defaults);
    },
    busy: async () => (await runtime.background()).busy,
    idle: async () => (await runtime.background()).idle(),
    close: () => runtime.close(),
  };
  runtimes.set(agent, runtime);
  return agent;
}
