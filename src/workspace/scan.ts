import { join } from "node:path";
import { spellingNotice } from "../disk/errors.js";
import { findRepository, foldersBetween } from "../disk/paths.js";
import { namesIn, peekText, spellings } from "../disk/read.js";
import { identityOf, isCurrent, type Stamp, stamp, stampNow, statOf } from "../disk/stamps.js";
import { parseJson } from "../text/json.js";
import { valueAt } from "../text/values.js";
import { FILE_NAMES, loadWorkspaceFile, type WorkspaceFile } from "./file.js";
import { RuleFiles } from "./rules.js";

const STATE_FILES = ["openclaw-workspace-state.json", ".openclaw/workspace-state.json"];
/** Files that are made or copied together are written within this time of each other. */
const TOGETHER_MS = 50;

export interface WorkspaceScan {
  folder: string;
  files: WorkspaceFile[];
  /** The root of the Git repository that it lies in. */
  repository?: string;
  /** Every spelling of the `skills` folder that is there. */
  skillsFolders: string[];
  setupCompleted: boolean;
  stamps: Stamp[];
}

/** First-run setup ends when OpenClaw has recorded that, or once IDENTITY.md has been written. */
function isSetUp(files: readonly WorkspaceFile[], states: readonly string[]): boolean {
  const [identity = 0, bootstrap = 0] = ["IDENTITY.md", "BOOTSTRAP.md"].map(
    (name) => statOf(files.find((file) => file.name === name)?.path ?? "")?.mtimeMs,
  );
  return (
    identity > bootstrap + TOGETHER_MS ||
    states.some((path) => valueAt(parseJson(peekText(path)), ["setupCompletedAt"]))
  );
}

/** Loads the standard files and the repository's rules, or returns `previous` if nothing that it rests on has changed. */
export function scanWorkspace(folder: string, previous?: WorkspaceScan): WorkspaceScan {
  const repository = findRepository(folder);
  if (previous?.folder === folder && previous.repository === repository && previous.stamps.every(isCurrent))
    return previous;
  const stamps = [stampNow(folder)];
  const names = namesIn(folder);
  const files = FILE_NAMES.map((name): WorkspaceFile => {
    const [path, ...ignored] = spellings(names, name).map((spelling) => join(folder, spelling));
    if (!path) return { name, path: join(folder, name), identities: [], notices: [] };
    stamps.push(stampNow(path));
    const file = loadWorkspaceFile(name, path);
    for (const other of ignored) {
      const stats = statOf(other);
      stamps.push(stamp(other, stats));
      if (stats && file.identities.includes(identityOf(stats))) continue;
      if (stats) file.identities.push(identityOf(stats));
      file.notices.push(spellingNotice(other, path));
    }
    return file;
  });
  const states = spellings(names, "BOOTSTRAP.md").length ? STATE_FILES.map((name) => join(folder, name)) : [];
  stamps.push(...states.map(stampNow));

  const rules = new RuleFiles({ folder, files, repository }, stamps);
  const above = foldersBetween(repository ?? folder, folder).slice(0, -1);
  stamps.push(...above.map(stampNow));
  const [agents, ...others] = files as [WorkspaceFile, ...WorkspaceFile[]];
  // The workspace's own come first, so that a file which both import counts as the workspace's.
  const own =
    agents.identities.length || agents.fault ? [agents, ...rules.importsOf(agents)] : [agents, ...rules.in(folder)];
  return {
    folder,
    files: [...above.flatMap((one) => rules.in(one, "repository")), ...own, ...others],
    repository,
    skillsFolders: spellings(names, "skills"),
    setupCompleted: states.length > 0 && isSetUp(files, states),
    stamps,
  };
}
