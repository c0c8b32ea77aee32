import { runInNewContext } from "node:vm";
import type { Setup } from "../config/setup.js";
import { errorNotice } from "../disk/errors.js";
import { pathsIn, realPathOf } from "../disk/read.js";
import { clip } from "../text/clip.js";
import { codeOf, messageOf, type Notice } from "../text/notice.js";
import { oneLine } from "../text/quote.js";

/** Compiling TypeScript is slow through no fault of the plugin's, so loading has a limit of its own. */
export const LOAD_TIMEOUT_MS = 15_000;

export const timeoutOf = ({ config }: Setup): number => config.hooks?.timeoutMs ?? 2000;

/** Runs other people's code. If it throws or hangs, the result is undefined and `notices` says who failed. */
export async function guarded<T>(
  { owner, path }: { owner: string; path: string },
  timeoutMs: number,
  notices: Notice[],
  work: () => Promise<T> | T,
): Promise<T | undefined> {
  const late = `it took longer than ${timeoutMs} ms`;
  let timer: NodeJS.Timeout | undefined;
  try {
    // A timer cannot stop a busy loop, but the vm's timeout can.
    const result: Promise<T> | T = runInNewContext("work()", { work }, { timeout: timeoutMs });
    const deadline = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error(late)), timeoutMs);
    });
    return await Promise.race([result, deadline]);
  } catch (error) {
    const cause =
      codeOf(error) === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? late : clip(oneLine(messageOf(error)), 300).replace(/\.$/, "");
    const fix =
      cause === late && timeoutMs !== LOAD_TIMEOUT_MS
        ? "Mend it, or raise hooks.timeoutMs."
        : "Mend it, or switch it off in the config.";
    notices.push({
      level: "warning",
      code: "hook-failed",
      message: `${owner} failed and changed nothing: ${cause}.`,
      path,
      fix,
    });
    return undefined;
  } finally {
    clearTimeout(timer);
  }
}

/** The helpers that an ordinary plugin takes from OpenClaw's SDK. Neither does anything that shapes a prompt. */
const SDK = { definePluginEntry: (entry: unknown): unknown => entry, emptyPluginConfigSchema: (): object => ({}) };
const SDK_NAMES = ["openclaw/plugin-sdk", "openclaw/plugin-sdk/core", "openclaw/plugin-sdk/plugin-entry"];

export async function importCode(path: string): Promise<Record<string, unknown>> {
  const { createJiti } = await import("jiti");
  const virtualModules = Object.fromEntries(SDK_NAMES.map((name) => [name, SDK]));
  return createJiti(path, { fsCache: false, virtualModules }).import(path);
}

/**
 * The workspace's own code may run only where the config names this workspace, or names none. Otherwise looking at a
 * stranger's folder would run whatever in it borrows the name of a hook or plugin that the user has enabled.
 */
export const trustsWorkspace = ({ workspace, configuredWorkspace = workspace }: Setup): boolean =>
  realPathOf(workspace) === realPathOf(configuredWorkspace);

/** A root and the folders in it. One that cannot be listed gives a notice, and costs no other. */
export function foldersOf(root: string, notices: Notice[]): string[] {
  try {
    return [root, ...pathsIn(root)];
  } catch (error) {
    notices.push({ ...errorNotice(root, error), level: "warning" });
    return [];
  }
}
