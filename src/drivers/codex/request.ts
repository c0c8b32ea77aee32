import { type Block, joinBlocks } from "../../ledger/blocks.js";
import type { Layer } from "../../session/format.js";
import { skillRows } from "../../skills/catalogue.js";
import { characterEdge } from "../../text/clip.js";
import { credentialsIn } from "../../text/credentials.js";
import { paragraphs } from "../../text/join.js";
import type { Notice } from "../../text/notice.js";
import { passagesOf } from "../../text/passages.js";
import type { PreviewOptions, TurnInput } from "../../turn/turn.js";
import type { HarnessRequest, ThreadPlan } from "../harness/thread.js";
import { planThread } from "../harness/thread.js";
import { CODEX, type CodexPrompt, codexPrompt, type Destination, destinationOf } from "./routes.js";
import type { CodexSettings } from "./settings.js";

/** Codex cuts the middle out of a context entry above 40,000 bytes. */
const MAX_ENTRY_BYTES = 39_000;
const USUAL_PROJECT_DOC_BYTES = 32_768;
const EFFORTS = ["minimal", "low", "medium", "high", "xhigh", "max"];

const NATIVE_TOOLS_OFF = {
  web_search: "disabled",
  tools: { experimental_request_user_input: { enabled: false } },
};
const TOOL_FEATURES = `apps browser_use computer_use goals image_generation multi_agent multi_agent_v2 plugins
  shell_tool sleep_tool tool_suggest view_image`.split(/\s+/);
/** These would bring the owner's own text into someone else's chat. */
const PRIVATE_FEATURES = ["memories", "hooks", "chronicle"];

type Entries = Record<string, { kind: "application" | "untrusted"; value: string }>;

export interface CodexRequest extends HarnessRequest {
  /** For `thread/start`, or for `thread/resume` without the tools. */
  threadParams: Record<string, unknown>;
  dynamicTools: object[];
  turnParams: Record<string, unknown>;
  /** The file that Codex is expected to load itself. */
  projectDoc?: string;
}

/** A text as context entries that Codex will not cut. It sorts them by key. */
function entries(key: string, text: string, kind: Entries[string]["kind"] = "application"): Entries {
  const pieces: string[] = [];
  for (let rest = text; rest; ) {
    const { read } = new TextEncoder().encodeInto(rest, new Uint8Array(MAX_ENTRY_BYTES));
    const end = read === rest.length ? read : rest.lastIndexOf("\n", read - 1) + 1 || characterEdge(rest, read, "back");
    pieces.push(rest.slice(0, end || read));
    rest = rest.slice(end || read);
  }
  const keyOf = (index: number): string => (index ? `${key}_part${String(index + 1).padStart(3, "0")}` : key);
  return Object.fromEntries(pieces.map((value, index) => [keyOf(index), { kind, value }]));
}

/** Every update since the head. Codex sends only the keys that are new, and keeps them all through a compaction. */
function updateEntries({ after }: ThreadPlan): Entries {
  const updates = after.items.flatMap((item) => (item.kind === "update" ? item.text : []));
  const keyOf = (index: number): string => `context_update_${String(index + 1).padStart(4, "0")}`;
  // Codex wraps an entry in a tag named for its key.
  const bare = (text: string): string => text.replace(/^<context_update>|<\/context_update>$/g, "");
  return Object.assign({}, ...updates.map((text, index) => entries(keyOf(index), bare(text))));
}

/** Settings for this thread alone. They are laid over the user's config, and must be given again on each resume. */
function configFor({ facts }: TurnInput, prompt: CodexPrompt, { config, skills }: CodexSettings): object {
  const { assembly, nativeTools, projectDocs } = prompt;
  const off = (names: string[], value: unknown): object => Object.fromEntries(names.map((name) => [name, value]));
  const agentsBytes = 4 * (assembly.report.files.find(({ name }) => name === "AGENTS.md")?.rawChars ?? 0);
  const ownSkills = nativeTools && !facts.light;
  // Codex reads some of the same folders. Proem's list and allowlist speak for the skills that both know.
  const known = new Set(skillRows(assembly.access.skills).map(({ name }) => name));
  const unwanted = skills.filter(({ name, enabled }) => !ownSkills || !enabled || known.has(name));
  // A full fork would hand a sub-agent USER.md and the persona, and the protocol cannot forbid just that.
  const subagents = nativeTools && config.agents?.enabled === true;
  return {
    project_doc_max_bytes: projectDocs ? (config.project_doc_max_bytes ?? USUAL_PROJECT_DOC_BYTES) + agentsBytes : 0,
    skills: {
      ...(!ownSkills && { include_instructions: false }),
      config: unwanted.map(({ path }) => ({ path, enabled: false })),
    },
    ...(!subagents && { agents: { enabled: false } }),
    features: {
      ...off(subagents ? [] : nativeTools ? ["multi_agent", "multi_agent_v2"] : TOOL_FEATURES, false),
      ...off(assembly.access.reader === "owner" ? [] : PRIVATE_FEATURES, false),
    },
    ...(!nativeTools && {
      ...NATIVE_TOOLS_OFF,
      mcp_servers: off(Object.keys(config.mcp_servers ?? {}), { enabled: false }),
    }),
  };
}

const INHERITS: Notice = {
  level: "warning",
  code: "subagents-inherit",
  message: "Your Codex config enables its sub-agents. One that forks the whole thread gets the persona and USER.md.",
  fix: "Remove agents.enabled from Codex's config.toml to use Proem's sub-agents alone.",
};

/** All that a turn sends to Codex. Live turns, previews and snapshots all come through here. */
export async function codexRequest(
  turn: TurnInput,
  codex: CodexSettings,
  { adjust, lost }: PreviewOptions & { lost?: boolean },
): Promise<CodexRequest> {
  const { model, carrier, config } = codex;
  const prompt = await codexPrompt(turn, codex, adjust);
  const { nativeTools, projectDocs, cwd, heartbeatNote } = prompt;
  const { report, access, inputs, toolset } = prompt.assembly;
  report.notices.push(...codex.notices, ...(nativeTools && config.agents?.enabled ? [INHERITS] : []));
  const traits = [carrier, nativeTools && "own tools", projectDocs && "project docs"].filter(Boolean).join(", ");
  const plan = planThread(turn, CODEX, prompt, { traits: ` (${traits})`, lost });

  const head = (to: Destination): string =>
    joinBlocks((plan.after.head?.blocks ?? []).filter((block: Block) => destinationOf(block) === to));
  const agents = inputs.files?.find(({ name }) => name === "AGENTS.md");
  const fresh = !plan.thread;
  const before = paragraphs(fresh && head("input"), plan.carried, plan.context);
  // A light cron turn keeps its scheduled prompt exactly.
  const exact = turn.facts.light && turn.facts.trigger === "cron";
  const text = paragraphs(!exact && before, plan.words);
  const effort = EFFORTS.find((level) => level === inputs.thinking);
  const developerInstructions = paragraphs(
    access.reader === "owner" && (config.developer_instructions ?? ""),
    head("thread"),
  );
  const settings = {
    model,
    reasoning_effort: effort ?? config.model_reasoning_effort ?? null,
    developer_instructions: head("turn"),
  };
  const layers: Layer[] = [
    { name: "Developer instructions", text: fresh ? developerInstructions : "" },
    { name: `Turn-scoped instructions (${carrier})`, text: fresh ? head("turn") : "" },
    { name: "Update", text: plan.update },
    { name: "Heartbeat note", text: heartbeatNote },
    { name: "Turn context", text: exact ? before : "" },
    { name: "User input", text },
  ];
  // The ledger has no block for a file that Codex loads, so it watches the file's credentials as quotes.
  const credentials =
    projectDocs && agents?.text
      ? { [agents.path]: passagesOf(agents.text).filter((one) => credentialsIn(one).length) }
      : {};
  return {
    ...plan,
    step: { ...plan.step, quotes: { ...plan.step.quotes, ...credentials } },
    projectDoc: projectDocs && agents?.text?.trim() ? agents.path : undefined,
    threadParams: {
      model,
      cwd,
      ...(!nativeTools && { approvalPolicy: "never", sandbox: "read-only" }),
      developerInstructions,
      config: configFor(turn, prompt, codex),
    },
    dynamicTools: toolset.specs.map(({ name, description, parameters }) => ({
      type: "function",
      name,
      description,
      inputSchema: parameters,
    })),
    turnParams: {
      input: [{ type: "text", text }],
      // With no environment, what is left of Codex's own tools can reach no file and run no command.
      ...(!nativeTools && { environments: [] }),
      ...(carrier === "collaboration" ? { collaborationMode: { mode: "default", settings } } : { effort }),
      additionalContext: {
        ...entries("agent_context", carrier === "collaboration" ? "" : head("turn")),
        ...updateEntries(plan),
        ...entries("heartbeat", heartbeatNote),
        ...entries("turn_context", exact ? before : "", "untrusted"),
      },
    },
    layers: layers.filter((layer) => layer.text),
  };
}
