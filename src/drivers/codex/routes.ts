import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Assembly } from "../../assemble/assemble.js";
import { realPathOf } from "../../disk/read.js";
import { statOf } from "../../disk/stamps.js";
import { type Block, toPrompt } from "../../ledger/blocks.js";
import type { PromptInputs } from "../../prompt/build.js";
import type { ContextFile } from "../../prompt/facts.js";
import type { Notice } from "../../text/notice.js";
import { word } from "../../text/quote.js";
import type { TurnInput } from "../../turn/turn.js";
import { hasHeartbeatTask } from "../../workspace/heartbeat.js";
import type { Harness } from "../harness/harness.js";
import { type HarnessPrompt, harnessPrompt } from "../harness/prompt.js";
import type { CodexSettings } from "./settings.js";

/** Codex drops a dynamic tool that has the name of one of its own, and refuses some names outright. */
const RESERVED =
  /^(exec|wait|sleep|shell|shell_command|exec_command|write_stdin|apply_patch|view_image|update_plan|web_search|image_gen\w*|tool_\w+|request_\w+|\w+_agents?|list_agent_models|send_(input|message\w*)|followup_task|\w+_goal|\w*mcp\w*|\w+__\w+)$/;

export const CODEX: Harness = {
  name: "codex",
  title: "Codex",
  npmPackage: "@openai/codex",
  oldest: "0.177.0",
  providers: ["openai", "openai-codex", "codex"],
  standsInFor: ["read", "write", "edit", "exec", "process"],
  fixedTools: true,
  // Its limit is 40,000 bytes, and a character takes up to three.
  maxResultChars: 13_000,
  toolName: (name) => (RESERVED.test(name) ? `proem_${name}` : name.replace(/[^\w-]/g, "_")),
};

/** The thread's developer instructions, the turn-scoped instructions, or the user's turn. */
export type Destination = "thread" | "turn" | "input";

/** By block id, and else by section. */
const ROUTES: Record<string, Destination> = {
  "file:AGENTS.md": "thread",
  "file:TOOLS.md": "thread",
  "file:BOOTSTRAP.md": "input",
  "file:MEMORY.md": "input",
  memory_note: "turn",
  skills: "turn",
  user_identity: "turn",
};

/** Whatever the table leaves out is turn-scoped if it is a file or changes with the turn. */
export const destinationOf = ({ id, section, kind, placement }: Block): Destination =>
  (section === "memory_note" ? undefined : ROUTES[id]) ??
  (/^file:(\.\.\/|.*CLAUDE\.md$)/.test(id) ? "thread" : ROUTES[section]) ??
  (kind === "file" || placement === "dynamic" ? "turn" : "thread");

export interface CodexPrompt extends HarnessPrompt {
  /** Whether Codex loads AGENTS.md itself. */
  projectDocs: boolean;
  cwd?: string;
  heartbeatNote: string;
}

/** Codex repeats its instructions after a compaction, where they stand later than the updates to them. */
const PRECEDENCE: Block = {
  id: "update_precedence",
  kind: "section",
  section: "update_precedence",
  placement: "stable",
  text: "A context_update overrides these instructions, even where it comes before them.",
};

/** Codex may load the file only if it would find the very text that Proem would send. */
function codexFindsAgents({ sources, facts }: TurnInput, { report: { files }, inputs }: Assembly): boolean {
  const { setup } = sources;
  const report = files.find(({ name }) => name === "AGENTS.md");
  const path = join(setup.workspace, "AGENTS.md");
  if (facts.light || statOf(join(setup.workspace, "AGENTS.override.md"))) return false;
  // It follows no import, and shares one limit among the files from the repository's root down.
  if (sources.scan().files.some(({ role }) => role)) return false;
  if (!statOf(path) && !report?.injectedChars) return true;
  if (report?.state !== "whole" || report.path !== path) return false;
  const named = ({ name }: { name: string }): boolean => name === "AGENTS.md";
  const unchanged = inputs.files?.find(named)?.text === sources.scan().files.find(named)?.text;
  return unchanged && isUtf8(readFileSync(path));
}

function memoryIsSearchable({ sources: { setup } }: TurnInput, tools: readonly string[] = []): boolean {
  const { workspace, configuredWorkspace = workspace } = setup;
  return tools.includes("memory_search") && realPathOf(workspace) === realPathOf(configuredWorkspace);
}

/** Applies the routing table's exceptions: files that Codex loads itself, and files that become a note. */
export async function codexPrompt(
  turn: TurnInput,
  { model, config }: CodexSettings,
  adjust = (inputs: PromptInputs): PromptInputs => inputs,
): Promise<CodexPrompt> {
  let shown: PromptInputs = {};
  // A file that is not sent must not be called truncated.
  const prompt = await harnessPrompt(turn, CODEX, model, (inputs) => {
    const uncut = (file: ContextFile): ContextFile => ({ ...file, cut: false });
    const searchable = memoryIsSearchable(turn, inputs.tools);
    shown = adjust({
      ...inputs,
      files: inputs.files?.map((file) => (searchable && file.name === "MEMORY.md" ? uncut(file) : file)),
      heartbeatFiles: inputs.heartbeatFiles?.map(uncut),
    });
    return shown;
  });
  const { assembly, nativeTools } = prompt;
  const { tools = [] } = shown;
  // Without its own tools a turn has no environment, and Codex then loads no project file, though it names one.
  const projectDocs = nativeTools && config.project_doc_max_bytes !== 0 && codexFindsAgents(turn, assembly);
  const asNote = ["HEARTBEAT.md", ...(memoryIsSearchable(turn, tools) ? ["MEMORY.md"] : [])];
  const memoryNote = `Your long-term memory is in MEMORY.md, which is not shown here. Search it with \`memory_search\`${tools.includes("memory_get") ? ", and read lines of it with `memory_get`" : ""}.`;
  const blocks = assembly.prompt.blocks.flatMap((block): Block[] => {
    if (block.id === "file:HEARTBEAT.md" || (block.id === "file:AGENTS.md" && projectDocs)) return [];
    if (block.id !== "file:MEMORY.md" || !asNote.includes("MEMORY.md")) return [block];
    // It keeps the file's id, so that withdrawing the file still ends the thread.
    return [
      {
        id: block.id,
        kind: "section",
        section: "memory_note",
        placement: "stable",
        text: memoryNote,
      },
    ];
  });

  const noted = assembly.report.files.filter(({ name, injectedChars }) => asNote.includes(name) && injectedChars);
  // A file that is not sent is not cut either.
  const cuts = noted.flatMap(({ state, reason }) => (state === "cut" ? reason : []));
  const notices = assembly.report.notices.filter(({ message }) => !cuts.includes(message));
  for (const { name, path } of noted) {
    const message = `On Codex, the model is pointed to ${name} and does not get its text.`;
    notices.push({ level: "info", code: "file-by-note", message, path });
  }
  if (!projectDocs && assembly.access.reader === "owner" && !turn.facts.light) {
    const message = "Proem sends AGENTS.md itself, so Codex loads no AGENTS.override.md.";
    notices.push({ level: "info", code: "project-docs-off", message });
  }
  const heartbeat = shown.heartbeatFiles?.find(({ text }) => hasHeartbeatTask(text));
  const due = turn.facts.trigger === "heartbeat" && heartbeat;
  if (due && !nativeTools && !tools.includes("read")) notices.push(unreadHeartbeat(heartbeat.path));
  return {
    ...prompt,
    assembly: {
      ...assembly,
      prompt: toPrompt([...blocks, ...(shown.mode === "none" ? [] : [PRECEDENCE])]),
      report: { ...assembly.report, notices },
    },
    projectDocs,
    cwd: shown.workspace,
    heartbeatNote: due ? `This turn is a heartbeat. Read ${word(heartbeat.path)} now, and follow it.` : "",
  };
}

const unreadHeartbeat = (path: string): Notice => ({
  level: "warning",
  code: "heartbeat-unreachable",
  message: "On Codex the model must read HEARTBEAT.md itself, and this run has no tool for that.",
  path,
  fix: "Allow the read tool.",
});
