import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { type Env, expandPath } from "../disk/paths.js";

export interface Places {
  home: string;
  /** Proem's own state. */
  stateDir: string;
  /** OpenClaw's state, which Proem only ever reads. */
  openclawDir: string;
}

export function findPlaces(env: Env): Places {
  const home = env.HOME || homedir();
  const base = expandPath(env.OPENCLAW_HOME || "~", home);
  const [current, former] = [join(base, ".openclaw"), join(base, ".clawdbot")];
  const usual = !existsSync(current) && existsSync(former) ? former : current;
  return {
    home,
    stateDir: expandPath(env.PROEM_STATE_DIR || "~/.proem", home),
    openclawDir: expandPath(env.OPENCLAW_STATE_DIR || usual, base),
  };
}

/** The files that may hold OpenClaw's config, best first. */
export const openclawConfigFiles = ({ home, openclawDir }: Places, env: Env): string[] =>
  env.OPENCLAW_CONFIG_PATH
    ? [expandPath(env.OPENCLAW_CONFIG_PATH, home)]
    : [join(openclawDir, "openclaw.json"), join(openclawDir, "clawdbot.json")];

export function openclawWorkspace({ home, openclawDir }: Places, env: Env): string {
  const profile = env.OPENCLAW_PROFILE && env.OPENCLAW_PROFILE !== "default" ? `-${env.OPENCLAW_PROFILE}` : "";
  return expandPath(env.OPENCLAW_WORKSPACE_DIR || join(openclawDir, `workspace${profile}`), home);
}
