export { type Agent, openAgent, type Rendered } from "./agent/agent.js";
export type * from "./agent/reports.js";
export { explainLog } from "./agent/reports.js";
export { resolveAgentSystemPromptConfig } from "./config/prompt-config.js";
export type { Config } from "./config/schema/index.js";
export type { Block, Prompt } from "./prompt/blocks.js";
export { buildAgentSystemPrompt, type PromptInputs } from "./prompt/build.js";
export type { SectionChanges } from "./prompt/changes.js";
export { resolveGpt5SystemPromptContribution } from "./prompt/contributions.js";
export type { ContextFile, PromptMode, PromptSettings, ProviderContribution } from "./prompt/facts.js";
export { HOSTS, type Host } from "./prompt/host.js";
export { formatSkillsForPrompt, type SkillEntry } from "./prompt/skill-list.js";
export type {
  AgentOptions,
  BackgroundOutcome,
  TurnEvent,
  TurnFacts,
  TurnRequest,
  TurnResult,
} from "./runtimes/options.js";
export type { Prepared, PrepareRequest } from "./runtimes/own-loop.js";
export { parseReply, type Reply } from "./runtimes/reply.js";
export { fileStore } from "./session/file-store.js";
export { memoryStore } from "./session/memory-store.js";
export { postgresStore } from "./session/postgres-store.js";
export type { Usage } from "./session/record.js";
export type { Lease, Store } from "./session/store.js";
export type { SkillRow } from "./skills/eligible.js";
export { type Notice, ProemError } from "./text/notice.js";
export type { ApprovalRequest, HostTool, OutgoingMessage, Tool, ToolContext } from "./tools/tool.js";
export type { MemoryHit } from "./workspace/memory-index.js";
