import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { HarnessName } from "../../config/harness-names.js";
import type { Setup } from "../../config/setup.js";
import { PACKAGE_ROOT } from "../../disk/paths.js";
import type { PromptInputs } from "../../prompt/build.js";
import type { SessionState } from "../../session/state.js";
import type { AgentCore } from "../core.js";
import type { Placed } from "../plan.js";
import type { PreviewedTurn } from "../preview.js";
import type { Harness } from "../turn.js";

/** What Proem knows of another agent program. */
export interface Backend {
  /** Its command, and its key under `harnesses` in the config. */
  name: HarnessName;
  title: string;
  npmPackage: string;
  /** The oldest release on which Proem's routing and switches were checked. */
  oldest: string;
  /** The providers whose models it runs. The first is the usual one. */
  providers: [string, ...string[]];
  /** Proem's tools that its own make needless. */
  standsInFor: string[];
  /** Its threads keep the tools that they began with. */
  fixedTools: boolean;
  /** It cuts the middle out of a tool's result that has more bytes than this. */
  maxResultBytes?: number;
  /** What one of Proem's tools is called there. */
  toolName(name: string): string;
}

/** All that planning a turn needs. A live turn and a preview each make one. */
export interface Scene extends Placed {
  core: AgentCore;
  setup: Setup;
  state: SessionState;
  message: string;
  /** Replaces what differs between machines, for a snapshot. */
  portable?(inputs: PromptInputs): PromptInputs;
}

/** One text that Proem hands to a harness. */
export interface Layer {
  name: string;
  text: string;
}

export interface HarnessPreview extends PreviewedTurn {
  /** The texts that the turn would hand over. A thread that is under way gets only what is new. */
  layers: Layer[];
  ownTools: boolean;
  /** For Codex: the parameters of its thread and turn. */
  parameters?: { thread: object; turn: object };
}

/** All that the rest of Proem needs of another agent program. */
export interface ExternalHarness {
  backend: Backend;
  run: Harness;
  preview(scene: Scene): Promise<Omit<HarnessPreview, "before">>;
}

/** How Proem names itself in a protocol's handshake. */
export const introduction = (): { name: string; version: string } => ({
  name: "proem",
  version: JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8")).version,
});
