import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { findProgram, isInside } from "../../disk/paths.js";
import { namesIn, realPathOf } from "../../disk/read.js";
import { statOf } from "../../disk/stamps.js";
import type { SandboxFacts } from "../../prompt/facts.js";
import { messageOf } from "../../text/notice.js";
import { oneLine } from "../../text/quote.js";
import { codeFolders, secretFiles, stateFolders } from "../files/protected.js";
import { SCRATCH, scratchFolder } from "../sandbox-facts.js";
import type { ToolContext } from "../tool.js";

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store"];
const SETTINGS = [
  "alternatives",
  "ssl/certs",
  "ld.so.cache",
  "passwd",
  "group",
  "hosts",
  "resolv.conf",
  "nsswitch.conf",
  "localtime",
];

const readOnly = (path: string): string[] => ["--ro-bind-try", path, path];
const mask = (path: string): string[] =>
  statOf(path)?.isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];

function workspaceMounts({ setup, privacy }: ToolContext, access: SandboxFacts["workspaceAccess"]): string[] {
  if (access === "none") return [];
  const { workspace } = setup;
  const present = (paths: string[]): string[] =>
    paths
      .filter(statOf)
      .map(realPathOf)
      .filter((path) => path !== workspace && isInside(path, workspace));
  const withheld = namesIn(workspace)
    .map((name) => join(workspace, name))
    .filter(privacy.hides);
  return [
    ...[access === "rw" ? "--bind" : "--ro-bind", workspace, workspace],
    ...present(codeFolders(setup)).flatMap(readOnly),
    ...present([...secretFiles(setup), ...stateFolders(setup), ...withheld]).flatMap(mask),
  ];
}

/** Skills appear at their listed locations, wherever their links lead. */
function skillMounts({ setup, skills, skillRoots }: ToolContext, access: SandboxFacts["workspaceAccess"]): string[] {
  const mounted = access === "none" ? [] : [setup.workspace];
  const roots = skillRoots.filter(
    (root) => statOf(root) && !mounted.some((folder) => isInside(realPathOf(root), folder)),
  );
  const targets = [...roots.map(realPathOf), ...mounted];
  const linked = skills.eligible
    .map(({ skill }) => (skill.linked ? realPathOf(skill.path) : realPathOf(dirname(skill.path))))
    .filter((real) => !targets.some((folder) => isInside(real, folder)));
  const listed = roots.filter((root) => !mounted.some((folder) => isInside(root, folder)));
  return [...new Set([...roots.map(realPathOf), ...listed, ...linked])].flatMap(readOnly);
}

/** Why bubblewrap cannot start here, or undefined if it can. */
export async function sandboxFault(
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
export async function sandboxPrefix(context: ToolContext, sandbox: SandboxFacts, workdir: string): Promise<string[]> {
  const scratch = scratchFolder(context.setup, context.session.key);
  mkdirSync(scratch, { recursive: true, mode: 0o700 });
  const args = [
    ...["--die-with-parent", "--unshare-all", "--cap-drop", "ALL", ...(sandbox.network ? ["--share-net"] : [])],
    ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"],
    ...[...SYSTEM, ...SETTINGS.map((name) => `/etc/${name}`), process.execPath].flatMap(readOnly),
    ...["--bind", scratch, SCRATCH, "--setenv", "HOME", SCRATCH],
    ...workspaceMounts(context, sandbox.workspaceAccess),
    ...skillMounts(context, sandbox.workspaceAccess),
    ...["--chdir", workdir],
  ];
  const fault = await sandboxFault(context.setup.env, args);
  if (fault) throw new Error(`The sandbox could not start, so nothing ran: ${fault}.`);
  return [findProgram("bwrap", context.setup.env) ?? "bwrap", ...args];
}
