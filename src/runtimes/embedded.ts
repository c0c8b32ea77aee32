import { toolSettings } from "../config/agents.js";
import { ModelError } from "../models/faults.js";
import { connectionFor, type Model, modelRefs } from "../models/resolve.js";
import { type ModelEvent, type ModelReply, send } from "../models/send.js";
import type { Head, Item, RebaseReason } from "../session/record.js";
import { stamped } from "../session/sessions.js";
import { addUsage, apply, NO_USAGE } from "../session/state.js";
import { assistantItem, closingItems, resultPart, textOf, unansweredCalls, userItem } from "../session/transcript.js";
import { ProemError } from "../text/notice.js";
import { isAbsent } from "./choose-tools.js";
import { compact, nearWindow } from "./compaction.js";
import type { Assembly } from "./facade.js";
import { assembleInSession, type Plan, planTurn } from "./plan.js";
import { runToolCall } from "./tool-runner.js";
import type { Harness, Turn } from "./turn.js";

const GO_ON = "Go on from where the summary leaves off. Do not repeat steps that are done.";

export function requireModel({ model }: Assembly): Model {
  if (model) return model;
  throw new ProemError(
    "no-model",
    "No model is set. Pass --model, such as anthropic/claude-sonnet-5 with ANTHROPIC_API_KEY set, or set agents.defaults.model in the config.",
  );
}

/** The requests of one turn, and the ways to recover when one is refused. */
class Exchange {
  assembly!: Assembly;
  /** The ledger's latest decision in this turn. */
  plan!: Plan;
  readonly #turn: Turn;
  readonly #fallbacks: string[];
  readonly #tried = new Set<string>();
  /** Whether `plan` is stored. It goes in with the first reply, so that a turn that fails leaves no trace. */
  #stored = false;
  #begun = false;

  constructor(turn: Turn) {
    this.#turn = turn;
    this.#fallbacks = turn.facts.model ? [] : modelRefs(turn.setup.settings.model).slice(1);
  }

  async assemble(model?: string): Promise<void> {
    const { core, session, facts, message } = this.#turn;
    this.assembly = await assembleInSession(
      core,
      session.state,
      { ...facts, model: model ?? facts.model },
      { message },
    );
    const absent = this.assembly.tools.find(isAbsent);
    if (absent) throw new ProemError("unknown-tool", `There is no tool "${absent.name}" to run. Check --tools.`);
    connectionFor(this.assembly.setup, requireModel(this.assembly).settings);
    for (const notice of this.assembly.notices) this.#turn.notice(notice);
  }

  replan(force?: RebaseReason): void {
    const turn = this.#turn;
    const items = [userItem(this.#begun ? `${turn.message}\n\n${GO_ON}` : turn.message)];
    this.plan = planTurn(turn.session.state, this.assembly, turn, { items, force });
    if (this.#begun) this.plan.step.turn = undefined;
    this.#stored = false;
  }

  async #compact(): Promise<void> {
    await compact(this.#turn, this.assembly, requireModel(this.assembly));
    await this.assemble(this.assembly.model?.ref);
    this.replan();
  }

  /** Changes the next request so that it may succeed, or rethrows. Each remedy gets one try. */
  async #recover(error: unknown): Promise<void> {
    if (!(error instanceof ModelError)) throw error;
    const { session, notice } = this.#turn;
    const { ref } = requireModel(this.assembly);
    const first = !this.#tried.has(error.code + ref);
    this.#tried.add(error.code + ref);
    const inSystemRole = [...session.state.items, ...(this.plan.step.items ?? [])].some(
      (item) => item.kind === "update" && item.role === "system",
    );
    if (first && error.code === "context-overflow" && session.state.items.length) return this.#compact();
    if (first && error.code === "stale-reasoning" && !this.#stored) return this.replan("history");
    if (first && error.code === "system-role" && inSystemRole && !this.#stored) {
      await session.commit({ values: { refusesSystemNotes: ref } });
      notice({
        level: "info",
        code: "system-role",
        message: `${ref} refused a system message in mid-conversation, so updates go in the user's turn.`,
      });
      return this.replan();
    }
    const next = !this.#begun && error.code !== "context-overflow" && this.#fallbacks.shift();
    if (!next) throw error;
    notice({ level: "warning", code: "model-fallback", message: `${error.message} Trying ${next}.` });
    await this.assemble(next);
    this.replan();
  }

  async #send(): Promise<ModelReply> {
    const { session, signal, emit } = this.#turn;
    const opening = this.#stored ? {} : this.plan.step;
    const { head, items } = apply(session.state, stamped(opening));
    const { settings } = requireModel(this.assembly);
    const request = { model: settings, thinking: this.assembly.inputs.thinking ?? "off", head: head as Head, items };
    let streamed = "";
    const listen = (event: ModelEvent): void => {
      if (event.type !== "reasoning") streamed = event.type === "text" ? streamed + event.text : "";
      else if ((this.assembly.inputs.reasoning ?? "off") === "off") return;
      emit(event);
    };
    try {
      const reply = await send(request, connectionFor(this.assembly.setup, settings), listen, signal);
      // No API takes an empty message back.
      const said =
        reply.content.some((part) => part.type === "tool-call") ||
        textOf({ role: "assistant", content: reply.content }).trim();
      const item: Item = said
        ? { kind: "message", message: { role: "assistant", content: reply.content } }
        : assistantItem("(no reply)");
      await session.commit({ ...opening, request: reply.record, reply: [item] });
      this.#stored = this.#begun = true;
      return reply;
    } catch (error) {
      // The user saw this much, so the model should know that it said it.
      if (signal.aborted && streamed.trim())
        await session.commit({ ...opening, reply: [assistantItem(`${streamed}\n[The user stopped this reply.]`)] });
      throw error;
    }
  }

  /** The model's next reply, stored together with all that led to it. */
  async next(): Promise<ModelReply> {
    const { session } = this.#turn;
    if (nearWindow(session.state, this.#stored ? [] : (this.plan.step.items ?? []), this.assembly.window))
      await this.#compact();
    for (;;) {
      try {
        return await this.#send();
      } catch (error) {
        await this.#recover(error);
      }
    }
  }
}

/** Proem's own loop: ask the model, run its tools, and ask again until it has no more calls. */
export const embedded: Harness = async (turn) => {
  const { session, signal, setup } = turn;
  const exchange = new Exchange(turn);
  await exchange.assemble();
  exchange.replan();
  const { maxSteps = 100 } = toolSettings(setup.config, setup.settings);
  let usage = NO_USAGE;

  for (let step = 1; ; step++) {
    const reply = await exchange.next();
    usage = addUsage(usage, reply.record.usage);
    if (reply.cutShort)
      turn.notice({
        level: "warning",
        code: "reply-cut",
        message: "The reply reached its length limit.",
        fix: "Raise params.maxTokens.",
      });

    const calls = unansweredCalls(session.state.items);
    for (const call of calls) {
      if (signal.aborted) break;
      const { text, failed } = await runToolCall(turn, exchange.assembly, {
        id: call.toolCallId,
        name: call.toolName,
        input: call.input,
      });
      // Each result is stored at once, since the call may have changed the world.
      await session.commit({
        items: [{ kind: "message", message: { role: "tool", content: [resultPart(call, text, failed)] } }],
      });
    }
    if (signal.aborted && calls.length) {
      await session.commit({ items: closingItems(session.state.items) });
      signal.throwIfAborted();
    }
    if (calls.length && step < maxSteps) continue;
    if (calls.length) {
      const message = `The turn was stopped after ${maxSteps} requests to the model.`;
      turn.notice({ level: "warning", code: "step-limit", message, fix: "Ask it to go on, or raise tools.maxSteps." });
    }
    return {
      text: textOf({ role: "assistant", content: reply.content }),
      usage,
      decision: exchange.plan.decision,
      assembly: exchange.assembly,
    };
  }
};
