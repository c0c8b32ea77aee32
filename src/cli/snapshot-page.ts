import { createTwoFilesPatch } from "diff";
import type { Layer, TurnRequest } from "../index.js";
import { paragraphs } from "../text/join.js";

/** The turns that a snapshot covers, by file name. */
export const SNAPSHOT_TURNS: Record<string, TurnRequest> = {
  "telegram-direct": {
    channel: "telegram",
    sender: "owner",
    senderName: "Sam",
    senderId: "1001",
    message: "What is on today?",
  },
  "discord-group": {
    channel: "discord",
    chat: "group",
    sender: "guest",
    group: { id: "2002", name: "general" },
    senderName: "Kim",
    senderId: "3003",
    message: "Can you sum up where we are?",
  },
  heartbeat: { channel: "telegram", trigger: "heartbeat" },
};

/** A Markdown page with each text in a fence that nothing in the text can close. */
export function snapshotPage(title: string, layers: readonly Layer[]): string {
  const section = ({ name, text }: Layer): string => {
    const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), 3));
    return `## ${name}\n\n${fence}text\n${text}\n${fence}`;
  };
  return `${paragraphs(`# ${title}`, ...layers.map(section))}\n`;
}

export const snapshotDiff = (name: string, stored: string, fresh: string): string =>
  createTwoFilesPatch(name, name, stored, fresh, "stored", "now", { context: 2 }).replace(/^[\s\S]*?^(?=--- )/m, "");
