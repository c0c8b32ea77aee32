import { basename, dirname, join, relative, sep } from "node:path";
import { toolSettings } from "../../config/agents.js";
import { OWN_TEXTS } from "../../disk/paths.js";
import { readText } from "../../disk/read.js";
import { statOf } from "../../disk/stamps.js";
import { SCRATCH } from "../sandbox-facts.js";
import { realTarget } from "./links.js";
import { codePaths, SETUP_NAMES, secretFiles, stateFolders } from "./protected.js";
import { isShared } from "./shared.js";
import type { Target } from "./target.js";

export type FileUse = "read" | "write";

const ENV_FILE = /^\.env(\.(?!example$|sample$|template$).+)?$/i;
const CONFIG_FILE = /^(proem|openclaw|clawdbot)\.json(\.bak.*)?$/i;
const MANIFESTS = ["HOOK.md", "openclaw.plugin.json"];
const CODE_NAMES = new Set([...SETUP_NAMES, ...MANIFESTS].map((name) => name.toLowerCase()));
const MAX_COMPARED_BYTES = 32 * 1024 * 1024;

const isOwner = ({ context }: Target): boolean => context.reader === "owner";

const isConfig = (target: Target): boolean =>
  target.touches(secretFiles(target.context.setup)) ||
  [target.path, target.real].some((path) => ENV_FILE.test(basename(path)) || CONFIG_FILE.test(basename(path)));

function isCode(target: Target): boolean {
  const { real, names } = target;
  const folders = names.map((_, up) => join(dirname(real), "../".repeat(up)));
  return (
    target.touches(codePaths(target.context.setup)) ||
    // With a HEAD, Git takes any folder for a repository, and runs the commands that a `config` beside it names.
    basename(real).toUpperCase() === "HEAD" ||
    names.some((name) => CODE_NAMES.has(name.toLowerCase())) ||
    // The workspace's own folder is left out, so that one can work on a plugin that is not in use.
    folders.slice(0, -1).some((folder) => MANIFESTS.some((name) => statOf(join(folder, name))))
  );
}

const isState = (target: Target): boolean => stateFolders(target.context.setup).some((one) => target.belongsTo(one));

const isUnconfined = (target: Target): boolean => {
  const { sandbox, setup } = target.context;
  return isOwner(target) && !sandbox && toolSettings(setup.config, setup.settings).fs?.workspaceOnly === false;
};

/** Such as ~/.ssh and ~/.bashrc, which a workspace holds only because Proem was started in the home folder. */
function isHomeSetting(target: Target): boolean {
  const { home } = target.context.setup;
  const [top = ""] = relative(realTarget(home), target.real).split(sep);
  return /^\.[^.]/.test(top) && target.inWorkspace && target.belongsTo(home) && !isUnconfined(target);
}

/** The whole file is compared, since a page or an attachment would get past the check on a tool's result. */
function repeatsPrivateText({ real, context }: Target): boolean {
  try {
    return context.privacy.leaks(readText(real, MAX_COMPARED_BYTES, "edges").text);
  } catch {
    return false;
  }
}

/** The host's docs and source, which the prompt tells the model to read. */
const isDocumentation = (target: Target): boolean =>
  target.within([...Object.values(OWN_TEXTS ?? {}), ...target.context.hostPaths]).length > 0;

const accessOf = ({ context }: Target): string => context.sandbox?.workspaceAccess ?? "rw";

interface Rule {
  /** Default: both uses. */
  use?: FileUse;
  when(target: Target): boolean;
  /** Without this, the rule permits. */
  refuse?: string;
}

const PRIVATE = "is private, and not available in this chat";

/** The first rule that applies decides. */
const RULES: Rule[] = [
  { when: ({ path, real, context }) => [path, real].some(context.privacy.hides), refuse: PRIVATE },
  {
    when: (target) => !isOwner(target) && !isShared(target),
    refuse: "is private, since it is not shared with this chat",
  },
  { when: (target) => !isOwner(target) && repeatsPrivateText(target), refuse: PRIVATE },
  { when: isConfig, refuse: "holds config or keys, which file tools never open" },
  {
    use: "write",
    when: (target) => accessOf(target) !== "rw" || Boolean(target.context.sandbox && !target.inWorkspace),
    refuse: `cannot be changed from the sandbox. Use a path under ${SCRATCH}`,
  },
  {
    use: "write",
    when: isCode,
    refuse: "is part of a hook, a plugin or a program's setup, which file tools never change",
  },
  { when: (target) => target.isOwnFile },
  // The marker in a cut file sends the model to it, and it may lie above the workspace.
  { use: "read", when: (target) => target.within(target.context.promptFiles).length > 0 },
  { when: isState, refuse: "is part of the agent's state, which file tools never open" },
  { when: isHomeSetting, refuse: "is among the home folder's settings, which file tools do not open" },
  { use: "read", when: (target) => target.skillFolders.length > 0 || isDocumentation(target) },
  { when: (target) => accessOf(target) === "none", refuse: `is outside the sandbox. Use a path under ${SCRATCH}` },
  { when: (target) => target.inWorkspace },
  {
    when: (target) => target.touches(stateFolders(target.context.setup)),
    refuse: "is in the agent's state folder, which file tools never change",
  },
  { when: (target) => (isOwner(target) && target.skillFolders.length > 0) || isUnconfined(target) },
  { when: () => true, refuse: "is outside the workspace" },
];

/** Why a file tool may not use a path in this way, or undefined if it may. */
export const refusalOf = (target: Target, use: FileUse): string | undefined =>
  RULES.find((rule) => (rule.use ?? use) === use && rule.when(target))?.refuse;
