import { mkdirSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { WORKSPACE_CODE } from "../files/protected.js";
import type { Command } from "./command.js";

const made = new Set<string>();
let users = 0;

function clear(): void {
  for (const path of made) {
    try {
      rmdirSync(path);
    } catch {
      // The user has put it to use in the meantime.
    }
  }
  made.clear();
}
process.once("exit", clear);

/**
 * A mount can guard only what exists, so an empty folder stands in for each name that a sandboxed command must not
 * create. Removing one would lift its mount, so they all stay until the last such command has gone.
 */
export function withPlaceholders(workspace: string, launch: () => Promise<Command>): Promise<Command> {
  users++;
  for (const path of WORKSPACE_CODE.map((name) => join(workspace, name))) {
    try {
      mkdirSync(path);
      made.add(path);
    } catch {
      // It exists, or the command could not create it either.
    }
  }
  const release = (): void => {
    if (--users === 0) clear();
  };
  const launched = launch();
  launched.then(({ ended }) => ended).then(release, release);
  return launched;
}
