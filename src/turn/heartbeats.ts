import type { Sources } from "../assemble/sources.js";
import { countMessages } from "../ledger/state.js";
import type { SessionItem } from "../session/format.js";
import type { OpenSession } from "../session/sessions.js";
import type { SessionState } from "../session/state.js";
import { closingItems, lastTurnOf, turnStart } from "../session/transcript.js";
import { parseJson } from "../text/json.js";
import { valueAt } from "../text/values.js";
import { hasHeartbeatTask } from "../workspace/heartbeat.js";
import { parseReply } from "./reply.js";

/** What a heartbeat would have to do. With no file at all, a prompt of the operator's own is the task. */
export function hasHeartbeatWork({ scan, setup }: Sources): boolean {
  return hasHeartbeatTask(
    scan().files.find(({ name }) => name === "HEARTBEAT.md")?.text ?? setup.settings.heartbeat?.prompt,
  );
}

const READING_TOOLS = [
  "read",
  "memory_get",
  "memory_search",
  "skill_get",
  "skill_search",
  "sessions_list",
  "session_status",
];
/** These tools only read when their action is one of those. */
const LISTING = { tools: ["cron", "subagents", "process"], actions: ["list", "status", "get", "runs", "poll", "log"] };

/** The calls of a history's last turn that may have changed something, as text. */
const actsOf = (items: readonly SessionItem[]): string[] =>
  lastTurnOf(items)
    .flatMap(({ role, content }) => (role === "assistant" ? content : []))
    .flatMap((part) => {
      if (part.type !== "tool-call" || READING_TOOLS.includes(part.toolName)) return [];
      const lists =
        LISTING.tools.includes(part.toolName) &&
        LISTING.actions.includes(String(valueAt(parseJson(String(part.input)), ["action"])));
      return lists ? [] : JSON.stringify([part.toolName, part.input]);
    });

/**
 * Takes a silent heartbeat out of the history, so that idle ones do not pile up. The log keeps it. `before` is the
 * session as the turn found it.
 */
export async function dropIdleHeartbeat(session: OpenSession, before: SessionState, reply: string): Promise<void> {
  const { items, thread } = session.state;
  const start = turnStart(items);
  // A turn that brought news stays, so that the news is cached.
  const hadNews =
    Boolean(before.inbox.events?.length || before.inbox.opening) ||
    items.slice(start).some(({ kind }) => kind === "update");
  // The conversation must know what the agent did. A check that it runs every time is in the history once already.
  const isBare = parseReply(reply, { heartbeat: true, ackMaxChars: 0 }).silent;
  const known = isBare ? actsOf(before.items) : [];
  const acted = actsOf(items).some((act) => !known.includes(act));
  const whole =
    countMessages(items.slice(0, start)) === countMessages([...before.items, ...closingItems(before.items)]);
  if (!thread && whole && !hadNews && !acted)
    await session.commit({ keep: start, set: { latest: { date: before.latest.date ?? null } } });
}
