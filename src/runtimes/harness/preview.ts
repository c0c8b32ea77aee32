import { EMPTY } from "../../session/state.js";
import type { AgentCore } from "../core.js";
import { loadHarness } from "../harnesses.js";
import { placeInSession } from "../plan.js";
import type { PreviewRequest } from "../preview.js";
import { messageFor } from "../run.js";
import type { HarnessPreview, Layer, Scene } from "./backend.js";

export async function previewScene(scene: Scene, name: string): Promise<HarnessPreview> {
  return { ...(await (await loadHarness(name)).preview(scene)), before: scene.state };
}

export async function sceneFor(core: AgentCore, request: PreviewRequest): Promise<Scene> {
  const { setup } = await core.sources();
  const state = request.session ? await (await core.sessions()).read(request.session) : EMPTY;
  const message = messageFor(request, setup) || "(your message)";
  return { ...placeInSession(setup.config, state, request), core, setup, state, message };
}

/** The next turn on the harness `name`. It takes the live path and stores nothing. */
export const previewHarness = async (core: AgentCore, request: PreviewRequest, name: string): Promise<HarnessPreview> =>
  previewScene(await sceneFor(core, request), name);

export const formatLayers = (layers: readonly Layer[]): string =>
  layers.map(({ name, text }) => `===== ${name} =====\n${text}`).join("\n\n");
