import { pathToFileURL } from "node:url";
import { runInNewContext } from "node:vm";
import type { Setup } from "../config/setup.js";
import { clip } from "../text/clip.js";
import { codeOf, messageOf, type Notice } from "../text/notice.js";
import { oneLine } from "../text/quote.js";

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
    const cause = codeOf(error) === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? late : clip(oneLine(messageOf(error)), 300);
    const fix = cause === late ? "Mend it, or raise hooks.timeoutMs." : "Mend it, or switch it off in the config.";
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

/** Compiling TypeScript on first use takes a while, which is no fault of the plugin's. */
export const LOAD_ALLOWANCE_MS = 3000;

export async function importCode(path: string): Promise<Record<string, unknown>> {
  if (path.endsWith(".mjs")) return import(pathToFileURL(path).href);
  const { createJiti } = await import("jiti");
  return createJiti(import.meta.url, { fsCache: false }).import(path);
}
