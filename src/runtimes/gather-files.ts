import type { HookRun } from "../plugins/run.js";
import type { Block } from "../prompt/blocks.js";
import type { Notice } from "../text/notice.js";
import type { FittedFile } from "../workspace/budget.js";
import type { Privacy } from "../workspace/privacy.js";
import type { WorkspaceFile, WorkspaceScan } from "../workspace/scan.js";
import { exists, filterForAudience, type Selection, selectFiles } from "../workspace/select.js";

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
export async function gatherFiles(
  scan: WorkspaceScan,
  hooks: HookRun,
  run: { privacy: Privacy; audience: string; mode: string; light?: boolean },
): Promise<Selection> {
  const first = selectFiles(scan, hooks.setup, run);
  if (!hooks.extensions.bootstrap.length || run.mode === "none" || hooks.setup.settings.contextInjection === "never")
    return first;
  const hooked = await (await import("../plugins/run.js")).runBootstrapHooks(hooks, first.given);
  const second = filterForAudience(hooked, run.privacy, run.audience, (file) => !first.given.includes(file));
  const replaced = first.given.filter((file) => exists(file) && !hooked.includes(file));
  for (const { name, path } of replaced.filter((file) => hooked.some((one) => one.name === file.name && exists(one)))) {
    hooks.notices.push({ level: "info", code: "file-replaced", message: `A hook changed the text of ${name}.`, path });
  }
  const removed = replaced.filter((file) => !hooked.some((one) => one.name === file.name && exists(one)));
  const dropped = removed.map((file) => ({ file, reason: "a hook removed it", private: false }));
  return { given: second.given, withheld: [...first.withheld, ...second.withheld, ...dropped] };
}

const rawChars = ({ text = "", partial, bytes = 0 }: WorkspaceFile): number => (partial ? bytes : text.length);

/** Accounts for every file against the blocks that were really built, so that none can go missing unreported. */
export function reportFiles(
  { given, withheld }: Selection,
  fitted: readonly FittedFile[],
  blocks: readonly Block[],
  notices: Notice[],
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
      return held(
        file,
        name === "HEARTBEAT.md" ? "this turn is not a heartbeat" : "its section was removed or replaced",
      );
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
