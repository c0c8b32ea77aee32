import { EMPTY } from "../../session/state.js";
import { codeOf, type Notice } from "../../text/notice.js";
import { CLAUDE } from "../cli-harness/claude.js";
import { cliRequest } from "../cli-harness/driver.js";
import { GEMINI } from "../cli-harness/gemini.js";
import { assumedBearings, type Bearings } from "../codex/bearings.js";
import { withCodex } from "../codex/codex.js";
import { codexRequest } from "../codex/request.js";
import { CODEX } from "../codex/routes.js";
import type { AgentCore } from "../core.js";
import { placeInSession } from "../plan.js";
import type { PreviewedTurn, PreviewRequest } from "../preview.js";
import { messageFor } from "../run.js";
import type { Layer, Scene } from "./backend.js";
import { modelFor } from "./outfit.js";
import { Program } from "./program.js";

export interface HarnessPreview extends PreviewedTurn {
  /** The texts that the turn would hand over. A thread that is under way gets only what is new. */
  layers: Layer[];
  ownTools: boolean;
  /** For Codex: the parameters of its thread and turn. */
  parameters?: { thread: object; turn: object };
}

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

export async function previewScene(scene: Scene, name: string): Promise<HarnessPreview> {
  const before = scene.state;
  if (name !== "codex") return { ...(await cliRequest(scene, name === "claude" ? CLAUDE : GEMINI)), before };
  const request = await codexRequest(scene, await bearingsFor(scene));
  return { ...request, before, parameters: { thread: request.threadParams, turn: request.turnParams } };
}

export async function sceneFor(core: AgentCore, request: PreviewRequest): Promise<Scene> {
  const { setup } = await core.sources();
  const state = request.session ? await (await core.sessions()).read(request.session) : EMPTY;
  const message = messageFor(request, setup) || "(your message)";
  return { ...placeInSession(state, request), core, setup, state, message };
}

/** The next turn on the harness `name`: codex, claude or gemini. It takes the live path and stores nothing. */
export const previewHarness = async (core: AgentCore, request: PreviewRequest, name: string): Promise<HarnessPreview> =>
  previewScene(await sceneFor(core, request), name);

export const formatLayers = (layers: readonly Layer[]): string =>
  layers.map(({ name, text }) => `===== ${name} =====\n${text}`).join("\n\n");
