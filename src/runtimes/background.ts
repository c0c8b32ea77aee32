import { setMaxListeners } from "node:events";
import { messageOf } from "../text/notice.js";
import type { Background, Child } from "../tools/tool.js";
import type { AgentCore } from "./core.js";
import type { BackgroundOutcome, TurnRequest, TurnResult } from "./options.js";

type Address = Pick<BackgroundOutcome, "channel" | "target">;

/** An agent's work between turns: running commands, sub-agents, and the turns that they cause. */
export class BackgroundWork implements Background {
  children: Child[] = [];
  readonly #core: AgentCore;
  readonly #closing = new AbortController();
  readonly #work = new Set<Promise<unknown>>();

  constructor(core: AgentCore) {
    this.#core = core;
    setMaxListeners(0, this.#closing.signal);
  }

  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  get busy(): boolean {
    return this.#work.size > 0;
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
      const { onBackground, agentId = "main" } = this.#core.options;
      if (onBackground)
        await onBackground({
          agentId: await this.#core.sources().then(
            ({ setup }) => setup.agentId,
            () => agentId,
          ),
          ...outcome,
        });
      else if (outcome.error) console.error(`proem: a background turn failed: ${outcome.error}`);
    } catch (error) {
      console.error(`proem: a background reply could not be handed over: ${messageOf(error)}`);
    }
  }

  /** Runs a turn that nobody is waiting on, and hands its reply to the host. `address` false keeps the reply back. */
  async turn(
    request: TurnRequest & Pick<BackgroundOutcome, "session" | "trigger">,
    address: Address | false = {},
  ): Promise<TurnResult | Error> {
    const { session, trigger } = request;
    try {
      const { runTurn } = await import("./run.js");
      const result = await runTurn(this.#core, { ...request, signal: this.signal });
      const { values } = await (await this.#core.sessions()).read(session);
      if (result.reply.silent) return result;
      // A sub-agent that is woken after its report still speaks only to the agent that started it.
      if (values.parent)
        await this.wake(
          values.parent.key,
          `The sub-agent ${JSON.stringify(values.parent.label)} adds:\n${result.reply.text}`,
        );
      else if (address && values.facts?.delivery !== "message-tool") {
        await this.report({
          session,
          trigger,
          result,
          target: address.target,
          channel: address.channel ?? (values.facts?.channel as string | undefined),
        });
      }
      return result;
    } catch (error) {
      if (!this.signal.aborted) await this.report({ session, trigger, error: messageOf(error) });
      return new Error(messageOf(error));
    }
  }

  /** Stores an event before anything else, so that the next turn gets it even if this process never runs one. */
  async enqueue(session: string, event: string): Promise<void> {
    const sessions = await this.#core.sessions();
    await sessions.open(session, (open) =>
      open.commit({ values: { pending: [...(open.state.values.pending ?? []), event] } }),
    );
  }

  async wake(session: string, event: string, now = true): Promise<void> {
    await this.enqueue(session, event);
    if (now && !this.signal.aborted) await this.turn({ session, trigger: "wake" });
  }

  async idle(): Promise<void> {
    while (this.#work.size) await Promise.all(this.#work);
  }

  async close(): Promise<void> {
    this.#closing.abort(new Error("the agent closed"));
    await this.idle();
  }
}
