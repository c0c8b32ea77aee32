import { ModelError } from "../models/faults.js";
import { connectionFor, type Model } from "../models/resolve.js";
import { type ModelReply, send } from "../models/send.js";
import { lines } from "../prompt/section.js";
import type { Item } from "../session/record.js";
import type { SessionState } from "../session/state.js";
import { closingItems, textOf, userItem } from "../session/transcript.js";
import { cutMarkdown } from "../text/cut.js";
import { type Notice, ProemError } from "../text/notice.js";
import { outline } from "../text/outline.js";
import { seal } from "../text/quote.js";
import type { Assembly } from "./facade.js";
import type { Turn } from "./turn.js";
import { conversationRoom } from "./window.js";

const ASK =
  "Summarise this conversation so that you can go on from the summary alone. Keep the user's goals, decisions, facts, paths and unfinished work. Call no tool, and answer with the summary only.";

const isUserMessage = (item: Item): boolean => item.kind === "message" && item.message.role === "user";

/** Whether the next request, with these items added, would leave too little of the window for a reply and a summary. */
export function nearWindow({ last, items }: SessionState, added: readonly Item[], window: number | undefined): boolean {
  if (!window || !last) return false;
  // The provider counted what was sent. For the rest, three bytes a token errs on the safe side in any language.
  const unsent = Buffer.byteLength(JSON.stringify([items.slice(last.items), added])) / 3;
  return last.usage.input + last.usage.output + unsent > window - conversationRoom(window) / 2;
}

/** The sections of AGENTS.md that config asks to have repeated. The whole file is in the new head in any case. */
function reminders({ core, setup }: Turn, { files }: Assembly, notice: (notice: Notice) => void): string {
  const titles = (setup.settings.compaction?.postCompactionSections ?? []).map((title) => title.toLowerCase());
  const { text = "", path } = core.workspace(setup).files.find(({ name }) => name === "AGENTS.md") ?? {};
  if (!titles.length || !files.some((file) => file.path === path && file.injectedChars)) return "";
  const { headings } = outline(text);
  const sections = headings.flatMap(({ at, depth, title }, index) =>
    titles.includes(title.toLowerCase())
      ? text.slice(at, headings.slice(index + 1).find((next) => next.depth <= depth)?.at).trim()
      : [],
  );
  const cut = cutMarkdown(sections.join("\n\n"), setup.settings.contextLimits?.postCompactionMaxChars ?? 1800);
  if (cut.omitted) {
    const message = "The sections of AGENTS.md that are repeated after compaction were cut.";
    notice({ level: "info", code: "reminder-cut", message, path, fix: "Raise contextLimits.postCompactionMaxChars." });
  }
  return cut.text && `Remember these rules from AGENTS.md:\n${cut.text}`;
}

/** The history with its long texts cut, for a model that can no longer take it whole. */
function shortened(items: readonly Item[], limit: number): Item[] {
  const cut = (text: string): string => cutMarkdown(text, limit).text;
  const plain = items.flatMap((item) => (item.kind === "update" || item.kind === "foreign" ? [] : item));
  const transcript = plain.map((item) =>
    item.kind === "context"
      ? item.text
      : `${item.message.role}: ${textOf(item.message) || JSON.stringify(item.message.content)}`,
  );
  const each = Math.max(Math.floor((2 * limit) / Math.max(transcript.length, 1)), 400);
  return [userItem(`${cut(transcript.map((text) => cutMarkdown(text, each).text).join("\n\n"))}\n\n${ASK}`)];
}

/**
 * Replaces the history with a summary, which the next user message carries. The request for the summary is the
 * session's last request with one message more, so it is read from the cache.
 */
export async function compact(turn: Turn, assembly: Assembly, model: Model, focus = ""): Promise<void> {
  const { session, signal } = turn;
  const { head, items, values } = session.state;
  if (!head || !items.some(isUserMessage))
    throw new ProemError("nothing-to-compact", "This session has no history to compact yet.");
  const connection = connectionFor(assembly.setup, model.settings);
  const thinking = assembly.inputs.thinking ?? "off";
  const ask = (history: readonly Item[]): Promise<ModelReply> =>
    send(
      { model: model.settings, thinking, head, items: history },
      connection,
      (event) => event.type === "retry" && turn.emit(event),
      signal,
    );

  const extra = [...closingItems(items), userItem(lines(ASK, focus))];
  let [history, whole] = [[...items, ...extra], true];
  let reply: ModelReply | undefined;
  for (let limit = JSON.stringify(items).length / 2; !reply; limit /= 2) {
    try {
      reply = await ask(history);
    } catch (error) {
      if (
        !(error instanceof ModelError) ||
        !["context-overflow", "stale-reasoning"].includes(error.code) ||
        (!whole && limit < 500)
      )
        throw error;
      [history, whole] = [shortened(items, Math.max(Math.floor(limit), 500)), false];
    }
  }
  const summary = textOf({ role: "assistant", content: reply.content }).trim();
  if (!summary)
    throw new ProemError(
      "no-summary",
      "The model gave no summary, so the history was kept as it is. Try /compact again, or /new.",
    );

  const opening = lines(
    values.opening,
    `The conversation so far was replaced by this summary:\n${seal(summary)}`,
    reminders(turn, assembly, turn.notice),
  );
  await session.commit({
    request: { ...reply.record, extra: whole ? extra : history, alone: !whole || undefined },
    clear: true,
    values: { opening, rebase: "compaction", date: null },
  });
  const message = `The history was compacted into a summary${whole ? "" : ", made from a shortened copy because the whole no longer fitted"}.`;
  turn.notice({ level: whole ? "info" : "warning", code: "compacted", message });
}
