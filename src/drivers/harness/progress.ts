import { sha256 } from "../../disk/hash.js";
import type { Layer, Step, Thread } from "../../session/format.js";
import { addUsage, NO_USAGE } from "../../session/state.js";
import { assistantItem } from "../../session/transcript.js";
import { messageOf } from "../../text/notice.js";
import { escapeReservedTags } from "../../text/quote.js";
import type { ToolResult } from "../../tools/call.js";
import { assertToolsExist } from "../../tools/choose.js";
import { requireApproval } from "../../tools/shell/permission.js";
import type { ApprovalRequest } from "../../tools/tool.js";
import { runToolCall } from "../../turn/tool-calls.js";
import type { Outcome, Turn } from "../../turn/turn.js";
import type { Usage } from "../../wire/wire.js";
import type { Harness } from "./harness.js";
import type { ThreadPlan } from "./thread.js";

/** A turn that a harness is running: what it says, the tools that it calls, and what the session keeps of it. */
export class Progress {
  /** The model's latest message. */
  text = "";
  usage = NO_USAGE;
  readonly #turn: Turn;
  readonly #harness: Harness;
  readonly #plan: ThreadPlan;
  readonly #thread: Thread;
  readonly #layers: Layer[];
  #opened: Promise<void> | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #messageEnded = false;
  readonly #over = new AbortController();

  constructor(turn: Turn, harness: Harness, plan: ThreadPlan, id: string, layers: Layer[]) {
    assertToolsExist(plan.assembly.toolset.tools);
    plan.assembly.report.notices.forEach(turn.notice);
    this.#turn = {
      ...turn,
      // The status card must name the model that really runs.
      given: { ...turn.given, model: plan.assembly.model?.ref },
      // A crash must also end a tool or a question that is waiting.
      signal: AbortSignal.any([turn.signal, this.#over.signal]),
    };
    this.#harness = harness;
    this.#plan = plan;
    this.#layers = layers;
    this.#thread = { name: harness.name, id };
  }

  /** Stores the turn once the harness has taken it. A turn that fails sooner leaves no trace. */
  open(unconfirmed?: string): Promise<void> {
    const { step } = this.#plan;
    this.#thread.unconfirmed ??= unconfirmed;
    const thread = { ...this.#thread, layers: this.#layers };
    this.#opened ??= this.#turn.session.commit({ ...step, set: { ...step.set, thread } });
    return this.#opened;
  }

  say(text: string): void {
    if (this.#messageEnded) this.text = "";
    this.#messageEnded = false;
    this.text += text;
    this.#turn.emit({ type: "text", text });
  }

  endMessage(): void {
    this.#messageEnded = true;
  }

  think(text: string): void {
    this.#turn.emit({ type: "reasoning", text });
  }

  count(usage: Usage): void {
    this.usage = addUsage(this.usage, usage);
  }

  /** A harness may make calls side by side, while a session has one writer and the owner one terminal. */
  #inOrder<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(() => this.open()).then(work);
    this.#queue = result.catch(() => undefined);
    return result;
  }

  /** Runs one of Proem's tools, given by the name that the harness knows it by. */
  callTool(id: string, called: string, input: unknown): Promise<ToolResult> {
    const { assembly } = this.#plan;
    const name = assembly.toolset.tools.find((tool) => this.#harness.toolName(tool.name) === called)?.name ?? called;
    this.endMessage();
    return this.#inOrder(async () => {
      this.#turn.signal.throwIfAborted();
      const { text, failed } = await runToolCall(
        this.#turn,
        assembly,
        { id, name, input },
        this.#harness.maxResultChars,
      );
      return { text: escapeReservedTags(text), failed };
    });
  }

  /** Asks the owner about one of the harness's own tools. It gives the reason for a refusal, or nothing. */
  refusalOf(request: Omit<ApprovalRequest, "session">): Promise<string | undefined> {
    return this.#inOrder(async () => {
      try {
        await requireApproval(this.#turn, request);
        return undefined;
      } catch (error) {
        return messageOf(error);
      }
    });
  }

  /** Stores how the turn ended. `compaction` is what the ledger must assume after the harness has compacted. */
  async close(failed: boolean, compaction?: Step): Promise<Outcome> {
    const { session, signal, repeats } = this.#turn;
    const { assembly, decision } = this.#plan;
    const { text, usage } = this;
    const ending = signal.aborted && !repeats.signal.aborted ? "[The user stopped this reply.]" : "[This turn failed.]";
    this.#over.abort();
    await this.#queue;
    if (this.#opened || !failed) {
      await this.open();
      const { name, id, unconfirmed } = this.#thread;
      const { provider = "", id: modelId = "" } = assembly.model?.settings ?? {};
      await session.commit({
        ...compaction,
        request: {
          model: { provider, id: modelId, api: "harness", cacheRetention: "none" },
          thinking: assembly.inputs.thinking ?? "off",
          sha256: sha256(JSON.stringify(this.#layers)),
          usage,
          // The usage is of several requests, so it must not pass for the size of the last.
          extra: [],
        },
        reply: [assistantItem(failed ? `${text}\n${ending}`.trim() : text.trim() ? text : "(no reply)")],
        set: { thread: { name, id, ...(failed && { unconfirmed }) }, latest: compaction && { date: null } },
      });
      const message = `${this.#harness.title} compacted its history.`;
      if (compaction) this.#turn.notice({ level: "info", code: "compacted", message });
    }
    return { text, usage, decision, assembly };
  }
}
