import { readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import JSON5 from "json5";
import type { Setup } from "../../config/setup.js";
import { sha256 } from "../../disk/hash.js";
import { decodeText, namesIn } from "../../disk/read.js";
import { statOf } from "../../disk/stamps.js";
import { writeAtomically } from "../../disk/write.js";
import { ProemError } from "../../text/notice.js";
import { valueAt } from "../../text/values.js";
import type { CliHarness, CliRun, Launch } from "../harness/cli.js";
import { cliDriver } from "../harness/cli.js";
import { privateInstructions } from "../harness/driver.js";

const PREFIX = "mcp_proem_";
/** It drops the rest of a longer input. */
const MAX_INPUT_CHARS = 8 * 1024 * 1024;
const DAY_MS = 86_400_000;
/** It cannot ask for approval when it runs headless, and it runs outside the workspace, so Proem's tools do this work. */
const LOCAL_TOOLS = `read_file read_many_files list_directory glob grep_search write_file replace run_shell_command
  enter_plan_mode update_topic invoke_agent`.split(/\s+/);

interface GeminiEvent {
  type: string;
  role?: string;
  content?: string;
  tool_name?: string;
  tool_id: string;
  parameters?: unknown;
  status?: string;
  output?: string;
  severity?: string;
  message?: string;
  error?: { message: string };
  stats?: { input_tokens?: number; cached?: number; output_tokens?: number };
}

function reader({ turn, progress }: CliRun): Launch["read"] {
  let lastError: string | undefined;
  return ({ type, role, content, tool_id: id, tool_name, status, error, ...event }: GeminiEvent) => {
    if (type === "message" && role === "user") return { accepted: true };
    if (type === "message" && content) progress.say(content);
    if (type === "tool_use") progress.endMessage();
    if (tool_name && !tool_name.startsWith(PREFIX)) progress.nativeCall(id, tool_name, event.parameters);
    if (type === "tool_result") progress.nativeResult(id, error?.message ?? event.output ?? "", status === "error");
    if (type === "error" && event.severity === "error") lastError = event.message;
    else if (type === "error")
      turn.notice({ level: "warning", code: "gemini", message: `Gemini CLI: ${event.message}` });
    if (type !== "result") return undefined;
    const { input_tokens: input = 0, cached: cacheRead = 0, output_tokens: output = 0 } = event.stats ?? {};
    progress.count({ input, cacheRead, cacheWrite: 0, output });
    return { finished: true, error: status === "success" ? undefined : (error?.message ?? lastError ?? status) };
  };
}

const geminiFolder = ({ env, home }: Setup): string => join(env.GEMINI_CLI_HOME || home, ".gemini");

/** The owner's global instructions, which no setting keeps out of the prompt. */
function globalInstructions(setup: Setup): string | undefined {
  const file = join(geminiFolder(setup), "settings.json");
  const settings: unknown = statOf(file)?.size ? JSON5.parse(decodeText(readFileSync(file))) : {};
  const names = ["GEMINI.md", valueAt(settings, ["context", "fileName"]) ?? []].flat();
  return names.map((name) => join(geminiFolder(setup), `${name}`)).find((path) => statOf(path)?.size);
}

/** Its output never tells of a compaction, but its record of the thread holds the latest summary. */
function latestSummary(setup: Setup, cwd: string, threadId: string): string | undefined {
  const chats = join(geminiFolder(setup), "tmp", basename(cwd), "chats");
  const records = statOf(chats) ? namesIn(chats).filter((name) => name.includes(`${threadId.slice(0, 8)}.json`)) : [];
  const text = records.map((name) => readFileSync(join(chats, name), "utf8")).join("");
  const start = text.lastIndexOf("<state_snapshot>");
  return start < 0 ? undefined : text.slice(start, text.indexOf("</state_snapshot>", start));
}

const GEMINI: CliHarness = {
  name: "gemini",
  title: "Gemini CLI",
  npmPackage: "@google/gemini-cli",
  oldest: "0.72.0",
  providers: ["google", "google-gemini-cli"],
  standsInFor: [],
  fixedTools: false,
  keepsPrompt: false,
  lostThread: /Invalid session identifier|No previous sessions found/,
  toolName: (name) => PREFIX + name,

  promptFile: ({ text }) =>
    text.replace(/\$(?=\{(?:AgentSkills|SubAgents|AvailableTools|[\w.:-]+_ToolName)\})/g, "$\\"),

  // It attaches the file that an @ names. Its folder is empty, so only a path that leads out of it can name one.
  plainInput: (text) => text.replace(/(?<!\\)@(?=["./~\\]|[a-z]:[\\/]|[^\s@]{0,255}\.\.[\\/])/gi, "\\@"),

  check({ setup, reader }) {
    const own = reader !== "owner" && globalInstructions(setup);
    if (own) throw privateInstructions(GEMINI, own, reader);
    const unread = ["GEMINI.md", ".gemini/settings.json"].map((name) => join(setup.workspace, name));
    return unread
      .filter((path) => reader === "owner" && statOf(path) && !path.startsWith(geminiFolder(setup)))
      .map((path) => ({
        level: "warning",
        code: "harness-unread",
        message: `Gemini CLI does not load ${path} when Proem runs it.`,
        path,
        fix: `Move what it says to AGENTS.md, or to ${geminiFolder(setup)}.`,
      }));
  },

  async launch(run) {
    const { turn, request, threadId, promptFile, tools } = run;
    const { assembly, thread, model, nativeTools, input } = request;
    const { setup } = assembly.access;
    if (input.length > MAX_INPUT_CHARS)
      throw new ProemError("too-long", "Gemini CLI takes at most 8 MiB in one message. Put the text in a file.");
    // An MCP server can be named only in a settings file. A project folder of Proem's own leaves the user's alone.
    const cwd = join(setup.stateDir, "gemini", `proem-${sha256(`${setup.agentId}:${turn.session.key}`).slice(0, 16)}`);
    const file = join(cwd, ".gemini", "settings.json");
    const settings = {
      mcpServers: {
        proem: {
          httpUrl: tools.url,
          headers: tools.headers,
          trust: true,
          timeout: DAY_MS,
        },
      },
      context: { includeDirectoryTree: false, memoryBoundaryMarkers: [".gemini"] },
      tools: nativeTools ? { exclude: LOCAL_TOOLS } : { core: [`${PREFIX}*`] },
      // Proem lists the skills, and reads some of the same folders.
      skills: { enabled: false },
      ...(!nativeTools && { experimental: { enableAgents: false } }),
      ...(assembly.access.reader !== "owner" && { hooksConfig: { enabled: false } }),
    };
    await writeAtomically(file, JSON.stringify(settings));
    const summary = latestSummary(setup, cwd, threadId);
    return {
      args: [
        ...["--output-format", "stream-json", thread ? "--resume" : "--session-id", threadId],
        ...(model ? [`--model=${model}`] : []),
        ...(nativeTools ? [] : ["--allowed-mcp-server-names", "proem", "--extensions", "none"]),
      ],
      env: {
        GEMINI_SYSTEM_MD: promptFile,
        GEMINI_CLI_TRUST_WORKSPACE: "true",
        GEMINI_CLI_NO_RELAUNCH: "true",
      },
      cwd,
      read: reader(run),
      async finish() {
        await rm(file, { force: true });
        run.progress.compacted = latestSummary(setup, cwd, threadId) !== summary;
      },
    };
  },
};

export const driver = cliDriver(GEMINI);
