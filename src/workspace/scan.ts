import { join } from "node:path";
import { spellingNotice } from "../disk/errors.js";
import { findRepository, foldersBetween } from "../disk/paths.js";
import { namesIn, peekText, realPathOf, spellings } from "../disk/read.js";
import { identityOf, isCurrent, type Stamp, stamp, stampNow, statOf } from "../disk/stamps.js";
import { parseJson } from "../text/json.js";
import { valueAt } from "../text/values.js";
import { FILE_NAMES, loadWorkspaceFile, type WorkspaceFile } from "./file.js";
import { RuleFiles } from "./rules.js";
import { STARTER } from "./starter.js";

const STATE_FILES = ["openclaw-workspace-state.json", ".openclaw/workspace-state.json"];
/** Files that are made or copied together are written within this time of each other. */
const TOGETHER_MS = 50;

export interface WorkspaceScan {
  folder: string;
  files: WorkspaceFile[];
  /** The root of the Git repository that it lies in. */
  repository?: string;
  /** The folders from that root down to its parent. */
  above: string[];
  /** Every spelling of the `skills` folder that is there. */
  skillsFolders: string[];
  setupCompleted: boolean;
  stamps: Stamp[];
}

/** A line such as `- **Name:** Wren`. A template has nothing there, or a hint in brackets. */
const NAMED = /^[-*_ ]*name[*_]*[:：][*_ ]*(?:\n +)?[^\s*_([<{-]/im;

/** First-run setup ends when OpenClaw has recorded that, or once IDENTITY.md gives a name or is written later. */
function isSetUp(files: readonly WorkspaceFile[], states: readonly string[]): boolean {
  const [identity, bootstrap] = ["IDENTITY.md", "BOOTSTRAP.md"].map((name) => files.find((file) => file.name === name));
  const [writtenAt = 0, begunAt = 0] = [identity, bootstrap].map((file) => statOf(file?.path ?? "")?.mtimeMs);
  const text = identity?.text ?? "";
  return (
    NAMED.test(text) ||
    (writtenAt > begunAt + TOGETHER_MS && text !== STARTER["IDENTITY.md"]?.trimEnd()) ||
    states.some((path) => valueAt(parseJson(peekText(path)), ["setupCompletedAt"]))
  );
}

/** Loads the standard files and the repository's rules, or returns `previous` if nothing that it rests on has changed. */
export function scanWorkspace(folder: string, previous?: WorkspaceScan): WorkspaceScan {
  const around = findRepository(folder);
  // A workspace may be a link into a repository.
  const start = around ? folder : realPathOf(folder);
  const repository = start === folder ? around : findRepository(start);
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
  const above = foldersBetween(repository ?? start, start).slice(0, -1);
  stamps.push(...above.map(stampNow));
  const [agents, ...others] = files as [WorkspaceFile, ...WorkspaceFile[]];
  // The workspace's own come first, so that a file which both import counts as the workspace's.
  const own =
    agents.identities.length || agents.fault ? [agents, ...rules.importsOf(agents)] : [agents, ...rules.in(folder)];
  return {
    folder,
    files: [...above.flatMap((one) => rules.in(one)), ...own, ...others],
    repository,
    above,
    skillsFolders: spellings(names, "skills"),
    setupCompleted: states.length > 0 && isSetUp(files, states),
    stamps,
  };
}
