import { sep } from "node:path";
import type { Setup } from "../config/setup.js";
import { OWN_CODE, PACKAGE_ROOT } from "../disk/paths.js";
import type { ToolSpec } from "../ledger/types.js";
import type { PromptInputs } from "../prompt/build.js";
import type { ContextFile } from "../prompt/facts.js";
import { localDate } from "../session/calendar.js";
import type { Layer } from "../session/format.js";
import { EMPTY } from "../session/state.js";
import { messagesOf } from "../session/transcript.js";
import { paragraphs } from "../text/join.js";
import type { Notice } from "../text/notice.js";
import { STAND_IN } from "../turn/preview.js";
import { driverName, resolveTurn } from "../turn/resolve.js";
import type { Runtime } from "../turn/turn.js";
import type { TurnRequest } from "../turn/types.js";
import { textOf } from "../wire/messages.js";

export interface Snapshot {
  layers: Layer[];
  tools: ToolSpec[];
  parameters?: { thread: object; turn: object };
  /** Whether a harness keeps its own tools. */
  nativeTools?: boolean;
  notices: Notice[];
}

/** Gives fixed values to what differs between machines. */
function portableIn({ workspace, stateDir, home }: Setup): (inputs: PromptInputs) => PromptInputs {
  const roots = Object.entries({
    "/workspace": workspace,
    "/state": stateDir,
    "/proem": PACKAGE_ROOT ?? OWN_CODE,
    "~": home,
  }).sort(([, a], [, b]) => b.length - a.length);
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

/** A preview of the first turn of a new session. It runs no harness, and is the same on any machine and day. */
export async function takeSnapshot(runtime: Runtime, request: TurnRequest): Promise<Snapshot> {
  const sources = await runtime.sources.current();
  const { setup } = sources;
  // A session that has heard the date is not told it again.
  const state = { ...EMPTY, latest: { date: localDate(Date.now(), setup.settings.userTimezone) } };
  const turn = resolveTurn(sources, { key: "", state }, { ...request, session: undefined });
  turn.message ||= STAND_IN;
  const driver = await runtime.driver(driverName(turn.facts, setup));
  const { assembly, layout, layers, parameters, nativeTools } = await driver.preview(turn, {
    adjust: portableIn(setup),
    offline: true,
  });
  const own = [
    { name: "System prompt", text: layout.system.text },
    { name: "User input", text: paragraphs(...messagesOf(layout).map(textOf)) },
  ];
  return {
    layers: layers ?? own,
    parameters,
    nativeTools,
    tools: assembly.toolset.specs,
    notices: assembly.report.notices,
  };
}
