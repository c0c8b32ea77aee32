import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Assembly } from "../../assemble/assemble.js";
import { expandPath } from "../../disk/paths.js";
import { realPathOf } from "../../disk/read.js";
import { statOf } from "../../disk/stamps.js";
import { param } from "../../tools/tool.js";
import { anthropicWire } from "../../wire/anthropic.js";
import type { CliHarness, CliRun, Launch } from "../harness/cli.js";
import { cliDriver } from "../harness/cli.js";

const PREFIX = "mcp__proem__";
const BOUNDARY = "__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__";
const EFFORTS = ["low", "medium", "high", "xhigh", "max"];
/** These need a process that outlasts the turn, or Claude Code's own screen. */
const UNUSABLE = "CronCreate,CronDelete,CronList,ScheduleWakeup,AskUserQuestion,EnterPlanMode,ExitPlanMode";

/** The fields of a tool call and of its result. */
interface ContentPart {
  type: string;
  id: string;
  name: string;
  input: unknown;
  tool_use_id: string;
  content?: unknown;
  is_error?: boolean;
}

interface ClaudeEvent {
  type: string;
  subtype?: string;
  parent_tool_use_id?: string | null;
  event?: { type: string; delta?: { text?: string; thinking?: string } };
  message?: { content: string | ContentPart[] };
  is_error?: boolean;
  result?: string;
  errors?: string[];
}

function reader({ progress }: CliRun): Launch["read"] {
  return ({ type, subtype, parent_tool_use_id, event, message, ...result }: ClaudeEvent) => {
    if (parent_tool_use_id) return undefined;
    if (subtype === "compact_boundary") progress.compacted = true;
    if (type === "system") return { accepted: true };
    if (event?.type === "message_start") progress.endMessage();
    if (event?.delta?.text) progress.say(event.delta.text);
    if (event?.delta?.thinking) progress.think(event.delta.thinking);
    for (const part of Array.isArray(message?.content) ? message.content : []) {
      if (part.type === "tool_use" && !part.name.startsWith(PREFIX))
        progress.nativeCall(part.id, part.name, part.input);
      const text = typeof part.content === "string" ? part.content : JSON.stringify(part.content ?? "");
      progress.nativeResult(part.tool_use_id, text, Boolean(part.is_error));
    }
    if (type !== "result") return undefined;

    progress.count(anthropicWire.usage(result));
    if (result.is_error) return { finished: true, error: result.errors?.join(" ") || result.result || subtype };
    // A reply that it fetched without streaming comes only here.
    if (result.result && !progress.text) progress.say(result.result);
    progress.text = result.result ?? progress.text;
    return { finished: true };
  };
}

const asPattern = (path: string): string => path.replace(/[*?[\]{}()!+@|]/g, "\\$&");

/** Patterns for the files that Claude Code must not load, because Proem has sent or withheld them. */
function excluded({ report: { files }, access: { setup } }: Assembly): string[] {
  const paths = files.map(({ path }) => path).filter((path) => statOf(path)?.isFile());
  const isCopy = (other: string): boolean =>
    paths.some((path) => statOf(path)?.size === statOf(other)?.size && readFileSync(path).equals(readFileSync(other)));
  const copies = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"].map((name) => join(setup.workspace, name));
  const all = [...paths, ...copies.filter(isCopy)].flatMap((path) => [path, realPathOf(path)]);
  const inRealFolder = all.map((path) => path.replace(setup.workspace, () => realPathOf(setup.workspace)));
  return [...new Set([...all, ...inRealFolder])].map(asPattern);
}

/** The prompt sends the model to these folders, so reading them must not wait for approval. */
function readRules({ access: { skills, skillRoots, hostPaths } }: Assembly): string[] {
  const linked = skills.eligible.filter(({ skill }) => skill.linked).map(({ skill }) => dirname(skill.path));
  const folders = [...skillRoots, ...linked, ...hostPaths];
  return [...new Set([...folders, ...folders.map(realPathOf)])].map((folder) => `Read(/${asPattern(folder)}/**)`);
}

const CLAUDE: CliHarness = {
  name: "claude",
  title: "Claude Code",
  npmPackage: "@anthropic-ai/claude-code",
  oldest: "2.1.358",
  providers: ["anthropic", "claude-cli"],
  standsInFor: ["read", "write", "edit", "exec", "process"],
  fixedTools: false,
  keepsPrompt: true,
  lostThread: /No conversation found/,
  toolName: (name) => PREFIX + name,

  promptFile: ({ stable, dynamic }) =>
    [stable, dynamic]
      .filter(Boolean)
      .map((text) => text.replaceAll(BOUNDARY, BOUNDARY.replace("_DYNAMIC", "\\_DYNAMIC")))
      .join(`\n${BOUNDARY}\n`),

  // It attaches the file that an @ names. Without its own tools, attachments are off.
  plainInput: (text, { nativeTools, assembly: { access } }) =>
    text.replace(/(?<![\w\\])@(?="([^"\n]+)"|([^\s#]+)\b)/g, (at, quoted, bare) =>
      nativeTools && statOf(expandPath(quoted ?? bare, access.setup.home, access.setup.workspace)) ? "\\@" : at,
    ),

  approval: {
    name: "approve",
    description: "Asks the owner about a tool call. It is for Claude Code's own use.",
    parameters: param.object({ tool_name: param.string(), input: { type: "object" } }),
    async ask({ tool_name: tool, input }: { tool_name: string; input: { command?: string } }, progress) {
      const command = tool === "Bash" && input.command ? input.command : JSON.stringify(input, null, 2);
      const message = await progress.refusalOf({ tool, command, detail: `Claude Code would use its ${tool} tool.` });
      return JSON.stringify(message ? { behavior: "deny", message } : { behavior: "allow", updatedInput: input });
    },
  },

  async launch(run) {
    const { request, threadId, folder, promptFile, tools } = run;
    const { assembly, thread, model, nativeTools } = request;
    const shared = assembly.access.reader !== "owner";
    const servers = join(folder, "mcp.json");
    const settings = join(folder, "settings.json");
    const proem = { type: "http", url: tools.url, headers: tools.headers, alwaysLoad: true };
    await writeFile(servers, JSON.stringify({ mcpServers: { proem } }));
    await writeFile(
      settings,
      JSON.stringify({
        claudeMdExcludes: excluded(assembly),
        ...(nativeTools && { permissions: { allow: readRules(assembly) } }),
        ...(shared && { disableAllHooks: true }),
      }),
    );
    const effort = EFFORTS.find((level) => level === assembly.inputs.thinking);
    return {
      args: [
        ...["--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages"],
        ...["--system-prompt-file", promptFile, "--system-prompt-snapshot", "on"],
        ...[thread ? "--resume" : "--session-id", threadId],
        ...["--settings", settings, "--mcp-config", servers, "--allowedTools", "mcp__proem"],
        ...(model ? [`--model=${model}`] : []),
        ...(effort ? ["--effort", effort] : []),
        ...(nativeTools
          ? ["--permission-prompt-tool", `${PREFIX}approve`, "--disallowedTools", UNUSABLE]
          : ["--tools", "", "--strict-mcp-config", "--disable-slash-commands"]),
      ],
      env: {
        ...(!nativeTools && { CLAUDE_CODE_DISABLE_ATTACHMENTS: "1" }),
        ...(shared && {
          CLAUDE_CODE_DISABLE_CLAUDE_MDS: "1",
          CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
          CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS: "1",
        }),
      },
      read: reader(run),
    };
  },
};

export const driver = cliDriver(CLAUDE);
