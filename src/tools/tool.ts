import type { Setup } from "../config/setup.js";
import type { ToolSpec } from "../ledger/types.js";
import type { SandboxFacts } from "../prompt/facts.js";
import type { TurnFacts } from "../session/facts.js";
import type { Sessions } from "../session/sessions.js";
import type { Catalogue } from "../skills/catalogue.js";
import type { Notice } from "../text/notice.js";
import { stated } from "../text/values.js";
import type { ModelSettings } from "../wire/model.js";
import type { Reader } from "../workspace/audiences.js";
import type { Privacy } from "../workspace/privacy.js";

export interface ApprovalRequest {
  session: string;
  tool: string;
  /** Exactly what would run. */
  command: string;
  /** Where it would run and with what, and why it needs approval. */
  detail: string;
}

export type Approver = (request: ApprovalRequest, signal: AbortSignal) => Promise<boolean> | boolean;

export interface OutgoingMessage {
  agentId: string;
  session: string;
  message: string;
  channel?: string;
  target?: string;
  media?: string;
  replyTo?: string;
  asVoice?: boolean;
}

export type Deliverer = (message: OutgoingMessage) => Promise<void> | void;

export interface Task {
  task: string;
  label?: string;
  model?: string;
  thinking?: string;
  /** It works without being in the schema, and can only shorten the configured time. */
  runTimeoutSeconds?: unknown;
}

export interface Subagent {
  session: string;
  requester: string;
  label: string;
  startedAt: number;
  status: "running" | "done" | "failed" | "cancelled";
  /** Aborts when it is cancelled or runs out of time, and so ends its commands and its own sub-agents. */
  signal: AbortSignal;
  stop(): void;
}

/** The turn that starts a sub-agent. */
export interface Parent {
  key: string;
  /** 0 for a session that is not itself a sub-agent. */
  depth: number;
  facts: TurnFacts;
  approve?: Approver;
}

/** A function is called once the session is free, and gives nothing if the event is no longer news by then. */
export type SessionEvent = string | (() => string | undefined);

/** Work that outlives the turn that began it. There is one of these for each open agent. */
export interface Background {
  /** Aborts when the agent closes. */
  signal: AbortSignal;
  /** Keeps `agent.idle()` waiting for `work`. */
  track(work: Promise<unknown>): void;
  /** Aborts when the work that a session began must end. */
  lifetime(session: string): AbortSignal;
  /** Stores an event for a session's next turn and, if `now`, runs that turn. */
  wake(session: string, event: SessionEvent, now?: boolean): Promise<void>;
  children: Subagent[];
  /** Starts a sub-agent with no right that its parent lacks. */
  spawn(parent: Parent, task: Task): Promise<Subagent>;
}

/** What a host's tool is told of the turn that calls it. */
export interface ToolContext {
  /** Who reads this session's replies. */
  reader: Reader;
  /** Set where that is a user. */
  user?: { id: string; timezone?: string };
  session: { key: string };
  signal: AbortSignal;
  /** Tells the caller of the turn, not the model. */
  notice(notice: Notice): void;
}

/** What the memory tools may do with a user's files. */
export interface UserAccess extends NonNullable<ToolContext["user"]> {
  /** By path, as they are now. */
  readFiles(): Promise<Record<string, string>>;
  /** Changes the stored part of their MEMORY.md. */
  changeMemory(change: (text: string) => string): Promise<void>;
}

/** A user's file goes by this path, which no file on disk has, since those are absolute. */
export const userPath = (name: string): string => `user/${name}`;
export const isUserPath = (path: string): boolean => path.startsWith(userPath(""));

/** What one turn may see of this machine's files. */
export interface FileAccess {
  setup: Setup;
  reader: Reader;
  privacy: Privacy;
  /** The paths of the files that the prompt holds. */
  promptFiles: string[];
  skills: Catalogue;
  /** The folders that skills come from. */
  skillRoots: string[];
  /** The host's docs and source on this machine. */
  hostPaths: string[];
  hasHost: boolean;
  user?: UserAccess;
  /** Says that a tool works on a real path, so that the model gets the rules of its folder. */
  worksOn?(path: string): void;
  sandbox?: Sandbox;
}

/** What a built-in tool may do with its own session. */
export interface SessionAccess {
  key: string;
  /** The facts that a job inherits from this turn. */
  facts: TurnFacts;
  /** Null goes back to the default. */
  chooseModel(model: string | null): Promise<void>;
  statusCard(): Promise<string>;
  spawn(task: Task): Promise<Subagent>;
}

/** What the built-in tools may do with the rest of the agent. */
interface AgentAccess {
  approve?: Approver;
  deliver?: Deliverer;
  background: Background;
  sessions: Sessions;
  /** Loads the config, plugins and skills anew. */
  reload(): Promise<Setup>;
}

export interface CallContext extends Omit<ToolContext, "user">, FileAccess, AgentAccess {
  session: SessionAccess;
  /** The model that gets the result, where Proem sends the requests. */
  model?: ModelSettings;
  /** The most characters that a result may have. */
  limit: number;
  /** Says that text from a file is going into the history, so that it can be taken out if the file loses it. */
  quote(path: string, text: string): void;
}

export interface Sandbox extends SandboxFacts {
  /** The folder on this machine behind its scratch folder. */
  scratch: string;
}

/** What decides whether a tool is offered. None of it changes with the channel or the trigger. */
export interface OfferFacts {
  setup: Setup;
  canDeliver: boolean;
  skillsOverflow: boolean;
  hasSkills: boolean;
  /** The turn is a product's: a user's, or one with no host. */
  product: boolean;
  /** 0 for a session that is not a sub-agent. */
  depth: number;
}

export interface BuiltinTool<Arguments = Record<string, unknown>> extends ToolSpec {
  /** Default: always. */
  offered?(facts: OfferFacts): boolean;
  /** For a tool that is not Proem's: the name by which policy covers all of its kind. */
  group?: "group:host" | "bundle-mcp";
  /** Its results hold only what is the reader's own. */
  ownText?: true;
  /** The caller named it, but Proem has no such tool. A preview can speak of it, and no turn can run. */
  absent?: true;
  /** Turns other spellings of the arguments into those of `parameters`, at no cost in tokens. It runs before the check. */
  adapt?(input: Record<string, unknown>, context: CallContext): Record<string, unknown>;
  /** Gets arguments that match `parameters`. What it throws goes to the model as an error. */
  run(input: Arguments, context: CallContext): unknown;
}

export type AnyTool = BuiltinTool<never>;

// biome-ignore lint/suspicious/noExplicitAny: a JSON Schema gives no type for the arguments of an inline tool
export type Untyped = any;

/** A tool of the host's. */
export interface Tool<
  Arguments = Record<string, unknown>,
  Schema = Record<string, unknown> | { "~standard": unknown },
> {
  name: string;
  description?: string;
  /** A JSON Schema, or a zod or other Standard Schema. */
  parameters: Schema;
  /** Gets arguments that match `parameters`. It may give a file part, or a list of parts with one. What it throws goes to the model. */
  run(input: Arguments, context: ToolContext): unknown;
}

/** A tool whose arguments have the type that its Standard Schema gives. */
export type ToolFor<Schema> = Tool<
  Schema extends { "~standard": { types?: { output: infer Output } | undefined } } ? Output : Untyped,
  Schema
>;

/** Gives each parameter that is absent the value of the first of its other names that is present. */
export const withAliases = (
  input: Record<string, unknown>,
  aliases: Record<string, string[]>,
): Record<string, unknown> => ({
  ...input,
  ...Object.fromEntries(
    Object.entries(aliases).map(([name, others]) => [
      name,
      [name, ...others].map((key) => input[key]).find((value) => value != null),
    ]),
  ),
});

/** Some models fill in each parameter that they know of, with an empty value where they mean none. */
export const isSet = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));

export const PATH_ALIASES = { path: ["file_path", "filePath", "file"] };

/** A JSON Schema. `Value` is the type of what matches it, and `matches` exists only for the compiler. */
type Schema<Value = unknown> = Record<string, unknown> & { matches?: Value };
type Fields<Of extends Record<string, Schema>> = { [Key in keyof Of]: Required<Of[Key]>["matches"] };

/** Small builders for JSON Schemas. The model pays for every word in them, so describe only what a name does not say. */
export const param = {
  string: (description?: string): Schema<string> => stated({ type: "string", description }),
  number: (description?: string): Schema<number> => stated({ type: "number", description }),
  boolean: (description?: string): Schema<boolean> => stated({ type: "boolean", description }),
  oneOf: <Value extends string>(...values: Value[]): Schema<Value> => ({ type: "string", enum: values }),
  record: (): Schema<Record<string, unknown>> => ({ type: "object" }),
  list: <Item>(items: Schema<Item>): Schema<Item[]> => ({ type: "array", items }),
  object: <Of extends Record<string, Schema>, Key extends keyof Of = never>(
    properties: Of,
    ...required: Key[]
  ): Schema<Partial<Fields<Of>> & Pick<Fields<Of>, Key>> => ({
    type: "object",
    properties,
    ...(required.length && { required }),
  }),
};

/** Gives `run` the type of arguments that `parameters` describes. */
export const defineTool = <Arguments>(
  tool: BuiltinTool<NoInfer<Arguments>> & { parameters: Schema<Arguments> },
): BuiltinTool<Arguments> => tool;
