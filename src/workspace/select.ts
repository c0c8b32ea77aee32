import { defaultAgentId, heartbeatEveryMs } from "../config/agents.js";
import type { Setup } from "../config/setup.js";
import { standardName, type WorkspaceFile } from "./file.js";
import type { Privacy } from "./privacy.js";
import type { WorkspaceScan } from "./scan.js";

export interface Selection {
  given: WorkspaceFile[];
  /** `private` marks a file that the audience may not have, as against one that this run merely does not need. */
  withheld: { file: WorkspaceFile; reason: string; private: boolean }[];
}

const OPTIONAL = new Set(["BOOTSTRAP.md", "MEMORY.md"]);

export const exists = (file: WorkspaceFile): boolean => file.text !== undefined || Boolean(file.fault);

export function heartbeatFileOnEveryTurn({ config, settings, agentId }: Setup): boolean {
  const running = [agentId, defaultAgentId(config)].some((id) => heartbeatEveryMs(config, id) > 0);
  return running && settings.heartbeat?.includeSystemPromptSection !== false;
}

/** Keeps the files that the audience table allows. `isNew` marks those whose text did not come from the scan. */
export function filterForAudience(
  files: readonly WorkspaceFile[],
  privacy: Privacy,
  audience: string,
  isNew: (file: WorkspaceFile) => boolean = () => false,
): Selection {
  const selection: Selection = { given: [], withheld: [] };
  for (const file of files) {
    const names = file.role ? [file.role] : [standardName(file.name) ?? "extra", standardName(file.path) ?? []].flat();
    const reason = !names.every((name) => privacy.allowed.has(name))
      ? `the ${audience} audience does not get it`
      : privacy.hides(file.path) || (isNew(file) && privacy.leaks(file.text ?? ""))
        ? `it holds the text of a file that the ${audience} audience does not get`
        : undefined;
    if (!reason) selection.given.push(file);
    else if (exists(file)) selection.withheld.push({ file, reason, private: true });
  }
  return selection;
}

export interface Run {
  privacy: Privacy;
  audience: string;
  mode: string;
  hasHost: boolean;
  light?: boolean;
}

/** A repository that is no agent's home has no use for a persona, so the files of one are not missing there. */
export const isPlainRepository = ({ repository, files }: WorkspaceScan): boolean =>
  Boolean(repository || files.some(({ name }) => /CLAUDE\.md$/i.test(name))) &&
  !files.some((file) => ["SOUL.md", "IDENTITY.md", "USER.md"].includes(file.name) && exists(file));

/** The files of a scan that a run gets, before hooks and budgets. */
export function selectFiles(scan: WorkspaceScan, setup: Setup, run: Run): Selection {
  const gate = ({ name, role }: WorkspaceFile): string | undefined => {
    if (role === "repository" && !run.hasHost) return "a prompt with no host has no rules of a repository";
    if (run.mode === "none") return "mode none has no files";
    if (setup.settings.contextInjection === "never") return "contextInjection is never";
    if (run.light && name !== "HEARTBEAT.md") return "this run has light context";
    return name === "BOOTSTRAP.md" && scan.setupCompleted ? "the workspace's setup is complete" : undefined;
  };
  const wanted = scan.files.filter((file) => exists(file) || !OPTIONAL.has(file.name));
  const { given, withheld } = filterForAudience(wanted, run.privacy, run.audience);
  const gated = given.filter(exists).flatMap((file) => {
    const reason = gate(file);
    return reason ? { file, reason, private: false } : [];
  });
  return { given: given.filter((file) => !gate(file)), withheld: [...withheld, ...gated] };
}
