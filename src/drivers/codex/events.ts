import { ProemError } from "../../text/notice.js";
import type { Turn } from "../../turn/turn.js";
import type { Progress } from "../harness/progress.js";
import type { AppServer } from "./rpc.js";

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
interface CodexParams {
  threadId?: string | null;
  delta: string;
  item: CodexItem;
  itemId: string;
  turn: { status: string; error?: { message: string; codexErrorInfo?: unknown } | null };
  tokenUsage: {
    last: {
      inputTokens: number;
      cachedInputTokens: number;
      cacheWriteInputTokens?: number;
      outputTokens: number;
    };
  };
  error: { message: string };
  willRetry?: boolean;
  callId: string;
  tool: string;
  arguments: unknown;
  command?: string | null;
  cwd?: string | null;
  reason?: string | null;
}

/** Codex's own tools, as the name and input that a caller is shown. */
const NATIVE_CALLS: Record<string, (item: CodexItem) => [string, unknown]> = {
  commandExecution: ({ command }) => ["exec_command", { command }],
  fileChange: ({ changes = [] }) => ["apply_patch", { paths: changes.map(({ path }) => path) }],
  mcpToolCall: (item) => [`${item.server}.${item.tool}`, item.arguments],
  webSearch: ({ query }) => ["web_search", { query }],
};

/** The answer to a request, which may come from a sub-agent's thread too. `item` is the one that it is about. */
async function answer(
  method: string,
  params: CodexParams,
  progress: Progress,
  item?: CodexItem,
): Promise<object | undefined> {
  const approve = async (tool: string, command: string, what: string): Promise<object> => {
    const refusal = await progress.refusalOf({ tool, command, detail: `${what} ${params.reason ?? ""}`.trim() });
    return { decision: refusal ? "decline" : "accept" };
  };
  switch (method) {
    case "item/tool/call": {
      const { text, failed } = await progress.callTool(params.callId, params.tool, params.arguments);
      return { contentItems: [{ type: "inputText", text }], success: !failed };
    }
    case "item/commandExecution/requestApproval":
      return approve("exec_command", params.command ?? "", `Codex would run this in ${params.cwd}.`);
    case "item/fileChange/requestApproval": {
      const patch = (item?.changes ?? []).map(({ path, diff }) => `${path}\n${diff}`).join("\n");
      return approve("apply_patch", patch, "Codex would change these files.");
    }
    case "item/permissions/requestApproval":
      return { permissions: {}, scope: "turn" };
    case "mcpServer/elicitation/request":
      return { action: "decline", content: null };
    default:
      return undefined;
  }
}

function failureOf({ status, error }: CodexParams["turn"]): ProemError | undefined {
  if (status === "completed") return undefined;
  const fix = error?.codexErrorInfo === "contextWindowExceeded" ? "\nSend less, or start afresh with /new." : "";
  const message = `Codex could not finish the turn: ${error?.message ?? `it was ${status}.`}${fix}`;
  return new ProemError("harness-error", message);
}

/** Passes on what Codex says in one turn, and answers what it asks. At the turn's end, it gives its error, if any. */
export function followTurn(server: AppServer, turn: Turn, progress: Progress, threadId: string): Promise<unknown> {
  const items = new Map<string, CodexItem>();
  let streamed = "";

  function endMessage(): void {
    streamed = "";
    progress.endMessage();
  }

  function onCompleted({ id, type, text, status, aggregatedOutput }: CodexItem): void {
    if (type === "contextCompaction") progress.compacted = true;
    if (type === "agentMessage") {
      // Some providers send a message whole, with no deltas.
      if (!streamed && text) progress.say(text);
      if (text) progress.text = text;
      endMessage();
    }
    progress.nativeResult(id, aggregatedOutput ?? status ?? "", status === "failed" || status === "declined");
  }

  server.onRequest = (method, params: CodexParams) => answer(method, params, progress, items.get(params.itemId));
  return new Promise((resolve) => {
    server.onNotification = (method, params: CodexParams) => {
      const { item, delta } = params;
      if (method === "item/started") items.set(item.id, item);
      // A resumed thread first repeats the figures of its last turn.
      if (method === "thread/tokenUsage/updated" && items.size) {
        const { last } = params.tokenUsage;
        progress.count({
          input: last.inputTokens,
          cacheRead: last.cachedInputTokens,
          cacheWrite: last.cacheWriteInputTokens ?? 0,
          output: last.outputTokens,
        });
      }
      if (params.threadId !== threadId) return;
      if (method === "item/agentMessage/delta") {
        streamed += delta;
        progress.say(delta);
      }
      if (method === "item/reasoning/summaryTextDelta") progress.think(delta);
      const call = method === "item/started" && NATIVE_CALLS[item.type]?.(item);
      if (call) progress.nativeCall(item.id, ...call);
      if (method === "item/completed") onCompleted(item);
      if (method === "error" && params.willRetry) {
        endMessage();
        turn.emit({ type: "retry", reason: params.error.message, waitMs: 0 });
      }
      if (method === "turn/completed") resolve(failureOf(params.turn));
    };
  });
}
