import { delimiter, isAbsolute, join } from "node:path";
import type { Setup } from "../../config/setup.js";
import { cacheFolder } from "../../disk/cache-folder.js";
import { expandPath, isInside, OWN_CODE } from "../../disk/paths.js";
import { pathsIn } from "../../disk/read.js";
import { standardName } from "../../workspace/file.js";

/** Files that hold keys: the config with its includes, `.env` files and secret files. */
export function secretFiles({ stamps, config, home, configDir, stateDir }: Setup): string[] {
  const named = Object.values(config.secrets?.providers ?? {}).flatMap(({ path }) =>
    path ? expandPath(path, home, configDir) : [],
  );
  return [...stamps.map(({ path }) => path), ...named, join(stateDir, "proem.json")];
}

/** The operator's own words in the prompt. A standard file stays the agent's to change, even if a section shows it. */
function sectionFiles({ settings: { sections }, home, workspace }: Setup): string[] {
  return [...Object.values(sections?.replace ?? {}), ...(sections?.add ?? [])].flatMap((source) =>
    typeof source === "object" && source.file && !standardName(source.file)
      ? expandPath(source.file, home, workspace)
      : [],
  );
}

/** What Proem, a harness or a command on the allowlist would run or obey. */
export function codePaths(setup: Setup): string[] {
  const { config, env, home, configDir, workspace, stateDir, openclawDir } = setup;
  const named = [...(config.plugins?.load?.paths ?? []), ...(config.hooks?.internal?.load?.extraDirs ?? [])];
  const installed = [stateDir, openclawDir].flatMap((state) => [join(state, "hooks"), join(state, "extensions")]);
  const programs = (env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !isInside(workspace, folder));
  return [
    ...named.map((path) => expandPath(path, home, configDir)),
    // One that is under development is often a link to a folder elsewhere.
    ...[...installed, join(workspace, "hooks")].flatMap((root) => [root, ...pathsIn(root)]),
    ...WORKSPACE_CODE.map((name) => join(workspace, name)),
    ...programs,
    ...sectionFiles(setup),
    OWN_CODE,
    cacheFolder(home, env),
  ];
}

/** Names whose settings make Git, Proem or a harness run a command, wherever they lie. */
export const SETUP_NAMES = [".git", ".openclaw", ".proem", ".claude", ".codex", ".gemini", ".mcp.json"];

/** Elsewhere than at the top of the workspace, `hooks` is an ordinary name. */
export const WORKSPACE_CODE = [...SETUP_NAMES, "hooks"];

/** The usual places count even when others are in use, since the next run may look there. */
export const stateFolders = ({ stateDir, openclawDir, home }: Setup): string[] => [
  stateDir,
  openclawDir,
  ...[".proem", ".openclaw", ".clawdbot"].map((name) => join(home, name)),
];
