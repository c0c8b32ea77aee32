import { setMaxListeners } from "node:events";
import type { OpenSession } from "../session/sessions.js";
import { EMPTY } from "../session/state.js";
import { unlessAborted } from "../text/abort.js";
import { messageOf, type Notice } from "../text/notice.js";
import { literal } from "../text/quote.js";
import type { Background, Parent, SessionEvent, Subagent, Task } from "../tools/tool.js";
import type { Runtime } from "../turn/turn.js";
import type { TurnRequest, TurnResult } from "../turn/types.js";
import type { BackgroundOutcome } from "./outcome.js";

export interface BackgroundHost {
  agentId: string;
  runTurn(request: TurnRequest): Promise<TurnResult>;
  onBackground?(outcome: BackgroundOutcome): void | Promise<void>;
}

/** Where a reply belongs. Default: the session of its turn, on the channel where that last was. */
type Address = Partial<Pick<BackgroundOutcome, "session" | "channel" | "target">>;

/** How long closing waits for a session's lock or the host's callback, either of which may be waiting for it. */
const CLOSING_GRACE_MS = 5000;

/** An agent's work between turns: running commands, sub-agents, and the turns that they cause. */
export class BackgroundWork implements Background {
  children: Subagent[] = [];
  readonly #runtime: Runtime;
  readonly #host: BackgroundHost;
  readonly #closing = new AbortController();
  readonly #overdue = new AbortController();
  readonly #work = new Set<Promise<unknown>>();
  readonly #warned = new Set<string>();

  constructor(runtime: Runtime, host: BackgroundHost) {
    this.#runtime = runtime;
    this.#host = host;
    setMaxListeners(0, this.#closing.signal, this.#overdue.signal);
  }

  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  get busy(): boolean {
    return this.#work.size > 0;
  }

  lifetime(session: string): AbortSignal {
    return this.children.find((child) => child.session === session)?.signal ?? this.signal;
  }

  track(work: Promise<unknown>): void {
    const tracked = work
      .catch((error) => this.report({ session: "", trigger: "wake", error: messageOf(error) }))
      .finally(() => this.#work.delete(tracked));
    this.#work.add(tracked);
  }

  /** A host that listens to nothing still hears of a failure, on standard error. */
  async report(outcome: Omit<BackgroundOutcome, "agentId">): Promise<void> {
    try {
      const { onBackground, agentId } = this.#host;
      if (onBackground) await unlessAborted(onBackground({ agentId, ...outcome }), this.#overdue.signal);
      else if (outcome.error)
        console.error(
          `proem: ${outcome.warnings ? "in a background turn" : "a background turn failed"}: ${outcome.error}`,
        );
    } catch (error) {
      console.error(`proem: a background reply could not be handed over: ${messageOf(error)}`);
    }
  }

  /** Tells the host what went wrong in a turn whose result it does not get. A warning about a file is told once. */
  async #reportWarnings(
    session: string,
    trigger: BackgroundOutcome["trigger"],
    { notices }: TurnResult,
  ): Promise<void> {
    const isNews = ({ path, message }: Notice): boolean => !path || this.#warned.size < this.#warned.add(message).size;
    const warnings = notices.filter((notice) => notice.level !== "info" && isNews(notice));
    const error = warnings.map(({ message, fix }) => (fix ? `${message} ${fix}` : message)).join("\n");
    if (error) await this.report({ session, trigger, error, warnings });
  }

  /** Runs a turn that nobody is waiting on, and hands its reply to the host. `address` false keeps the reply back. */
  async turn(
    request: TurnRequest & Pick<BackgroundOutcome, "session" | "trigger">,
    address: Address | false = {},
  ): Promise<TurnResult | Error> {
    const { session, trigger } = request;
    const signal = this.lifetime(session);
    try {
      const result = await this.#host.runTurn({ ...request, signal });
      const { kind, facts } = await (await this.#runtime.sessions()).read(session);
      const delivered =
        !result.reply.silent && address && kind.type !== "subagent" && facts?.delivery !== "message-tool";
      if (!delivered) await this.#reportWarnings(session, trigger, result);
      if (result.reply.silent) return result;
      // A sub-agent that is woken after its report still speaks only to the agent that started it.
      if (kind.type === "subagent") {
        await this.wake(kind.parent, `The sub-agent ${literal(kind.label ?? session)} adds:\n${result.reply.text}`);
      } else if (delivered) {
        const channel = address.channel ?? facts?.channel;
        await this.report({ session, ...address, channel, trigger, result });
      }
      return result;
    } catch (error) {
      if (!signal.aborted) await this.report({ session, trigger, error: messageOf(error) });
      return new Error(messageOf(error));
    }
  }

  /** Stores an event before anything else, so that the next turn gets it even if this process never runs one. */
  async enqueue(session: string, event: SessionEvent): Promise<void> {
    const sessions = await this.#runtime.sessions();
    const store = async (open: OpenSession): Promise<void> => {
      const text = typeof event === "string" ? event : event();
      const { events = [] } = open.state.inbox;
      // A job that keeps firing while no turn succeeds must not pile up.
      if (text && !events.includes(text)) await open.commit({ set: { inbox: { events: [...events, text] } } });
    };
    await sessions.open(session, store, this.#overdue.signal).catch((error) => {
      throw new Error(`An event for session "${session}" could not be stored: ${messageOf(error)}`);
    });
  }

  async wake(session: string, event: SessionEvent, now = true): Promise<void> {
    // Its session has been deleted. One that was begun afresh under that key would be the owner's.
    // A tool that is called outside any turn has an "mcp:" key, which may have no stored session yet.
    if (!session.startsWith("mcp:") && (await (await this.#runtime.sessions()).read(session)) === EMPTY) return;
    await this.enqueue(session, event);
    if (now && !this.lifetime(session).aborted) await this.turn({ session, trigger: "wake" });
  }

  async spawn(parent: Parent, task: Task): Promise<Subagent> {
    const { spawnSubagent } = await import("./subagent.js");
    const runTurn = async (request: TurnRequest): Promise<TurnResult> => {
      const result = await this.#host.runTurn(request);
      await this.#reportWarnings(result.session, "wake", result);
      return result;
    };
    return spawnSubagent(this.#runtime, runTurn, parent, task);
  }

  async idle(): Promise<void> {
    while (this.#work.size) await Promise.all(this.#work);
  }

  async close(): Promise<void> {
    const reason = new Error("the agent closed");
    const timer = setTimeout(() => this.#overdue.abort(reason), CLOSING_GRACE_MS);
    this.#closing.abort(reason);
    await this.idle();
    clearTimeout(timer);
  }
}
