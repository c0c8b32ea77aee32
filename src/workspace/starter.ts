import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { namesIn, spellings } from "../disk/read.js";
import { codeOf, messageOf, ProemError } from "../text/notice.js";

/** Every word here is paid for in each session, so these say only what is true of any agent. */
export const STARTER: Record<string, string> = {
  "AGENTS.md":
    "# Rules\n\n- Ask before you delete anything or send anything to someone else.\n- Keep lasting facts in MEMORY.md, and each day's notes in memory/YYYY-MM-DD.md.\n",
  "SOUL.md": "# Persona\n\nBe direct, kind and brief. Say so when you do not know.\n",
  "IDENTITY.md": "# Identity\n\nYou have no name yet. When the user gives you one, put it here.\n",
  "USER.md": "# The user\n\nNothing is known yet. Put the user's name and preferences here as you learn them.\n",
  "TOOLS.md": "# Tool notes\n\nKeep notes on this machine's programs and paths here.\n",
  "HEARTBEAT.md": "# Heartbeat\n\n<!-- List regular checks here. While there are none, no model is called. -->\n",
};

const CAUSES: Record<string, string> = {
  EEXIST: "it is a file",
  ENOTDIR: "part of that path is a file",
  EACCES: "this user may not write there",
};

/** Creates the starter files that a folder lacks under any spelling. It overwrites nothing. */
export function createStarter(folder: string): { name: string; created: boolean }[] {
  try {
    return addMissing(folder);
  } catch (error) {
    const cause = CAUSES[codeOf(error) ?? ""] ?? messageOf(error);
    throw new ProemError("no-workspace", `A workspace cannot be created at ${folder}: ${cause}. Name another folder.`);
  }
}

function addMissing(folder: string): { name: string; created: boolean }[] {
  mkdirSync(folder, { recursive: true });
  const names = namesIn(folder);
  const lacks = (name: string): boolean => !spellings(names, name).length;
  for (const name of ["skills", "memory"].filter(lacks)) mkdirSync(join(folder, name));
  return Object.entries(STARTER).map(([name, text]) => {
    if (lacks(name)) writeFileSync(join(folder, name), text, { flag: "wx" });
    return { name, created: lacks(name) };
  });
}
