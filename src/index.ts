import type { HttpServer } from "./net/listen.js";
import type { ProxyOptions } from "./proxy/server.js";
import type { ToolFor } from "./tools/tool.js";
import type { SessionCommand } from "./turn/commands.js";

export { type Agent, openAgent } from "./agent/agent.js";
export type { AgentOptions } from "./agent/options.js";
export type * from "./agent/reports.js";
export { doctor, explainLog, logMap } from "./agent/reports.js";
export type { ListedSession, SessionSummary } from "./agent/sessions.js";
export { loadSettings, type Settings } from "./agent/settings.js";
export type { TurnStream } from "./agent/stream.js";
export type { LoopTool } from "./agent/tools.js";
export type { BackgroundOutcome } from "./background/outcome.js";
export type { PruneOptions } from "./background/prune.js";
export { resolveAgentSystemPromptConfig } from "./config/prompt-config.js";
export type { Config } from "./config/schema/index.js";
export type { SetupOptions } from "./config/setup.js";
export type { Forecast } from "./inspect/explain.js";
export type { LogBreak } from "./inspect/log/explain.js";
export type { LedgerStep } from "./inspect/timeline.js";
export type { TranscriptMessage } from "./inspect/transcript.js";
export type { Block, Prompt } from "./ledger/blocks.js";
export type { ToolSpec } from "./ledger/types.js";
export { FORMATS } from "./models/apis.js";
export type { LanguageModel } from "./models/sdk.js";
export { buildAgentSystemPrompt, type PromptInputs } from "./prompt/build.js";
export type { SectionChanges } from "./prompt/changes.js";
export { resolveGpt5SystemPromptContribution } from "./prompt/contributions.js";
export type { ContextFile, PromptMode, PromptSettings, ProviderContribution } from "./prompt/facts.js";
export { HOSTS, type Host } from "./prompt/host.js";
export { formatSkillsForPrompt, type SkillEntry } from "./prompt/skill-list.js";
export type { ProxyReport } from "./proxy/reports.js";
export type { MemoryHit } from "./search/passages.js";
export type { Content, FilePart, Part } from "./session/attachments.js";
export type { ClientMessage } from "./session/client-history.js";
export { CHOICES, type TurnFacts } from "./session/facts.js";
export type { Layer } from "./session/format.js";
export type { User } from "./session/user.js";
export type { UserFiles } from "./session/users.js";
export type { SkillRow } from "./skills/eligible.js";
export { fileStore } from "./store/file-store.js";
export { memoryStore } from "./store/memory-store.js";
export { postgresStore } from "./store/postgres-store.js";
export type { DocumentStore, Lease, Store } from "./store/store.js";
export { type Notice, ProemError } from "./text/notice.js";
export type { ApprovalRequest, Approver, OutgoingMessage, Tool, ToolContext } from "./tools/tool.js";
export type { ConverseRequest, ConverseResult } from "./turn/converse.js";
export type { Prepared, PrepareRequest } from "./turn/prepared.js";
export type { Rendered } from "./turn/preview.js";
export { parseReply, type Reply } from "./turn/reply.js";
export { contentOf, ReplyText } from "./turn/reply-text.js";
export type { RunRequest, TurnEvent, TurnRequest, TurnResult } from "./turn/types.js";
export type { Cost } from "./wire/model.js";
export type { Usage } from "./wire/wire.js";
export { createStarter } from "./workspace/starter.js";

/** Gives a tool's arguments the type of its schema, where the tool is written apart from `openAgent`. */
export const tool = <Schema>(definition: ToolFor<Schema>): ToolFor<Schema> => definition;

/** The o200k tokens in a text, as the reports count them. */
export const countTokens = async (text: string): Promise<number> =>
  (await (await import("./tokens/count.js")).loadTokenCounter())(text);

/** The commands, such as `/new`, that `run` answers, by name. */
export const sessionCommands = async (): Promise<Record<string, Pick<SessionCommand, "usage" | "help">>> =>
  (await import("./turn/commands.js")).SESSION_COMMANDS;

/** Starts what `proem proxy` runs. Its default store is in the state folder. */
export const startProxy = async (options: ProxyOptions): Promise<HttpServer> =>
  (await import("./proxy/server.js")).startProxy(options);
