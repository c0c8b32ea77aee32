import type { Assembly } from "../../assemble/assemble.js";
import { layoutOf } from "../../ledger/layout.js";
import { send } from "../../models/send.js";
import type { SessionItem, Step } from "../../session/format.js";
import { exceeds, itemText } from "../../session/request-size.js";
import { addUsage, NO_USAGE, type SessionState, stateAfter, withExtra } from "../../session/state.js";
import {
  assistantItem,
  closingItems,
  messageItem,
  messagesOf,
  resultItem,
  unansweredCalls,
  userItem,
} from "../../session/transcript.js";
import { characterEdge, clip } from "../../text/clip.js";
import { credentialsIn } from "../../text/credentials.js";
import { cutMarkdown } from "../../text/cut.js";
import { lines } from "../../text/join.js";
import { codeOf, ProemError } from "../../text/notice.js";
import { outline } from "../../text/outline.js";
import { escapeReservedTags } from "../../text/quote.js";
import { splitThinking } from "../../text/thinking.js";
import { modelRequest, routeOf } from "../../turn/model-request.js";
import { planTurn } from "../../turn/plan.js";
import { parseReply } from "../../turn/reply.js";
import type { Turn } from "../../turn/turn.js";
import { textOf } from "../../wire/messages.js";
import type { Usage } from "../../wire/wire.js";

const ASK =
  "Summarise this conversation so that you can go on from the summary alone. Keep the user's goals, decisions, facts, paths and unfinished work. Call no tool, and answer with the summary only.";

const NO_TOOLS = "No tool can run now. Answer with the summary only.";
const NO_SUMMARY = "That was not a summary. Answer with a summary of the conversation, and nothing else.";
const TOO_LONG = "That summary was cut off. Write a much shorter one.";
/** How often a model is asked for one summary. */
const MAX_ASKS = 3;
const MIN_PART_CHARS = 500;
const REFUSAL =
  /^(?:Sorry|As an AI|I(?:['’]m| am)? (?:sorry|apologi[sz]e|can(?:not|['’]t)|won['’]t|will not|unable|not able))\b.{0,200}$/is;
const FILLER = /^(?:[\s\p{P}]|ok(?:ay)?|sure|done|yes|no reply|no|understood|summary:)*$/iu;

const isUserMessage = (item: SessionItem): boolean => item.kind === "message" && item.message.role === "user";

/** The sections of AGENTS.md that config asks to have repeated. The whole file is in the new head in any case. */
function reminders({ sources, notice }: Turn, { origins, prompt }: Assembly): string {
  const { settings } = sources.setup;
  const titles = (settings.compaction?.postCompactionSections ?? []).map((title) => title.toLowerCase());
  const block = prompt.blocks.find(({ id }) => id === "file:AGENTS.md");
  // The whole file also has the sections that the budget cut.
  const { path, text = "" } = (titles.length && block && origins.originOf(block)) || {};
  const { headings } = outline(text);
  const sections = headings.flatMap(({ at, depth, title }, index) =>
    titles.includes(title.toLowerCase())
      ? text.slice(at, headings.slice(index + 1).find((next) => next.depth <= depth)?.at).trim()
      : [],
  );
  const cut = cutMarkdown(sections.join("\n\n"), settings.contextLimits?.postCompactionMaxChars ?? 1800);
  if (cut.omitted) {
    const message = "The sections of AGENTS.md that are repeated after compaction were cut.";
    notice({ level: "info", code: "reminder-cut", message, path, fix: "Raise contextLimits.postCompactionMaxChars." });
  }
  return cut.text && `Remember these rules from AGENTS.md:\n${escapeReservedTags(cut.text)}`;
}

const transcriptOf = (state: SessionState): string =>
  messagesOf(layoutOf({ ...state, items: state.items.filter(({ kind }) => kind !== "update") }))
    .map((message) => `${message.role}: ${itemText(messageItem(message))}`)
    .join("\n\n");

/** A rebase that cannot wait until after the summary: the old prefix is another model's, or holds deleted text. */
function dueRebase(turn: Turn, assembly: Assembly): Step {
  const { rebase, changes, quotes } = planTurn(turn, assembly, { add: [], turnLength: 0 }).step;
  return rebase && !["tools", "outweighed", "aged"].includes(rebase.reason) ? { rebase, changes, quotes } : {};
}

const noSummary = (cause: string): ProemError =>
  new ProemError("no-summary", `${cause}, so the history was kept as it is. Try /compact again, or /new.`);

/** The requests of one compaction. Each is stored for its usage, and adds nothing to the history. */
class Summariser {
  usage = NO_USAGE;
  readonly #turn: Turn;
  readonly #assembly: Assembly;
  #unstored: Step;

  constructor(turn: Turn, assembly: Assembly) {
    [this.#turn, this.#assembly] = [turn, assembly];
    this.#unstored = dueRebase(turn, assembly);
  }

  get state(): SessionState {
    return stateAfter(this.#turn.session.state, this.#unstored);
  }

  /** Sends `asking` after the history, or `alone` in its place, until the answer is a whole summary. */
  async #ask(asking: SessionItem[], alone?: true): Promise<string> {
    const { session, signal, emit } = this.#turn;
    for (let [asks, extra] = [1, asking]; ; asks++) {
      const request = modelRequest({
        assembly: this.#assembly,
        layout: layoutOf(withExtra(this.state, { extra, alone })),
      });
      const reply = await send(
        request,
        routeOf(this.#turn, this.#assembly),
        (event) => event.type === "retry" && emit(event),
        signal,
      );
      this.usage = addUsage(this.usage, reply.record.usage);
      await session.commit({ ...this.#unstored, request: { ...reply.record, extra, alone } });
      this.#unstored = {};
      if (reply.ended === "filter") throw noSummary("The provider's filter stopped the summary");

      const said = messageItem({ role: "assistant", content: reply.content });
      const calls = unansweredCalls([said]);
      const text = splitThinking(textOf(reply)).text.trim();
      const isSummary =
        !calls.length && !parseReply(text, { heartbeat: true }).silent && !REFUSAL.test(text) && !FILLER.test(text);
      if (isSummary && !reply.ended) return text;
      if (asks === MAX_ASKS)
        throw noSummary(reply.ended ? "The summary did not fit params.maxTokens" : "The model gave no summary");
      // Taking the tools away would change the prefix, so the calls are turned down instead.
      const answer: SessionItem[] = calls.length
        ? [said, resultItem(calls, NO_TOOLS, true)]
        : [assistantItem(clip(text, 200) || "(no reply)"), userItem(reply.ended ? TOO_LONG : NO_SUMMARY)];
      extra = [...extra, ...answer];
    }
  }

  /** Reads the history as plain text in parts that fit, each with the summary of the parts before it. */
  async #inParts(ask: string): Promise<string> {
    const { window = Number.POSITIVE_INFINITY, prompt } = this.#assembly;
    let [rest, summary] = [transcriptOf(this.state), ""];
    // A third of the window is sure to be free of the prompt, and a character is seldom more than a token.
    let size = Math.min(rest.length, Math.max(window / 3, 2 * window - prompt.text.length));
    while (rest) {
      const end = characterEdge(rest, Math.ceil(Math.max(size, MIN_PART_CHARS)), "ahead");
      const before = summary && `The conversation began as this summary says:\n${summary}\n\nIt went on:\n`;
      try {
        summary = await this.#ask([userItem(`${before}${rest.slice(0, end)}\n\n${ask}`)], true);
        rest = rest.slice(end);
      } catch (error) {
        if (codeOf(error) !== "context-overflow" || size <= MIN_PART_CHARS) throw error;
        size /= 2;
      }
    }
    return summary;
  }

  async summarise(ask: string): Promise<string> {
    const { window } = this.#assembly;
    const asking = [...closingItems(this.state.items), userItem(ask)];
    // Some servers drop the start of a request that is too long, and say nothing.
    if (window && (await exceeds(this.state, asking, window))) return this.#inParts(ask);
    return this.#ask(asking).catch((error) => {
      // The parts are plain text, so they also get past a refusal of old reasoning or of a system message.
      if (!["context-overflow", "stale-reasoning", "request-refused"].includes(codeOf(error) ?? "")) throw error;
      return this.#inParts(ask);
    });
  }
}

/**
 * Replaces the history with a summary, which the next user message carries. The request for the summary is the
 * session's last request with one message more, so it is read from the cache.
 */
export async function compact(turn: Turn, assembly: Assembly, focus = ""): Promise<Usage> {
  const { session } = turn;
  if (!session.state.items.some(isUserMessage))
    throw new ProemError("nothing-to-compact", "This session has no history to compact yet.");
  const summariser = new Summariser(turn, assembly);
  const summary = escapeReservedTags(await summariser.summarise(lines(ASK, focus)));
  const opening = lines(`The conversation so far was replaced by this summary:\n${summary}`, reminders(turn, assembly));
  const repeats = (passage: string): boolean =>
    [passage, ...credentialsIn(passage)].some((text) => summary.includes(text));
  const quotes = Object.entries(session.state.quotes).map(([path, passages]) => [path, passages.filter(repeats)]);
  await session.commit({
    clear: true,
    quotes: Object.fromEntries(quotes),
    due: "compaction",
    set: { inbox: { opening }, latest: { date: null } },
  });
  turn.notice({ level: "info", code: "compacted", message: "The history was compacted into a summary." });
  return summariser.usage;
}
