import { realPathOf } from "../../disk/read.js";
import type { Step } from "../../session/record.js";
import { codeOf, messageOf, type Notice, ProemError } from "../../text/notice.js";
import { assumedBearings, type Bearings, takeBearings } from "../codex/bearings.js";
import { type Params, TurnListener } from "../codex/events.js";
import { type CodexRequest, codexRequest } from "../codex/request.js";
import { CODEX, destinationOf } from "../codex/routes.js";
import { AppServer } from "../codex/rpc.js";
import type { ExternalHarness, Scene } from "../harness/backend.js";
import { modelFor } from "../harness/outfit.js";
import { Program } from "../harness/program.js";
import { externalHarness, lostThread, Progress } from "../harness/progress.js";

/** Runs `work` with an app-server, which is gone when this returns. */
async function withCodex<T>(
  scene: Scene,
  program: Program,
  signal: AbortSignal | undefined,
  work: (server: AppServer, bearings: Bearings) => Promise<T>,
): Promise<T> {
  const child = program.start(["app-server"], { signal });
  try {
    const server = new AppServer(child);
    const notices: Notice[] = [];
    const model = modelFor(scene, CODEX, notices);
    const bearings = await takeBearings(server, program, { model, cwd: scene.setup.workspace, signal });
    return await work(server, { ...bearings, notices: [...notices, ...bearings.notices] });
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
  if (own && assembly.reader !== "owner") {
    throw new ProemError(
      "harness-private",
      `Codex adds ${own} to every prompt, and a ${assembly.reader} must not get the owner's own instructions. Move that file, or use another harness for this chat.`,
    );
  }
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
async function bearingsFor(scene: Scene): Promise<Bearings> {
  const notices: Notice[] = [];
  try {
    if (!scene.portable)
      return await withCodex(scene, new Program(CODEX, scene.setup), undefined, async (_, bearings) => bearings);
  } catch (error) {
    if (codeOf(error) !== "harness-missing") throw error;
    const message = "Codex is not installed, so this assumes its default settings.";
    notices.push({ level: "info", code: "harness-missing", message });
  }
  return { ...assumedBearings(modelFor(scene, CODEX, notices)), notices };
}

const preview: ExternalHarness["preview"] = async (scene) => {
  const request = await codexRequest(scene, await bearingsFor(scene));
  return { ...request, parameters: { thread: request.threadParams, turn: request.turnParams } };
};

export const harness = externalHarness(CODEX, preview, (turn, scene, program, lost) =>
  withCodex(scene, program, turn.signal, async (server, bearings) => {
    let listener: TurnListener | undefined;
    server.listener = (method, params: Params) => {
      // This is how Codex says that it cut a project file.
      if (method === "warning") turn.notice({ level: "warning", code: "codex", message: `Codex: ${params.message}` });
      return listener?.hear(method, params);
    };
    let request = await codexRequest(scene, bearings, lost);
    let threadId = await openThread(server, request);
    // Codex passes over the files of a project that the user has marked as untrusted, so Proem must send this one.
    while (!threadId) {
      request = await codexRequest(
        scene,
        { ...bearings, config: { ...bearings.config, project_doc_max_bytes: 0 } },
        lost,
      );
      threadId = await openThread(server, request);
    }
    const progress = new Progress(turn, CODEX, request, threadId, request.layers);
    listener = new TurnListener(turn, progress, threadId);
    const fault = await server
      .call("turn/start", { threadId, ...request.turnParams })
      .then(() => progress.open())
      .then(() => Promise.race([listener.completed, server.gone]))
      .catch((error: unknown) => error);
    const outcome = await progress.close(Boolean(fault), listener.compacted ? afterCompaction(request) : undefined);
    if (fault) throw fault;
    return outcome;
  }),
);
