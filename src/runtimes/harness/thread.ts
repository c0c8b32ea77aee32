import type { Model } from "../../models/resolve.js";
import { REASONS } from "../../session/ledger.js";
import type { Item, RebaseReason } from "../../session/record.js";
import { redactor } from "../../session/redact.js";
import { stamped } from "../../session/sessions.js";
import { apply, type SessionState } from "../../session/state.js";
import { textOf, userItem } from "../../session/transcript.js";
import { tagged } from "../../session/update.js";
import { characterEdge } from "../../text/clip.js";
import type { Notice } from "../../text/notice.js";
import { seal } from "../../text/quote.js";
import { type Plan, planTurn } from "../plan.js";
import type { Backend, Layer, Scene } from "./backend.js";
import type { Outfit } from "./outfit.js";

const MAX_CARRIED_CHARS = 100_000;

/** What a session stores, in `values.harness`, to resume a harness's thread. */
export type Thread = {
  name: string;
  id: string;
  /** Notes of a turn that failed, which the harness may not have kept. */
  unconfirmed?: string;
  /** What the harness was handed. Only the entry that opens a turn has it. */
  layers?: Layer[];
};

export interface ThreadPlan extends Plan, Outfit {
  /** Absent where the turn needs a new thread. */
  thread?: Thread;
  after: SessionState;
  /** What changed in the prompt, the date and sender, and the conversation that a new thread takes over. */
  update: string;
  context: string;
  carried: string;
  words: string;
}

export const paragraphs = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join("\n\n");

/** The conversation, for a thread that was not there for it. As JSON, nobody's words can pass for another's. */
function carry(items: readonly Item[], title: string, why: string, notices: Notice[]): string {
  const messages: { role: string; context?: string; text: string }[] = [];
  for (const item of items) {
    const last = messages.at(-1);
    if (item.kind === "message") messages.push({ role: item.message.role, text: textOf(item.message) });
    else if (item.kind === "context" && last) last.context = item.text.replace(/^<\/?turn_context>\n?/gm, "").trim();
  }
  const said = messages.filter(({ text }) => text).map((message) => JSON.stringify(message));
  if (!said.length) return "";
  const whole = seal(said.join("\n"));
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
export function planThread(scene: Scene, backend: Backend, outfit: Outfit, options: ThreadOptions): ThreadPlan {
  const { state, message } = scene;
  const stored = state.values.harness as Thread | undefined;
  const resumable = stored?.name === backend.name && !options.lost;
  const { assembly } = outfit;
  // A harness can switch models within a thread, so the ledger is shown the model that the thread began with.
  const modelIn = (began: string | undefined): Model => ({
    ref: began ?? (outfit.model && assembly.model?.ref) ?? "",
    settings: { provider: backend.name, id: "", api: backend.title + (options.traits ?? ""), cacheRetention: "none" },
    systemNotes: false,
  });
  const planFrom = (from: SessionState, force?: RebaseReason, toolSpecs = assembly.toolSpecs): Plan => {
    const model = modelIn(force ? undefined : from.head?.model.split(" on ")[0]);
    const items = [userItem(message)];
    return planTurn(from, { ...assembly, model, toolSpecs }, scene, { items, inUserTurn: true, force });
  };

  const next = resumable
    ? planFrom(state, undefined, backend.fixedTools ? undefined : state.head?.tools)
    : planFrom(state, state.values.rebase ?? (options.lost ? "history" : "model"));
  const reason = next.decision.kind === "rebase" ? next.decision.reason : undefined;
  // A new thread has not heard the date.
  const unheard = { ...state, values: { ...state.values, date: undefined } };
  const plan = reason && state.head ? planFrom(unheard, reason) : next;

  const notices = [...assembly.notices];
  const why = options.lost
    ? "it no longer has the old one"
    : reason === "model"
      ? "the harness or its set-up changed"
      : REASONS[reason ?? "start"];
  const carried = reason
    ? carry(redactor(plan.step.rebase?.deleted ?? state.deleted)(state.items), backend.title, why, notices)
    : "";
  const noteOf = (kind: "update" | "context"): string =>
    paragraphs(...(plan.step.items ?? []).map((item) => item.kind === kind && item.text));
  return {
    ...plan,
    ...outfit,
    assembly: { ...assembly, notices },
    thread: reason ? undefined : stored,
    after: apply(state, stamped(plan.step)),
    update: noteOf("update"),
    context: noteOf("context"),
    carried,
    words: seal(message),
  };
}
