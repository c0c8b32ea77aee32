import type { Assembly } from "../../assemble/assemble.js";
import { conversationRoom } from "../../assemble/window.js";
import type { Decision } from "../../ledger/advance.js";
import type { RebaseReason } from "../../ledger/types.js";
import { assertTakesFiles, filesOf, takesFile } from "../../models/attachments.js";
import { ModelError } from "../../models/errors.js";
import type { Model } from "../../models/resolve.js";
import type { ModelReply } from "../../models/send.js";
import { send } from "../../models/send.js";
import type { ModelEvent } from "../../models/stream.js";
import { filesIn } from "../../session/attachments.js";
import type { SessionItem } from "../../session/format.js";
import { exceeds, itemText } from "../../session/request-size.js";
import { addUsage, NO_USAGE } from "../../session/state.js";
import { assistantItem, lastTurnOf, messageItem, userItem } from "../../session/transcript.js";
import { messageOf, ProemError } from "../../text/notice.js";
import { merge } from "../../text/values.js";
import { assertToolsExist } from "../../tools/choose.js";
import { modelRequest, requireModel, routeOf } from "../../turn/model-request.js";
import { assembleTurn, planTurn } from "../../turn/plan.js";
import type { Plan, Turn } from "../../turn/turn.js";
import type { ModelMessage } from "../../wire/ai-sdk.js";
import { textOf } from "../../wire/messages.js";
import type { WorkspaceScan } from "../../workspace/scan.js";
import { compactWith, Fallbacks } from "./fallbacks.js";

const GO_ON = "Go on from where the summary leaves off. Do not repeat steps that are done.";
/** This many compactions with only one reply between them show that the turn cannot get anywhere. */
const MAX_COMPACTIONS_IN_A_ROW = 3;
const FILE_WRITERS = ["write", "edit", "exec"];

const sizeOf = (items: readonly SessionItem[]): number => items.reduce((sum, item) => sum + itemText(item).length, 0);

const changesFiles = ({ role, content }: ModelMessage): boolean =>
  role === "tool" && content.some((part) => "toolName" in part && FILE_WRITERS.includes(part.toolName));

/** The requests of one turn, and the ways to recover when one is refused. */
export class ModelLoop {
  /** The prompt in force, and the ledger's decision at the turn's start or at its latest rebase. */
  assembly!: Assembly;
  decision!: Decision;
  /** Of every request so far, summaries included. */
  usage = NO_USAGE;
  readonly #turn: Turn;
  readonly #fallbacks: Fallbacks;
  /** The remedies that the current request has had. Each gets one try. */
  readonly #tried = new Set<"compact" | "reasoning" | "role">();
  /** Its step is stored with the reply, so that a request that fails leaves no trace. */
  #plan!: Plan;
  #scan: WorkspaceScan | undefined;
  /** The folders whose rules the prompt in force has. */
  #folders: readonly string[] | undefined;
  /** Whether the turn's message is in the history. */
  #asked = false;
  #replies = 0;
  #compactions = { inARow: 0, afterReply: 0 };

  constructor(turn: Turn) {
    this.#turn = turn;
    this.#fallbacks = new Fallbacks(turn);
  }

  #assemble(model: string | undefined): Promise<Assembly> {
    const turn = this.#turn;
    this.#scan = turn.sources.scan();
    return assembleTurn({ ...turn, facts: { ...turn.facts, model } });
  }

  /** Builds the prompt from the files as they are now, and plans the request that holds the user's message. */
  async begin(model = this.#turn.facts.model): Promise<void> {
    this.assembly = await this.#assemble(model);
    this.#folders = this.#turn.session.state.latest.folders;
    assertToolsExist(this.assembly.toolset.tools);
    routeOf(this.#turn, this.assembly);
    for (const notice of this.assembly.report.notices) this.#turn.notice(notice);
    this.#checkAttachments(requireModel(this.assembly));
    this.#replan();
  }

  #checkAttachments({ settings, ref }: Model): void {
    const { parts, session, notice } = this.#turn;
    assertTakesFiles(settings, filesIn(parts));
    const earlier = session.state.items.flatMap((item) => (item.kind === "message" ? filesOf(item.message) : []));
    if (earlier.every((file) => takesFile(settings, file))) return;
    const message = `${ref} cannot take some of the conversation's earlier attachments, so it is told that they are left out.`;
    notice({ level: "warning", code: "attachment-left-out", message, fix: "Use a model that takes them." });
  }

  #replan(assembly = this.assembly, force?: RebaseReason): void {
    const turn = this.#turn;
    const own = this.#asked ? lastTurnOf(turn.session.state.items) : undefined;
    const message = this.#replies ? `${turn.message}\n\n${GO_ON}` : turn.message;
    const parts = turn.parts && this.#replies ? [...turn.parts, { type: "text", text: GO_ON } as const] : turn.parts;
    // The model is at work in a new folder, so that one's rules cannot wait for the next turn.
    const hasNewRules = turn.session.state.latest.folders?.length !== this.#folders?.length;
    const urgent = hasNewRules ? "changes" : own?.some(changesFiles) ? "credentials" : "deletions";
    const plan = planTurn({ ...turn, message, parts }, assembly, {
      force,
      ...(this.#tried.has("role") && { noteRole: "user" }),
      // A model that moves text between files would lose it halfway, so its own deletions wait for the next turn.
      ...(own && { turnLength: own.length, urgent }),
    });
    const { step, decision } = plan;
    if (this.#replies) step.turn = undefined;
    if (this.#tried.has("role")) step.set = merge(step.set ?? {}, { choices: { userNotesFor: assembly.model?.ref } });
    if (!own || hasNewRules || decision.kind === "rebase") [this.assembly, this.decision] = [assembly, decision];
    this.#plan = plan;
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
    const { usage, model } = await compactWith(this.#fallbacks, this.#turn, this.assembly);
    this.usage = addUsage(this.usage, usage);
    this.#asked = false;
    await this.begin(model);
  }

  /** Whether giving up the history would make room worth having. It would not beside a far longer message. */
  get #canCompact(): boolean {
    const history = sizeOf(this.#turn.session.state.items);
    return !this.#tried.has("compact") && history > sizeOf(this.#plan.step.items ?? []) / 10;
  }

  async #makeRoom(window: number): Promise<void> {
    const { state } = this.#turn.session;
    const { items: added = [], rebase } = this.#plan.step;
    const head = rebase?.head ?? state.head;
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
    const untried = (remedy: "reasoning" | "role"): boolean => this.#tried.size < this.#tried.add(remedy).size;
    const { slots } = this.#plan.layout;
    if (error.code === "context-overflow" && this.#canCompact) return this.#compact();
    if (error.code === "stale-reasoning" && slots.length > 1 && untried("reasoning"))
      return this.#replan(this.assembly, "reasoning");
    // Servers word this refusal in too many ways to match, so the fallback is simply tried, and kept if it works.
    const inSystemRole = slots.some(({ after }) => after.some(({ role }) => role === "system"));
    if (error.code === "request-refused" && inSystemRole && untried("role")) return this.#replan();
    const next = this.#fallbacks.after(error);
    this.#tried.clear();
    await this.begin(next);
  }

  /** Sends the planned request, and stores its reply. It gives nothing where the request is to be tried in another way. */
  async #send(): Promise<ModelReply | undefined> {
    const { session, signal, emit } = this.#turn;
    const { step, layout } = this.#plan;
    const request = modelRequest({ assembly: this.assembly, layout });
    let streamed = "";
    const listen = (event: ModelEvent): void => {
      if (event.type !== "reasoning") streamed = event.type === "text" ? streamed + event.text : "";
      emit(event);
    };
    const reply = await send(request, routeOf(this.#turn, this.assembly), listen, signal).catch(async (error) => {
      // The user saw this much, so the model should know that it said it.
      if (signal.aborted && streamed.trim())
        await session.commit({ ...step, reply: [assistantItem(`${streamed}\n[The user stopped this reply.]`)] });
      await this.#recover(error);
      if (streamed) emit({ type: "retry", reason: messageOf(error), waitMs: 0 });
    });
    if (!reply) return undefined;
    const { content, record, notices } = reply;
    notices.forEach(this.#turn.notice);
    // No API takes an empty message back.
    const said = content.some((part) => part.type === "tool-call") || textOf({ content }).trim();
    const item = said ? messageItem({ role: "assistant", content }) : assistantItem("(no reply)");
    await session.commit({ ...step, request: record, reply: [item] });
    return reply;
  }

  /** The model's next reply, stored together with all that led to it. */
  async next(): Promise<ModelReply> {
    if (this.#asked) {
      // Assembling runs the hooks again, so it waits for a file to change.
      const { sources, session, notice } = this.#turn;
      const changed = sources.scan() !== this.#scan || session.state.latest.folders?.length !== this.#folders?.length;
      const told = new Set(this.assembly.report.notices.map(({ message }) => message));
      this.#replan(changed ? await this.#assemble(this.assembly.model?.ref) : this.assembly);
      for (const one of this.assembly.report.notices) if (!told.has(one.message)) notice(one);
    }
    if (this.assembly.window) await this.#makeRoom(this.assembly.window);
    let reply: ModelReply | undefined;
    while (!reply) reply = await this.#send();
    if (this.#tried.has("role")) {
      const message = `${this.assembly.model?.ref} refused a system message in mid-conversation, so updates go in the user's turn.`;
      this.#turn.notice({ level: "info", code: "system-role", message });
    }
    this.usage = addUsage(this.usage, reply.record.usage);
    this.#asked = true;
    this.#folders = this.#turn.session.state.latest.folders;
    this.#replies++;
    this.#tried.clear();
    return reply;
  }
}
