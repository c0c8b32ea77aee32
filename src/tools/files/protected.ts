import { join } from "node:path";
import type { Setup } from "../../config/setup.js";
import { expandPath } from "../../disk/paths.js";

/** Files that hold keys: the config with its includes, `.env` files and secret files. */
export function secretFiles({ stamps, config, home, configDir, stateDir, workspace }: Setup): string[] {
  const named = Object.values(config.secrets?.providers ?? {}).flatMap(({ path }) =>
    path ? expandPath(path, home, configDir) : [],
  );
  return [...stamps.map(({ path }) => path), ...named, join(stateDir, "proem.json"), join(workspace, ".env")];
}

/** Folders whose files Proem, or a command on the allowlist, would run. */
export function codeFolders({ config, home, configDir, workspace, stateDir, openclawDir }: Setup): string[] {
  const named = [...(config.plugins?.load?.paths ?? []), ...(config.hooks?.internal?.load?.extraDirs ?? [])];
  return [
    ...named.map((path) => expandPath(path, home, configDir)),
    ...["hooks", ".openclaw", ".git"].map((name) => join(workspace, name)),
    ...[stateDir, openclawDir].flatMap((state) => [join(state, "hooks"), join(state, "extensions")]),
  ];
}

export const stateFolders = ({ stateDir, openclawDir }: Setup): string[] => [stateDir, openclawDir];
