import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { promisify } from "node:util";
import { findProgram } from "../../disk/paths.js";
import { messageOf } from "../../text/notice.js";
import { oneLine } from "../../text/quote.js";
import { SCRATCH } from "../sandbox-facts.js";
import type { FileAccess, Sandbox } from "../tool.js";
import { mountsFor } from "./mounts.js";

/** Why bubblewrap cannot start here, or undefined if it can. */
export async function sandboxError(
  env: NodeJS.ProcessEnv,
  args = ["--unshare-all", "--ro-bind", "/", "/"],
): Promise<string | undefined> {
  const program = findProgram("bwrap", env);
  if (!program) return "bubblewrap (bwrap) is not on PATH";
  try {
    await promisify(execFile)(program, [...args, "/bin/sh", "-c", ":"], { timeout: 10_000, env: {} });
    return undefined;
  } catch (error) {
    return oneLine((error as { stderr?: string }).stderr || messageOf(error).slice(0, 80));
  }
}

/** The start of a command line that runs the rest in the sandbox. It throws if the sandbox cannot start. */
export async function sandboxPrefix(context: FileAccess, sandbox: Sandbox, workdir: string): Promise<string[]> {
  const { scratch } = sandbox;
  mkdirSync(scratch, { recursive: true, mode: 0o700 });
  const args = [
    ...["--die-with-parent", "--unshare-all", "--cap-drop", "ALL", ...(sandbox.network ? ["--share-net"] : [])],
    ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"],
    ...["--bind", scratch, SCRATCH, "--setenv", "HOME", SCRATCH],
    ...mountsFor(context, sandbox.workspaceAccess),
    ...["--remount-ro", "/", "--chdir", workdir],
  ];
  const error = await sandboxError(context.setup.env, args);
  if (error) throw new Error(`The sandbox could not start, so nothing ran: ${error}.`);
  return [findProgram("bwrap", context.setup.env) ?? "bwrap", ...args];
}
