import { packageInfo } from "../../disk/paths.js";
import { messageOf, ProemError } from "../../text/notice.js";
import type { HarnessProcess } from "../harness/program.js";

/** Starting a thread may wait for the user's MCP servers. */
const ANSWER_TIMEOUT_MS = 120_000;

interface RpcMessage {
  id?: number | string;
  method?: string;
  params?: { message?: string };
  result?: unknown;
  error?: { message: string };
}

/** A connection to `codex app-server`: JSON-RPC, one message to a line. */
export class AppServer {
  onWarning?: (message: string) => void;
  onNotification?: (method: string, params: never) => void;
  /** What it returns answers the request, and undefined refuses it. */
  onRequest?: (method: string, params: never) => Promise<object | undefined>;
  /** Rejects once Codex has gone. */
  readonly gone: Promise<never>;
  readonly #child: HarnessProcess;
  readonly #waiting = new Map<unknown, (message: RpcMessage) => void>();
  #lastId = 0;

  constructor(child: HarnessProcess) {
    this.#child = child;
    this.gone = this.#read();
    this.gone.catch(() => undefined);
  }

  async #read(): Promise<never> {
    for await (const message of this.#child.messages<RpcMessage>()) {
      const { id, method, params = {} } = message;
      if (!method) this.#waiting.get(id)?.(message);
      else if (id !== undefined) void this.#answer(id, method, params);
      else if (method === "warning") this.onWarning?.(`${params.message}`);
      else this.onNotification?.(method, params as never);
    }
    throw await this.#child.crash();
  }

  async #answer(id: number | string, method: string, params: unknown): Promise<void> {
    try {
      const result = await this.onRequest?.(method, params as never);
      this.#send(result ? { id, result } : { id, error: { code: -32601, message: `Proem cannot answer ${method}.` } });
    } catch (error) {
      this.#send({ id, error: { code: -32603, message: messageOf(error) } });
    }
  }

  #send(message: object): void {
    this.#child.leader.stdin?.write(`${JSON.stringify(message)}\n`);
  }

  async call<Result>(method: string, params: object): Promise<Result> {
    const id = ++this.#lastId;
    let timer: NodeJS.Timeout | undefined;
    const answer = new Promise<RpcMessage>((resolve) => {
      this.#waiting.set(id, resolve);
      timer = setTimeout(resolve, ANSWER_TIMEOUT_MS, { error: { message: "there was no answer in two minutes" } });
    });
    this.#send({ id, method, params });
    const { result, error } = await Promise.race([answer, this.gone]).finally(() => clearTimeout(timer));
    if (error) throw new ProemError("harness-failed", `Codex failed at ${method}: ${error.message}`);
    return result as Result;
  }

  async initialize(): Promise<void> {
    await this.call("initialize", { clientInfo: packageInfo(), capabilities: { experimentalApi: true } });
    this.#send({ method: "initialized" });
  }
}
