import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../../disk/read.js";
import { statOf } from "../../disk/stamps.js";
import { writeAtomically } from "../../disk/write.js";
import { parseJson } from "../../text/json.js";
import { messageOf } from "../../text/notice.js";
import { valueAt } from "../../text/values.js";
import { aside } from "../output.js";

export const HISTORY_SIZE = 500;
const MAX_ENTRY_CHARS = 20_000;
const MAX_BYTES = 64 * 1024 * 1024;

export interface InputHistory {
  /** Oldest first. */
  entries: string[];
  add(text: string): void;
}

const recordOf = (text: string): string => `${JSON.stringify({ v: 1, text })}\n`;

/** A line that a kill cut short holds nothing. */
function textOf(line: string): string[] {
  const text = valueAt(parseJson(line), ["text"]);
  return typeof text === "string" ? [text] : [];
}

/** What the user has typed, in a file that only they can open. Lines are appended, so that several chats can share it. */
export async function openHistory(stateDir: string): Promise<InputHistory> {
  const file = join(stateDir, "chat-history.jsonl");
  let entries: string[] = [];
  let usable = true;
  const giveUp = (error: unknown): void => {
    usable = false;
    aside(`Input history is not kept: ${messageOf(error)}`);
  };
  try {
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    const all = statOf(file) ? readText(file, MAX_BYTES).text.split("\n").flatMap(textOf) : [];
    entries = all.slice(-HISTORY_SIZE);
    if (all.length > 2 * HISTORY_SIZE) await writeAtomically(file, entries.map(recordOf).join(""));
  } catch (error) {
    giveUp(error);
  }
  return {
    entries,
    add(text) {
      if (!usable || text.length > MAX_ENTRY_CHARS || text === entries.at(-1)) return;
      entries.push(text);
      try {
        appendFileSync(file, recordOf(text), { mode: 0o600 });
      } catch (error) {
        giveUp(error);
      }
    },
  };
}
