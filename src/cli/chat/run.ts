import type { Agent, AgentOptions, BackgroundOutcome, TurnEvent, TurnFacts, TurnResult } from "../../index.js";
import { costText, figure, share } from "../../text/figures.js";
import { messageOf } from "../../text/notice.js";
import { aside, printNotice, printReport } from "../output.js";
import { turnPrinter } from "../turn-printer.js";
import { runChatCommand } from "./commands.js";
import type { ChatConsole } from "./console.js";
import { openHistory } from "./history.js";
import { pipedConsole } from "./piped.js";
import { printLastTurns } from "./resume.js";
import { TerminalConsole } from "./terminal.js";

const INTERRUPTED = 130;
/** After this long, a second Ctrl-C is the way out of a turn that will not stop. */
const STUCK_MS = 2000;
const STOPPED = new Error("The user stopped the turn.");
const CAUSES = { heartbeat: "Heartbeat", cron: "Scheduled job", wake: "Background" };

function printUsage({ usage, cost, ledger, reply }: TurnResult): void {
  if (!ledger) return;
  const parts = [
    reply.silent && "no reply",
    `${figure(usage.input)} tokens in, ${usage.cacheUnreported ? "cache not reported" : `${share(usage.cacheRead, usage.input)} cached`}`,
    `${figure(usage.output)} out`,
    costText(cost),
    ledger.kind === "rebase" && ledger.reason !== "start" && `fresh prompt (${ledger.reason})`,
  ];
  aside(parts.filter(Boolean).join(" · "));
}

/** One run of `proem chat`. */
export class ChatRun {
  readonly #interactive = Boolean(process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== "dumb");
  readonly #leaving = new AbortController();
  readonly #allowed = new Set<string>();
  #console: ChatConsole | undefined;
  #turn: AbortController | undefined;
  #stoppedAt = 0;
  #session = "";

  /** What the agent must be opened with. */
  readonly host: AgentOptions = {
    approve: async (request, signal) => {
      // The detail has the folder and the variables, which are part of what was allowed.
      const key = JSON.stringify([request.tool, request.command, request.detail]);
      const answer = this.#allowed.has(key) || (await this.#console?.approve(request, signal));
      if (answer === "session") this.#allowed.add(key);
      return Boolean(answer);
    },
    onBackground: (outcome) => this.#console?.announce(() => this.#printBackground(outcome)),
  };

  async run(agent: Agent, given: TurnFacts): Promise<void> {
    this.#session = await agent.sessions.keyFor(given);
    const facts = { ...given, session: this.#session };
    const history = this.#interactive && (await openHistory(agent.stateDir));
    if (history) aside(`Session ${this.#session} in ${agent.workspace}. Type /help for commands.`);
    if (history) await printLastTurns(agent, this.#session);
    const input = history ? new TerminalConsole(history, this.#session, () => this.#interrupt()) : pipedConsole();
    this.#console = input;
    process.on("SIGINT", () => (this.#turn ? this.#interrupt() : this.#leave(INTERRUPTED)));
    for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => this.#leave(INTERRUPTED));

    try {
      const stopScheduler = await agent.startScheduler({ model: facts.model, harness: facts.harness });
      for (let line = await input.read(); line !== undefined; line = await input.read())
        await this.#take(agent, facts, line);
      await stopScheduler();
      if (!(await agent.busy())) return;
      const { signal } = this.#leaving;
      if (this.#interactive || signal.aborted) return aside("Ending background work.");
      // The end of a pipe says only that there is no more to ask.
      await Promise.race([agent.idle(), new Promise((resolve) => signal.addEventListener("abort", resolve))]);
    } finally {
      input.close();
    }
  }

  #leave(code?: number): void {
    if (code) process.exitCode = code;
    this.#leaving.abort();
    this.#turn?.abort(STOPPED);
    this.#console?.close();
  }

  #interrupt(): void {
    if (!this.#turn?.signal.aborted) {
      this.#stoppedAt = Date.now();
      this.#turn?.abort(STOPPED);
    } else if (Date.now() - this.#stoppedAt > STUCK_MS) process.exit(INTERRUPTED);
  }

  #fail(message: string): void {
    printNotice({ level: "error", code: "chat", message });
    if (!this.#interactive) process.exitCode ||= 1;
  }

  /** Answers one line. It never throws, so no error ends the chat. */
  async #take(agent: Agent, facts: TurnFacts, message: string): Promise<void> {
    const stream = (print: () => void): void => this.#console?.stream(print);
    const printer = turnPrinter({ stream: true, results: true });
    this.#turn = new AbortController();
    const { signal } = this.#turn;
    try {
      const answer = await runChatCommand({ agent, facts, exit: () => this.#leave() }, message);
      if (answer !== undefined) return stream(() => answer && printReport(answer));
      const onEvent = (event: TurnEvent): void => stream(() => printer.onEvent(event));
      const result = await agent.run({ ...facts, message, signal, onEvent });
      stream(() => {
        printer.finish(result);
        printUsage(result);
      });
    } catch (error) {
      stream(() => {
        printer.finish();
        if (signal.aborted) aside("Stopped.");
        else this.#fail(messageOf(error));
      });
    } finally {
      this.#turn = undefined;
    }
  }

  #printBackground({ session, trigger, result, error, warnings }: BackgroundOutcome): void {
    const cause = CAUSES[trigger] + (session && session !== this.#session ? ` in ${session}` : "");
    if (!result && !warnings) {
      this.#fail(`${cause}: ${error}`);
      return;
    }
    aside(`${cause}:`);
    const printer = turnPrinter({ stream: false });
    for (const notice of result?.notices ?? warnings ?? []) printer.onEvent({ type: "notice", notice });
    printer.finish(result);
    if (result) printUsage(result);
  }
}
