import type { Agent } from "../../index.js";
import { clip } from "../../text/clip.js";
import { aside } from "../output.js";

const TURNS = 3;
const MAX_CHARS = 600;

/** Reminds the user of where a conversation left off. */
export async function printLastTurns(agent: Agent, session: string): Promise<void> {
  // A new session has none, and a damaged one is reported by its first turn.
  const all = await agent.sessions.messages(session).catch(() => []);
  const said = all.filter(({ role }) => role !== "tool");
  const first = said.filter(({ role }) => role === "user").at(-TURNS);
  for (const { role, content } of said.slice(first ? said.indexOf(first) : 0).slice(-4 * TURNS))
    aside((role === "user" ? "> " : "") + clip(content, MAX_CHARS));
}
