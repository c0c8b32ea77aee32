import { ModelError } from "../models/faults.js";
import { connectionFor, type Model } from "../models/resolve.js";
import { type ModelReply, send } from "../models/send.js";
import { lines } from "../prompt/section.js";
import type { Head, Item, Step, Usage } from "../session/record.js";
import { stamped } from "../session/sessions.js";
import { addUsage, apply, NO_USAGE } from "../session/state.js";
import { closingItems, resultPart, textOf, unansweredCalls, userItem } from "../session/transcript.js";
import { cutMarkdown } from "../text/cut.js";
import { ProemError } from "../text/notice.js";
import { outline } from "../text/outline.js";
import { seal } from "../text/quote.js";
import type { Assembly } from "./facade.js";
import { planTurn } from "./plan.js";
import { exceeds, itemText } from "./request-size.js";
import type { Turn } from "./turn.js";

const ASK =
  "Summarise this conversation so that you can go on from the summary alone. Keep the user's goals, decisions, facts, paths and unfinished work. Call no tool, and answer with the summary only.";

const NO_TOOLS = "No tool can run now. Answer with the summary only.";
/** How often a model that answers with a tool call is asked. */
const MAX_ASKS = 3;
const MIN_COPY_CHARS = 500;

const isUserMessage = (item: Item): boolean => item.kind === "message" && item.message.role === "user";

/** The sections of AGENTS.md that config asks to have repeated. The whole file is in the new head in any case. */
function reminders({ core, setup, notice }: Turn, { files, inputs, notices }: Assembly): string {
  const titles = (setup.settings.compaction?.postCompactionSections ?? []).map((title) => title.toLowerCase());
  const isAgents = ({ name }: { name: string }): boolean => name === "AGENTS.md";
  const { path, injectedChars } = files.find(isAgents) ?? {};
  if (!titles.length || !injectedChars) return "";
  // The file on disk also has the sections that the budget cut, but a hook's version must stand.
  const hooked = notices.some(({ code }) => code === "file-replaced");
  const text = (hooked ? inputs.files : core.workspace(setup).files)?.find(isAgents)?.text ?? "";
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
  return cut.text && `Remember these rules from AGENTS.md:\n${seal(cut.text)}`;
}

/** The history as one message of at most `limit` characters. Short texts stay whole, and long ones share the rest. */
function shortened(items: readonly Item[], limit: number): string {
  const texts = items.flatMap((item) => {
    if (item.kind !== "message") return item.kind === "context" ? item.text : [];
    return `${item.message.role}: ${itemText(item)}`;
  });
  const size = (each: number): number => texts.reduce((sum, text) => sum + Math.min(text.length, each) + 2, 0);
  let each = limit;
  while (each > MIN_COPY_CHARS && size(each) > limit) each = Math.floor(each * 0.9);
  return cutMarkdown(texts.map((text) => cutMarkdown(text, each).text).join("\n\n"), limit).text;
}

/** A rebase that cannot wait until after the summary: the old prefix is another model's, or holds a withdrawn file. */
function dueRebase(turn: Turn, assembly: Assembly): Step {
  const { rebase, changes } = planTurn(turn.session.state, assembly, turn, { items: [] }).step;
  return rebase && rebase.reason !== "tools" && rebase.reason !== "outweighed" ? { rebase, changes } : {};
}

/**
 * Replaces the history with a summary, which the next user message carries. The request for the summary is the
 * session's last request with one message more, so it is read from the cache.
 */
export async function compact(turn: Turn, assembly: Assembly, model: Model, focus = ""): Promise<Usage> {
  const { session, signal } = turn;
  if (!session.state.items.some(isUserMessage))
    throw new ProemError("nothing-to-compact", "This session has no history to compact yet.");
  const connection = connectionFor(assembly.setup, model.settings);
  let first = dueRebase(turn, assembly);
  const state = apply(session.state, stamped(first));
  const { items } = state;
  const request = { model: model.settings, thinking: assembly.inputs.thinking ?? "off", head: state.head as Head };

  let extra = [...closingItems(items), userItem(lines(ASK, focus))];
  let limit: number | undefined;
  const shorten = (): void => {
    const { window = Number.POSITIVE_INFINITY } = assembly;
    // A third of the window is sure to be free of the prompt, and a character is seldom more than a token.
    const room = Math.max(window / 3, 2 * window - assembly.text.length);
    limit = Math.floor(Math.max(MIN_COPY_CHARS, limit ? limit / 2 : Math.min(JSON.stringify(items).length / 2, room)));
    extra = [userItem(`${shortened(items, limit)}\n\n${lines(ASK, focus)}`)];
  };
  // Some servers drop the start of a request that is too long, and say nothing.
  if (assembly.window && (await exceeds(state, extra, assembly.window))) shorten();

  let usage = NO_USAGE;
  for (let asks = 0; asks < MAX_ASKS; ) {
    let reply: ModelReply;
    try {
      const history = limit ? extra : [...items, ...extra];
      reply = await send(
        { ...request, items: history },
        connection,
        (event) => event.type === "retry" && turn.emit(event),
        signal,
      );
    } catch (error) {
      // The copy is plain text, so it also gets past a refusal of old reasoning or of a system message.
      const curable = limit ? ["context-overflow"] : ["context-overflow", "stale-reasoning", "request-refused"];
      if (!(error instanceof ModelError && curable.includes(error.code)) || limit === MIN_COPY_CHARS) throw error;
      shorten();
      continue;
    }
    asks++;
    usage = addUsage(usage, reply.record.usage);
    const step: Step = { ...first, request: { ...reply.record, extra, alone: limit ? true : undefined } };
    const message = { role: "assistant", content: reply.content } as const;
    const calls = unansweredCalls([{ kind: "message", message }]);
    const summary = calls.length ? "" : textOf(message).trim();
    if (summary) {
      const opening = lines(
        `The conversation so far was replaced by this summary:\n${seal(summary)}`,
        reminders(turn, assembly),
      );
      await session.commit({ ...step, clear: true, values: { opening, rebase: "compaction", date: null } });
      const flaws = [
        limit && "is of a shortened copy, as the model would not take the whole",
        reply.cutShort && "reached the limit on a reply's length",
      ].filter(Boolean);
      turn.notice({
        level: flaws.length ? "warning" : "info",
        code: "compacted",
        message: `The history was compacted into a summary${flaws.length ? `, which ${flaws.join(", and ")}` : ""}.`,
      });
      return usage;
    }
    await session.commit(step);
    first = {};
    if (!calls.length) break;
    // Taking the tools away would change the prefix, so the calls are turned down instead.
    const results = calls.map((call) => resultPart(call, NO_TOOLS, true));
    extra = [...extra, { kind: "message", message }, { kind: "message", message: { role: "tool", content: results } }];
  }
  throw new ProemError(
    "no-summary",
    "The model gave no summary, so the history was kept as it is. Try /compact again, or /new.",
  );
}
