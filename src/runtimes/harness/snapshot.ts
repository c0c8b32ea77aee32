import { sep } from "node:path";
import { createTwoFilesPatch } from "diff";
import type { Setup } from "../../config/setup.js";
import { PACKAGE_ROOT } from "../../disk/paths.js";
import type { PromptInputs } from "../../prompt/build.js";
import type { ContextFile } from "../../prompt/facts.js";
import { localDate } from "../../session/calendar.js";
import type { ToolSpec } from "../../session/record.js";
import type { Notice } from "../../text/notice.js";
import type { AgentCore } from "../core.js";
import type { TurnRequest } from "../options.js";
import { assembleInSession, turnContext } from "../plan.js";
import type { Layer, Scene } from "./backend.js";
import { previewScene, sceneFor } from "./preview.js";
import { paragraphs } from "./thread.js";

/** The turns that a snapshot covers, by file name. */
export const SNAPSHOT_TURNS: Record<string, TurnRequest> = {
  "telegram-direct": {
    channel: "telegram",
    sender: "owner",
    senderName: "Sam",
    senderId: "1001",
    message: "What is on today?",
  },
  "discord-group": {
    channel: "discord",
    chat: "group",
    sender: "guest",
    group: { id: "2002", name: "general" },
    senderName: "Kim",
    senderId: "3003",
    message: "Can you sum up where we are?",
  },
  heartbeat: { channel: "telegram", trigger: "heartbeat" },
};

export interface Snapshot {
  layers: Layer[];
  tools: ToolSpec[];
  parameters?: { thread: object; turn: object };
  ownTools?: boolean;
  notices: Notice[];
}

/** Gives fixed values to what differs between machines. */
function portableIn({ workspace, stateDir, home }: Setup): (inputs: PromptInputs) => PromptInputs {
  const roots = Object.entries({ "/workspace": workspace, "/state": stateDir, "/proem": PACKAGE_ROOT, "~": home }).sort(
    ([, a], [, b]) => b.length - a.length,
  );
  const path = (given: string): string => {
    const full = given.replace(/^~(?=[\\/])/, () => home);
    const [name, root] = roots.find(([, root]) => `${full}${sep}`.startsWith(root + sep)) ?? ["", ""];
    return name + full.slice(root.length).replaceAll(sep, "/");
  };
  const maybe = (given?: string): string | undefined => given && path(given);
  const file = (one: ContextFile): ContextFile => ({ ...one, path: path(one.path) });
  return ({ host, sandbox, ...inputs }) => ({
    ...inputs,
    workspace: path(workspace),
    host: host && { ...host, docsPath: maybe(host.docsPath), sourcePath: maybe(host.sourcePath) },
    sandbox: sandbox && { ...sandbox, workdir: path(sandbox.workdir) },
    files: inputs.files?.map(file),
    heartbeatFiles: inputs.heartbeatFiles?.map(file),
    skills: inputs.skills?.map((skill) => ({ ...skill, location: path(skill.location) })),
    runtime: { model: inputs.runtime?.model, os: "OS", node: "VERSION" },
  });
}

async function embeddedSnapshot({ core, state, facts, message, portable }: Scene): Promise<Snapshot> {
  const assembly = await assembleInSession(core, state, facts, { message, adjust: portable });
  const layers = [
    { name: "System prompt", text: assembly.text },
    { name: "User input", text: paragraphs(turnContext(state, assembly, facts, Date.now()).text, message) },
  ];
  return { layers, tools: assembly.toolSpecs, notices: assembly.notices };
}

/** The first turn of a new session, by the live path. It runs no harness, and is the same on any machine and day. */
export async function takeSnapshot(core: AgentCore, request: TurnRequest): Promise<Snapshot> {
  const live = await sceneFor(core, { ...request, session: undefined });
  const { setup, state } = live;
  const scene: Scene = {
    ...live,
    // A session that has heard the date is not told it again.
    state: { ...state, values: { date: localDate(Date.now(), setup.settings.userTimezone) } },
    portable: portableIn(setup),
  };
  const harness = request.harness ?? setup.settings.harness ?? "embedded";
  if (harness === "embedded") return embeddedSnapshot(scene);
  const { assembly, layers, parameters, ownTools } = await previewScene(scene, harness);
  return { layers, parameters, ownTools, tools: assembly.toolSpecs, notices: assembly.notices };
}

/** A Markdown page with each text in a fence that nothing in the text can close. */
export function snapshotPage(title: string, layers: readonly Layer[]): string {
  const section = ({ name, text }: Layer): string => {
    const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), 3));
    return `## ${name}\n\n${fence}text\n${text}\n${fence}`;
  };
  return `${paragraphs(`# ${title}`, ...layers.map(section))}\n`;
}

export const snapshotDiff = (name: string, stored: string, fresh: string): string =>
  createTwoFilesPatch(name, name, stored, fresh, "stored", "now", { context: 2 }).replace(/^[\s\S]*?^(?=--- )/m, "");
