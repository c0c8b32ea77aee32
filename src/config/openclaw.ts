import { dirname, join } from "node:path";
import { findProgram, findUp } from "../disk/paths.js";
import { entriesIn, realPathOf } from "../disk/read.js";
import { statOf } from "../disk/stamps.js";
import { valueAt } from "../text/values.js";
import { defaultAgentId } from "./agents.js";
import { openclawConfigFiles } from "./places.js";
import type { Config } from "./schema/index.js";
import type { Setup } from "./setup.js";

export const usesOpenClaw = (setup: Setup): boolean =>
  openclawConfigFiles(setup, setup.env).some((file) => setup.configFiles.includes(file));

/** The folder of the installed package. Its command is often missing from the PATH of a service. */
export function findOpenClaw({ env, home, openclawDir }: Setup): string | undefined {
  const command = findProgram("openclaw", env);
  const prefixes = [
    env.NPM_CONFIG_PREFIX ?? [],
    join(home, ".npm-global"),
    join(home, ".local"),
    openclawDir,
    dirname(dirname(process.execPath)),
  ];
  const links = join(openclawDir, "plugin-skills");
  const starts = [
    command ?? [],
    // OpenClaw keeps links here that lead into its package.
    entriesIn(links).map((name) => join(links, name)),
    prefixes.flat().map((prefix) => join(prefix, "lib", "node_modules", "openclaw")),
    command ? join(dirname(command), "node_modules", "openclaw") : [],
  ];
  const isPackage = (folder: string): unknown => statOf(join(folder, "openclaw.mjs")) && statOf(join(folder, "skills"));
  return starts.flat().flatMap((start) => findUp(realPathOf(start), isPackage) ?? [])[0];
}

/** The skills that OpenClaw ships, for whoever has its config. Its default agent also gets those for its upkeep. */
export function bundledSkillFolders(setup: Setup): string[] {
  const root = usesOpenClaw(setup) && findOpenClaw(setup);
  const names = ["skills", ...(setup.agentId === defaultAgentId(setup.config) ? ["custodian-skills"] : [])];
  return root ? names.map((name) => join(root, name)).filter(statOf) : [];
}

/** The providers for which OpenClaw keeps a key or a sign-in in its own store. */
export const providersWithProfiles = (config: Config): string[] =>
  Object.values(valueAt(config, ["auth", "profiles"]) ?? {}).map((profile) => String(valueAt(profile, ["provider"])));
