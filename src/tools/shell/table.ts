import { characterEdge } from "../../text/clip.js";
import type { Background, CallContext } from "../tool.js";
import type { Command } from "./command.js";

const MAX_RUNNING = 32;
const MAX_REMEMBERED = 64;

export interface Listed {
  id: string;
  session: string;
  command: Command;
  /** How much of the output the model has been given. */
  seen: number;
  /** The model has been told how it ended, so a wake-up would tell it nothing. */
  reported: boolean;
}

const tables = new WeakMap<Background, Listed[]>();

/** The commands of this session alone. */
export const commandsOf = ({ background, session }: CallContext): Listed[] =>
  (tables.get(background) ?? []).filter((listed) => listed.session === session.key);

export function assertRoom(context: CallContext): void {
  if (commandsOf(context).filter(({ command }) => !command.outcome).length >= MAX_RUNNING) {
    throw new Error(`${MAX_RUNNING} commands are already running. Stop one first.`);
  }
}

export function enlist({ background, session }: CallContext, command: Command): Listed {
  const listed = { id: crypto.randomUUID().slice(0, 8), session: session.key, command, seen: 0, reported: false };
  const kept = (tables.get(background) ?? []).filter(
    (one, index, all) => !one.command.outcome || all.length - index < MAX_REMEMBERED,
  );
  tables.set(background, [...kept, listed]);
  return listed;
}

/** The output since the model last looked. Where that is too long, its end is kept, since errors come last. */
export function newOutput(listed: Listed, limit: number): string {
  const { output, dropped } = listed.command;
  const fresh = output.slice(Math.max(0, listed.seen - dropped)).trimEnd();
  listed.seen = dropped + output.length;
  listed.reported = Boolean(listed.command.outcome);
  const room = Math.max(limit - 300, 100);
  if (fresh.length <= room) return fresh;
  const tail = fresh.slice(characterEdge(fresh, fresh.length - room, "ahead"));
  return `[Earlier output is left out. To get it, ask for the log of sessionId ${listed.id}, or send the output to a file.]\n${tail}`;
}
