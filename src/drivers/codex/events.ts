import { ProemError } from "../../text/notice.js";
import type { Turn } from "../../turn/turn.js";
import type { Progress } from "../harness/progress.js";

interface CodexItem {
  type: string;
  id: string;
  text?: string;
  status?: string;
  command?: string;
  aggregatedOutput?: string | null;
  changes?: { path: string; diff: string }[];
  server?: string;
  tool?: string;
  arguments?: unknown;
  query?: string;
}

/** The fields of Codex's messages that Proem reads. Each message has only some of them. */
export interface Params {
  threadId?: string | null;
  delta: string;
  item: CodexItem;
  itemId: string;
  turn: { status: string; error?: { message: string; codexErrorInfo?: unknown } | null };
  tokenUsage: {
    last: { inputTokens: number; cachedInputTokens: number; cacheWriteInputTokens?: number; outputTokens: number };
  };
  error: { message: string };
  willRetry?: boolean;
  callId: string;
  tool: string;
  arguments: unknown;
  command?: string | null;
  cwd?: string | null;
  reason?: string | null;
  message?: string;
  summary?: string;
}

/** Codex's own tools, as the name and input that a caller is shown. */
const OWN_CALLS: Record<string, (item: CodexItem) => [string, unknown]> = {
  commandExecution: ({ command }) => ["exec_command", { command }],
  fileChange: ({ changes = [] }) => ["apply_patch", { paths: changes.map(({ path }) => path) }],
  mcpToolCall: (item) => [`${item.server}.${item.tool}`, item.arguments],
  webSearch: ({ query }) => ["web_search", { query }],
};

/** Follows one turn: passes on what Codex says, and answers what it asks. */
export class TurnListener {
  compacted = false;
  readonly completed: Promise<ProemError | undefined>;
  #complete: (fault?: ProemError) => void = () => undefined;
  readonly #turn: Turn;
  readonly #progress: Progress;
  readonly #threadId: string;
  readonly #items = new Map<string, CodexItem>();
  #streamed = "";

  constructor(turn: Turn, progress: Progress, threadId: string) {
    this.#turn = turn;
    this.#progress = progress;
    this.#threadId = threadId;
    this.completed = new Promise((resolve) => {
      this.#complete = resolve;
    });
  }

  async #approve(tool: string, command: string, detail: string): Promise<object> {
    const refusal = await this.#progress.refusalOf({ tool, command, detail: detail.trim() });
    return { decision: refusal ? "decline" : "accept" };
  }

  async #callTool({ callId, tool, arguments: input }: Params): Promise<object> {
    const { text, failed } = await this.#progress.callTool(callId, tool, input);
    return { contentItems: [{ type: "inputText", text }], success: !failed };
  }

  /** The answer to a request, which may come from a sub-agent's thread too. */
  #answer(method: string, params: Params): Promise<object> | object | undefined {
    const { command, cwd, reason, itemId } = params;
    switch (method) {
      case "item/tool/call":
        return this.#callTool(params);
      case "item/commandExecution/requestApproval":
        return this.#approve("exec_command", command ?? "", `Codex would run this in ${cwd}. ${reason ?? ""}`);
      case "item/fileChange/requestApproval": {
        const patch = (this.#items.get(itemId)?.changes ?? []).map(({ path, diff }) => `${path}\n${diff}`).join("\n");
        return this.#approve("apply_patch", patch, `Codex would change these files. ${reason ?? ""}`);
      }
      case "item/permissions/requestApproval":
        return { permissions: {}, scope: "turn" };
      case "mcpServer/elicitation/request":
        return { action: "decline", content: null };
      default:
        return undefined;
    }
  }

  #onItem(item: CodexItem, done: boolean): void {
    const { id, type, text = "", status } = item;
    if (type === "contextCompaction" && done) this.compacted = true;
    if (type === "agentMessage" && done) {
      // Some providers send a message whole, with no deltas.
      if (!this.#streamed && text) this.#progress.say(text);
      if (text) this.#progress.text = text;
      this.#streamed = "";
      this.#progress.endMessage();
    }
    const [name, input] = OWN_CALLS[type]?.(item) ?? [];
    if (!name) return;
    const failed = status === "failed" || status === "declined";
    if (done) this.#turn.emit({ type: "tool-result", id, name, text: item.aggregatedOutput ?? status ?? "", failed });
    else this.#turn.emit({ type: "tool-call", id, name, input });
  }

  #onEnd({ status, error }: Params["turn"]): void {
    const fix = error?.codexErrorInfo === "contextWindowExceeded" ? "\nSend less, or start afresh with /new." : "";
    const message = `Codex could not finish the turn: ${error?.message ?? `it was ${status}.`}${fix}`;
    this.#complete(status === "completed" ? undefined : new ProemError("harness-error", message));
  }

  hear(method: string, params: Params): unknown {
    if (method === "item/started") this.#items.set(params.item.id, params.item);
    if (method === "thread/tokenUsage/updated") {
      const { inputTokens, cachedInputTokens, cacheWriteInputTokens = 0, outputTokens } = params.tokenUsage.last;
      const usage = { input: inputTokens, cacheRead: cachedInputTokens, cacheWrite: cacheWriteInputTokens };
      // A resumed thread first repeats the figures of its last turn.
      if (this.#items.size) this.#progress.count({ ...usage, output: outputTokens });
    }
    if (params.threadId !== this.#threadId) return this.#answer(method, params);
    if (method === "item/agentMessage/delta") {
      this.#streamed += params.delta;
      this.#progress.say(params.delta);
    }
    if (method === "item/reasoning/summaryTextDelta") this.#progress.think(params.delta);
    if (method === "item/started" || method === "item/completed") this.#onItem(params.item, method !== "item/started");
    if (method === "error" && params.willRetry) {
      this.#streamed = "";
      this.#progress.endMessage();
      this.#turn.emit({ type: "retry", reason: params.error.message, waitMs: 0 });
    }
    if (method === "turn/completed") this.#onEnd(params.turn);
    return this.#answer(method, params);
  }
}
