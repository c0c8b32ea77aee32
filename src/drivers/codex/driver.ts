import { realPathOf } from "../../disk/read.js";
import type { Step } from "../../session/format.js";
import { codeOf, messageOf } from "../../text/notice.js";
import type { Driver, TurnInput } from "../../turn/turn.js";
import { harnessDriver, lostThread, privateInstructions } from "../harness/driver.js";
import { Program } from "../harness/program.js";
import { Progress } from "../harness/progress.js";
import { modelFor } from "../harness/prompt.js";
import { followTurn } from "./events.js";
import { type CodexRequest, codexRequest } from "./request.js";
import { CODEX, destinationOf } from "./routes.js";
import { AppServer } from "./rpc.js";
import { askCodexSettings, assumedSettings, type CodexSettings } from "./settings.js";

/** Runs `work` with an app-server, which is gone when this returns. */
async function withCodex<T>(
  turn: TurnInput,
  program: Program,
  signal: AbortSignal | undefined,
  work: (server: AppServer, codex: CodexSettings) => Promise<T>,
): Promise<T> {
  const child = program.start(["app-server"], { signal });
  try {
    const server = new AppServer(child);
    const asked = { model: modelFor(turn, CODEX), cwd: turn.sources.setup.workspace, signal };
    return await work(server, await askCodexSettings(server, program, asked));
  } finally {
    await child.stop();
  }
}

/** The id of the thread, or nothing if Codex has not loaded the AGENTS.md that was left to it. */
async function openThread(server: AppServer, request: CodexRequest): Promise<string | undefined> {
  const { thread, threadParams, dynamicTools, assembly, projectDoc } = request;
  type Opened = { thread: { id: string }; instructionSources?: string[] };
  const opened = await (thread
    ? server
        .call<Opened>("thread/resume", { ...threadParams, threadId: thread.id, excludeTurns: true })
        .catch((error) => {
          throw /no rollout found|not found|is archived/i.test(messageOf(error)) ? lostThread() : error;
        })
    : server.call<Opened>("thread/start", { ...threadParams, dynamicTools }));
  const { instructionSources: sources = [] } = opened;
  const [own] = sources;
  const { reader } = assembly.access;
  if (own && reader !== "owner") throw privateInstructions(CODEX, own, reader);
  return !projectDoc || sources.map(realPathOf).includes(realPathOf(projectDoc)) ? opened.thread.id : undefined;
}

/**
 * Codex keeps its instructions and the updates through a compaction, but may drop what came in a user's turn. Blanking
 * those blocks in the ledger makes the next turn send them again.
 */
const afterCompaction = ({ after }: CodexRequest): Step => ({
  changes: [...after.told.values()]
    .filter((block) => destinationOf(block) === "input")
    .map((block) => ({ id: block.id, block: { ...block, text: "" } })),
});

/** The route depends on Codex's own config and catalogue. Asking for them starts no thread. */
async function settingsFor(turn: TurnInput, offline?: boolean): Promise<CodexSettings> {
  const assumed = assumedSettings(modelFor(turn, CODEX));
  if (offline) return assumed;
  try {
    return await withCodex(turn, new Program(CODEX, turn.sources.setup), undefined, async (_, codex) => codex);
  } catch (error) {
    if (codeOf(error) !== "harness-missing") throw error;
    const message = "Codex is not installed, so this assumes its default settings.";
    return { ...assumed, notices: [{ level: "info", code: "harness-missing", message }] };
  }
}

const preview: Driver["preview"] = async (turn, options = {}) => {
  const request = await codexRequest(turn, await settingsFor(turn, options.offline), options);
  return { ...request, parameters: { thread: request.threadParams, turn: request.turnParams } };
};

export const driver = harnessDriver(CODEX, preview, (turn, program, lost) =>
  withCodex(turn, program, turn.signal, async (server, codex) => {
    // This is how Codex says that it cut a project file.
    server.onWarning = (message) => turn.notice({ level: "warning", code: "codex", message: `Codex: ${message}` });
    let request = await codexRequest(turn, codex, { lost });
    let threadId = await openThread(server, request);
    // Codex passes over the files of a project that the user has marked as untrusted, so Proem must send this one.
    while (!threadId) {
      request = await codexRequest(turn, { ...codex, config: { ...codex.config, project_doc_max_bytes: 0 } }, { lost });
      threadId = await openThread(server, request);
    }
    const progress = new Progress(turn, CODEX, request, threadId);
    const completed = followTurn(server, turn, progress, threadId);
    const failure = await server
      .call("turn/start", { threadId, ...request.turnParams })
      .then(() => progress.open())
      .then(() => Promise.race([completed, server.gone]))
      .catch((error: unknown) => error);
    return progress.close(failure, afterCompaction(request));
  }),
);
