import type { Layout } from "../../ledger/layout.js";
import { tagged } from "../../ledger/notes.js";
import { REASONS } from "../../ledger/reasons.js";
import { redact } from "../../ledger/redact.js";
import type { Layer, Thread } from "../../session/format.js";
import type { SessionState } from "../../session/state.js";
import { stateAfter } from "../../session/state.js";
import { harnessModel } from "../../session/transcript.js";
import { characterEdge } from "../../text/clip.js";
import { paragraphs } from "../../text/join.js";
import type { Notice } from "../../text/notice.js";
import { escapeReservedTags } from "../../text/quote.js";
import type { PlanOptions } from "../../turn/plan.js";
import { planTurn } from "../../turn/plan.js";
import type { Plan, TurnInput } from "../../turn/turn.js";
import type { ModelMessage } from "../../wire/ai-sdk.js";
import { textOf } from "../../wire/messages.js";
import type { Harness } from "./harness.js";
import type { HarnessPrompt } from "./prompt.js";

const MAX_CARRIED_CHARS = 100_000;

export interface ThreadPlan extends Plan, HarnessPrompt {
  /** Absent where the turn needs a new thread. */
  thread?: Thread;
  /** The session once the turn has begun. */
  after: SessionState;
  /** What changed in the prompt; the date and sender; the conversation that a new thread takes over; the message. */
  update: string;
  context: string;
  carried: string;
  words: string;
}

export interface HarnessRequest extends ThreadPlan {
  /** The texts that are new to the thread. */
  layers: Layer[];
}

/** The conversation, for a thread that was not there for it. As JSON, nobody's words can pass for another's. */
function carry({ slots, deleted }: Layout<ModelMessage>, title: string, why: string, notices: Notice[]): string {
  const said = slots.slice(0, -1).flatMap(({ message, before }) => {
    const context =
      before
        .join("\n")
        .replace(/^<\/?turn_context>\n?/gm, "")
        .trim() || undefined;
    const text = message && redact(textOf(message), deleted);
    return text ? JSON.stringify({ role: message.role, text, context }) : [];
  });
  if (!said.length) return "";
  const whole = escapeReservedTags(said.join("\n"));
  const start = characterEdge(whole, whole.length - MAX_CARRIED_CHARS, "ahead");
  notices.push({
    level: "warning",
    code: "new-thread",
    message: `${title} starts a new thread, because ${why}. It gets the earlier messages as text, without tool results${start ? ` and without the first ${start} characters` : ""}.`,
  });
  return tagged("turn_context", `The conversation so far${start ? ", without its start" : ""}:\n${whole.slice(start)}`);
}

interface ThreadOptions {
  /** What a thread cannot change once it has begun. */
  traits?: string;
  /** The harness no longer has the stored thread. */
  lost?: boolean;
}

/**
 * Asks the ledger how this turn follows from the last. A rebase means a new thread, since old updates cannot be
 * taken out of a harness's history, where they would overrule the new head.
 */
export function planThread(
  turn: TurnInput,
  harness: Harness,
  prompt: HarnessPrompt,
  options: ThreadOptions,
): ThreadPlan {
  const { state } = turn.session;
  const { assembly } = prompt;
  const resumable = state.thread?.name === harness.name && !options.lost;
  const head = {
    blocks: assembly.prompt.blocks,
    tools: assembly.toolset.specs,
    model: harnessModel(harness.title + (options.traits ?? "")),
  };
  // The harness marks its own cache, so its lifetime is unknown.
  const planWith = (more: PlanOptions): Plan =>
    planTurn(turn, assembly, { head, cache: undefined, toolFreedom: "none", noteRole: "user", ...more });

  const tools = (!harness.fixedTools && state.head?.tools) || head.tools;
  const next = resumable
    ? planWith({ head: { ...head, tools } })
    : planWith({ force: state.due ?? (options.lost ? "history" : "model") });
  const reason = next.step.rebase?.reason;
  // A new thread has not heard the date.
  const plan = reason && state.head ? planWith({ force: reason, redate: true }) : next;
  const cause = reason === "model" ? "the harness or its set-up changed" : REASONS[reason ?? "start"];
  const why = options.lost ? "it no longer has the old one" : cause;
  const noteOf = (kind: "update" | "context"): string =>
    paragraphs(...(plan.step.items ?? []).map((item) => item.kind === kind && item.text));
  return {
    ...plan,
    ...prompt,
    thread: reason ? undefined : state.thread,
    after: stateAfter(state, plan.step),
    update: noteOf("update"),
    context: noteOf("context"),
    carried: reason ? carry(plan.layout, harness.title, why, assembly.report.notices) : "",
    words: escapeReservedTags(turn.message),
  };
}
