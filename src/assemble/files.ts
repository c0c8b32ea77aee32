import type { Block } from "../ledger/blocks.js";
import type { HookRun } from "../plugins/run.js";
import type { Notice } from "../text/notice.js";
import type { FittedFile } from "../workspace/budget.js";
import type { WorkspaceFile } from "../workspace/file.js";
import type { WorkspaceScan } from "../workspace/scan.js";
import { exists, filterForAudience, type Run, type Selection, selectFiles } from "../workspace/select.js";

/** What became of one workspace file. */
export interface FileReport {
  name: string;
  path: string;
  state: "whole" | "cut" | "missing" | "withheld" | "unusable";
  reason?: string;
  /** Characters in the file, or its bytes where it is too large to load. */
  rawChars: number;
  injectedChars: number;
}

/** The files that a run gets: by audience, then through hooks, then by audience again. */
export async function gatherFiles(scan: WorkspaceScan, hooks: HookRun, run: Run): Promise<Selection> {
  const first = selectFiles(scan, hooks.setup, run);
  if (!hooks.extensions.bootstrap.length || run.mode === "none" || hooks.setup.settings.contextInjection === "never")
    return first;
  const hooked = await (await import("../plugins/run.js")).runBootstrapHooks(hooks, first.given);
  const second = filterForAudience(hooked, run.privacy, run.audience, (file) => !first.given.includes(file));
  // A hook that puts private text into a file must not cost the audience the file itself.
  const original = (file: WorkspaceFile): WorkspaceFile | undefined =>
    first.given.find(({ name }) => name === file.name);
  const given = hooked.flatMap((file) => (second.given.includes(file) ? file : (original(file) ?? [])));
  const withheld = [...first.withheld, ...second.withheld.filter(({ file }) => !original(file))];
  for (const { file, reason } of second.withheld.filter(({ file }) => original(file))) {
    const message = `A hook's change to ${file.name} is undone: ${reason}.`;
    hooks.notices.push({ level: "warning", code: "hook-failed", message, path: file.path, fix: "Mend the hook." });
  }
  for (const file of first.given.filter((one) => exists(one) && !given.includes(one))) {
    const { name, path } = file;
    if (given.some((one) => one.name === name && exists(one))) {
      hooks.notices.push({
        level: "info",
        code: "file-replaced",
        message: `A hook changed the text of ${name}.`,
        path,
      });
    } else withheld.push({ file, reason: "a hook removed it", private: false });
  }
  return { given, withheld };
}

const rawChars = ({ text = "", seam, bytes = 0 }: WorkspaceFile): number => (seam === undefined ? text.length : bytes);

/** Accounts for every file against the blocks that were really built, so that none can go missing unreported. */
export function reportFiles(
  { given, withheld }: Selection,
  fitted: readonly FittedFile[],
  blocks: readonly Block[],
  notices: Notice[],
  heartbeatFileDue: boolean,
): FileReport[] {
  const sent = new Set(blocks.filter(({ kind }) => kind === "file").map(({ id }) => id));
  const held = (file: WorkspaceFile, reason: string): FileReport => {
    const { name, path } = file;
    notices.push({ level: "info", code: "withheld", message: `${path} is withheld: ${reason}.`, path });
    return { name, path, state: "withheld", reason, rawChars: rawChars(file), injectedChars: 0 };
  };
  const reports = given.map((file, index): FileReport => {
    const { name, path, fault } = file;
    const { text = "", notice } = fitted[index] ?? {};
    if (exists(file) && !sent.has(`file:${name}`)) {
      if (blocks.some(({ id }) => id === "hook_prompt")) return held(file, "a hook replaced the whole prompt");
      if (name !== "HEARTBEAT.md")
        return held(file, `the section ${file.nested ? "folder_rules" : "project_context"} is removed`);
      return held(file, heartbeatFileDue ? "the section heartbeat_file is removed" : "this turn is not a heartbeat");
    }
    notices.push(...file.notices, ...[fault ?? notice ?? []].flat());
    const state = fault ? "unusable" : !exists(file) ? "missing" : notice ? "cut" : "whole";
    return {
      name,
      path,
      state,
      reason: (fault ?? notice)?.message,
      rawChars: rawChars(file),
      injectedChars: text.length,
    };
  });
  return [...reports, ...withheld.map(({ file, reason }) => held(file, reason))];
}
