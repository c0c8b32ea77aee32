import { sha256 } from "../../disk/hash.js";
import type { Step, Thread } from "../../session/format.js";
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
import type { HarnessRequest } from "./thread.js";

/** A turn that a harness is running: what it says, the tools that it calls, and what the session keeps of it. */
export class Progress {
  /** The model's latest message. */
  text = "";
  usage = NO_USAGE;
  /** Whether the harness compacted its history during the turn. */
  compacted = false;
  readonly #turn: Turn;
  readonly #harness: Harness;
  readonly #plan: HarnessRequest;
  readonly #thread: Thread;
  /** The names of the harness's own tools that it has called, by the call's id. */
  readonly #nativeCalls = new Map<string, string>();
  #opened: Promise<void> | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #messageEnded = false;
  readonly #over = new AbortController();

  constructor(turn: Turn, harness: Harness, plan: HarnessRequest, id: string) {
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
    this.#thread = { name: harness.name, id };
  }

  /** Stores the turn once the harness has taken it. A turn that fails sooner leaves no trace. */
  open(unconfirmed?: string): Promise<void> {
    const { step, layers } = this.#plan;
    this.#thread.unconfirmed ??= unconfirmed;
    const thread = { ...this.#thread, layers };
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

  /** Shows the caller a call of one of the harness's own tools. */
  nativeCall(id: string, name: string, input: unknown): void {
    this.#nativeCalls.set(id, name);
    this.#turn.emit({ type: "tool-call", id, name, input });
  }

  /** Shows the result of such a call. Any other id is of Proem's tools, which show their own results. */
  nativeResult(id: string, text: string, failed: boolean): void {
    const name = this.#nativeCalls.get(id);
    if (name) this.#turn.emit({ type: "tool-result", id, name, text, failed });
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
    const { toolName, maxResultChars } = this.#harness;
    const name = assembly.toolset.tools.find((tool) => toolName(tool.name) === called)?.name ?? called;
    this.endMessage();
    return this.#inOrder(async () => {
      this.#turn.signal.throwIfAborted();
      const { text, failed, files } = await runToolCall(this.#turn, assembly, { id, name, input }, maxResultChars);
      if (files) return { text: "Error: This harness takes no images or PDFs from this tool.", failed: true };
      return { text: escapeReservedTags(text), failed };
    });
  }

  /** Asks the owner about one of the harness's own tools. It gives the reason for a refusal, or nothing. */
  refusalOf(request: Omit<ApprovalRequest, "session">): Promise<string | undefined> {
    return this.#inOrder(() => requireApproval(this.#turn, request).then(() => undefined, messageOf));
  }

  /** Stores how the turn ended, with `ifCompacted` where the harness compacted. It then throws `error`, if any. */
  async close(error: unknown, ifCompacted: Step | undefined): Promise<Outcome> {
    const failed = Boolean(error);
    const compaction = this.compacted ? ifCompacted : undefined;
    const { session, signal, repeats } = this.#turn;
    const { assembly, decision, layers } = this.#plan;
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
          sha256: sha256(JSON.stringify(layers)),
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
    if (error) throw error;
    return { text, usage, decision, assembly };
  }
}
