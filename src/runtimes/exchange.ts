import { ModelError } from "../models/faults.js";
import { connectionFor, type Model, modelRefs } from "../models/resolve.js";
import { type ModelEvent, type ModelReply, send } from "../models/send.js";
import type { Decision } from "../session/ledger.js";
import type { Head, Item, RebaseReason, Step } from "../session/record.js";
import { redactor } from "../session/redact.js";
import { stamped } from "../session/sessions.js";
import { addUsage, apply, NO_USAGE, type SessionState } from "../session/state.js";
import { assistantItem, textOf, userItem } from "../session/transcript.js";
import { ProemError } from "../text/notice.js";
import type { WorkspaceScan } from "../workspace/scan.js";
import { assertToolsExist } from "./choose-tools.js";
import type { Assembly } from "./facade.js";
import { assembleInSession, type Plan, planTurn } from "./plan.js";
import { exceeds, itemText } from "./request-size.js";
import type { Turn } from "./turn.js";
import { conversationRoom } from "./window.js";

const GO_ON = "Go on from where the summary leaves off. Do not repeat steps that are done.";
/** This many compactions with only one reply between them show that the turn cannot get anywhere. */
const MAX_COMPACTIONS_IN_A_ROW = 3;

export function requireModel({ model }: Assembly): Model {
  if (model) return model;
  throw new ProemError(
    "no-model",
    "No model is set. Pass --model, such as anthropic/claude-sonnet-5 with ANTHROPIC_API_KEY set, set agents.defaults.model in the config, or pass --harness.",
  );
}

const sizeOf = (items: readonly Item[]): number => items.reduce((sum, item) => sum + itemText(item).length, 0);

const turnStart = ({ items }: SessionState): number =>
  items.findLastIndex((item) => item.kind === "message" && item.message.role === "user");

/** Whether the turn that is under way has called a tool that can change a file. */
const changesFiles = (state: SessionState): boolean =>
  state.items
    .slice(turnStart(state))
    .some(
      (item) =>
        item.kind === "message" &&
        item.message.role === "tool" &&
        item.message.content.some((part) => "toolName" in part && ["write", "edit", "exec"].includes(part.toolName)),
    );

/** The part of a step that can come between a tool's result and the next reply. The turn's own messages stay as they are. */
function midTurnRebase(state: SessionState, { rebase, changes, quotes }: Step): Step {
  if (!rebase) return {};
  const spare = turnStart(state);
  const own = state.items.slice(spare);
  const holdsDeleted = JSON.stringify(redactor(rebase.deleted ?? state.deleted)(own)) !== JSON.stringify(own);
  return { rebase: { ...rebase, spare }, changes, quotes, values: holdsDeleted ? { rebase: "deleted" } : undefined };
}

/** The requests of one turn, and the ways to recover when one is refused. */
export class Exchange {
  assembly!: Assembly;
  /** The ledger's latest decision in this turn. */
  decision!: Decision;
  /** Of every request so far, summaries included. */
  usage = NO_USAGE;
  readonly #turn: Turn;
  readonly #fallbacks: string[];
  /** The remedies that the current request has had. Each gets one try. */
  readonly #tried = new Set<string>();
  /** What leads to the next request. It is stored with the reply, so that a request that fails leaves no trace. */
  #unstored: Step = {};
  /** Whether the turn's message is in the history. */
  #asked = false;
  #replies = 0;
  #scan: WorkspaceScan | undefined;
  #compactions = { inARow: 0, afterReply: 0 };

  constructor(turn: Turn) {
    this.#turn = turn;
    this.#fallbacks = turn.facts.model ? [] : modelRefs(turn.setup.settings.model).slice(1);
  }

  /** Builds the prompt from the files as they are now, and plans the next request. */
  async prepare(model = this.#turn.facts.model): Promise<void> {
    const { core, session, facts, message } = this.#turn;
    this.assembly = await assembleInSession(core, session.state, { ...facts, model }, { message });
    assertToolsExist(this.assembly.tools);
    connectionFor(this.assembly.setup, requireModel(this.assembly).settings);
    for (const notice of this.assembly.notices) this.#turn.notice(notice);
    this.#plan();
  }

  #plan(force?: RebaseReason): void {
    const turn = this.#turn;
    const items = [userItem(this.#replies ? `${turn.message}\n\n${GO_ON}` : turn.message)];
    const inUserTurn = this.#tried.has("role");
    const { decision, step } = planTurn(turn.session.state, this.assembly, turn, { items, force, inUserTurn });
    this.decision = decision;
    // Between a tool's result and the next reply, only the head can change.
    this.#unstored = this.#asked ? midTurnRebase(turn.session.state, step) : step;
    if (this.#replies) this.#unstored.turn = undefined;
    if (inUserTurn) this.#unstored.values = { ...this.#unstored.values, refusesSystemNotes: this.assembly.model?.ref };
  }

  /** Between two requests of a turn, starts a fresh head if text was deleted that must not be sent again. */
  async #dropDeleted(): Promise<void> {
    const turn = this.#turn;
    const { core, session, facts, message } = turn;
    const { setup, model } = this.assembly;
    const plan = (assembly: Assembly): Plan => planTurn(session.state, assembly, turn, { items: [] });
    // Assembling runs the hooks again, so it waits for a sign that a file has changed.
    const hasQuotes = Object.keys(session.state.quotes).length > 0;
    const [before, scan] = [this.#scan ?? this.assembly.scan, core.workspace(setup)];
    this.#scan = scan;
    if (before === scan && !(hasQuotes && plan(this.assembly).decision.kind === "rebase")) return;
    const assembly = await assembleInSession(core, session.state, { ...facts, model: model?.ref }, { message });
    const { decision, step } = plan(assembly);
    if (decision.kind !== "rebase") return;
    // A model that moves text between files would lose it halfway, so its own deletions wait for the next turn.
    const urgent =
      decision.found.credentials.length || (decision.found.passages.length && !changesFiles(session.state));
    if (!urgent) return;
    [this.assembly, this.decision, this.#unstored] = [assembly, decision, midTurnRebase(session.state, step)];
  }

  /** The session as the next request shows it. */
  get #ahead(): SessionState {
    return apply(this.#turn.session.state, stamped(this.#unstored));
  }

  async #compact(): Promise<void> {
    const { inARow, afterReply } = this.#compactions;
    if (inARow >= MAX_COMPACTIONS_IN_A_ROW && this.#replies - afterReply <= 1) {
      throw new ProemError(
        "window-too-small",
        "Each step of this turn fills the context window again. Use a larger window, or lower contextLimits.toolResultMaxChars.",
      );
    }
    this.#compactions = { inARow: this.#replies - afterReply <= 1 ? inARow + 1 : 1, afterReply: this.#replies };
    this.#tried.add("compact");
    const model = requireModel(this.assembly);
    const { compact } = await import("./compaction.js");
    this.usage = addUsage(this.usage, await compact(this.#turn, this.assembly, model));
    this.#asked = false;
    await this.prepare(model.ref);
  }

  /** Whether giving up the history would make room worth having. It would not beside a far longer message. */
  get #canCompact(): boolean {
    const history = sizeOf(this.#turn.session.state.items);
    return !this.#tried.has("compact") && history > sizeOf(this.#unstored.items ?? []) / 10;
  }

  async #makeRoom(window: number): Promise<void> {
    const { state } = this.#turn.session;
    const { items: added = [] } = this.#unstored;
    const { head } = this.#ahead;
    if (!(await exceeds({ ...state, head }, added, window - conversationRoom(window) / 2))) return;
    if (added.length && (await exceeds({ head, items: [] }, [userItem(this.#turn.message)], window))) {
      throw new ProemError(
        "message-too-long",
        `The message and the prompt do not fit a window of ${window} tokens. Shorten it, or put it in a file for the agent to read.`,
      );
    }
    if (this.#canCompact || (state.items.length && (await exceeds({ ...state, head }, added, window))))
      await this.#compact();
  }

  /** Changes the next request so that it may succeed, or rethrows. */
  async #recover(error: unknown): Promise<void> {
    if (!(error instanceof ModelError)) throw error;
    const untried = (remedy: string): boolean => !this.#tried.has(remedy) && Boolean(this.#tried.add(remedy));
    const { items } = this.#ahead;
    if (error.code === "context-overflow") {
      if (this.#canCompact) return this.#compact();
      throw error;
    }
    if (error.code === "stale-reasoning" && items.length > 2 && untried("reasoning")) return this.#plan("reasoning");
    // Servers word this refusal in too many ways to match, so the fallback is simply tried, and kept if it works.
    const inSystemRole = items.some((item) => item.kind === "update" && item.role === "system");
    if (error.code === "request-refused" && inSystemRole && untried("role")) return this.#plan();
    const next = !this.#replies && this.#fallbacks.shift();
    if (!next) throw error;
    this.#turn.notice({ level: "warning", code: "model-fallback", message: `${error.message} Trying ${next}.` });
    this.#tried.clear();
    await this.prepare(next);
  }

  async #send(): Promise<ModelReply> {
    const { session, signal, emit } = this.#turn;
    const { setup, inputs } = this.assembly;
    const { head, items } = this.#ahead;
    const { settings } = requireModel(this.assembly);
    const request = { model: settings, thinking: inputs.thinking ?? "off", head: head as Head, items };
    let streamed = "";
    const listen = (event: ModelEvent): void => {
      if (event.type !== "reasoning") streamed = event.type === "text" ? streamed + event.text : "";
      else if ((inputs.reasoning ?? "off") === "off") return;
      emit(event);
    };
    const reply = await send(request, connectionFor(setup, settings), listen, signal).catch(async (error) => {
      // The user saw this much, so the model should know that it said it.
      const stopped = assistantItem(`${streamed}\n[The user stopped this reply.]`);
      if (signal.aborted && streamed.trim()) await session.commit({ ...this.#unstored, reply: [stopped] });
      throw error;
    });
    const message = { role: "assistant", content: reply.content } as const;
    // No API takes an empty message back.
    const said = reply.content.some((part) => part.type === "tool-call") || textOf(message).trim();
    const item: Item = said ? { kind: "message", message } : assistantItem("(no reply)");
    await session.commit({ ...this.#unstored, request: reply.record, reply: [item] });
    return reply;
  }

  /** The model's next reply, stored together with all that led to it. */
  async next(): Promise<ModelReply> {
    if (this.#asked) await this.#dropDeleted();
    if (this.assembly.window) await this.#makeRoom(this.assembly.window);
    let reply: ModelReply | undefined;
    while (!reply) reply = await this.#send().catch((error) => this.#recover(error).then(() => undefined));
    if (this.#tried.has("role")) {
      const message = `${this.assembly.model?.ref} refused a system message in mid-conversation, so updates go in the user's turn.`;
      this.#turn.notice({ level: "info", code: "system-role", message });
    }
    this.usage = addUsage(this.usage, reply.record.usage);
    this.#unstored = {};
    this.#asked = true;
    this.#replies++;
    this.#tried.clear();
    return reply;
  }
}
