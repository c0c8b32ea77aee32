import { setTimeout as sleep } from "node:timers/promises";
import { type Env, findProgram } from "../../disk/paths.js";
import { characterEdge } from "../../text/clip.js";
import { ProcessGroup } from "./group.js";

const MAX_OUTPUT_CHARS = 2_000_000;
const GRACE_MS = 1000;
const DRAIN_MS = 500;
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Skills are written for bash. Without `--norc` it takes a socket on its input for ssh, and runs ~/.bashrc. */
const SHELL = findProgram("/bin/bash", {}) ? ["/bin/bash", "--norc", "-c"] : ["/bin/sh", "-c"];

interface CommandOptions {
  prefix?: string[];
  cwd?: string;
  env: Env;
  timeoutSeconds: number;
  takesInput?: boolean;
}

/** A shell command, with its output and its timeout. */
export class Command {
  readonly line: string;
  /** Settles once it has ended and its output is in. */
  readonly ended: Promise<void>;
  /** Settles with `ended`, or soon after the shell exits if something that it started with `&` holds the output open. */
  readonly returned: Promise<void>;
  /** Settles once nothing is left of its group. */
  readonly gone: Promise<void>;
  /** The latest output; `dropped` counts the characters before it. */
  output = "";
  dropped = 0;
  /** How it ended, in words. */
  outcome: string | undefined;
  succeeded = false;
  #stoppedFor: string | undefined;
  readonly #group: ProcessGroup;

  constructor(line: string, { prefix = [], cwd, env, timeoutSeconds, takesInput }: CommandOptions) {
    const [program = "", ...args] = [...prefix, ...SHELL, line];
    this.line = line;
    this.#group = new ProcessGroup(program, args, { cwd, env, takesInput });
    const { leader, closed } = this.#group;
    for (const stream of [leader.stdout, leader.stderr])
      stream.setEncoding("utf8").on("data", (text: string) => this.#take(text));
    const timer = setTimeout(
      () => this.stop(`timed out after ${timeoutSeconds} s`),
      Math.min(timeoutSeconds * 1000, MAX_TIMER_MS),
    );
    this.ended = closed.then((how) => {
      this.succeeded = leader.exitCode === 0 && !this.#stoppedFor;
      this.outcome = this.#stoppedFor ?? how;
    });
    const exited = new Promise<void>((resolve) => leader.once("exit", () => setTimeout(resolve, DRAIN_MS).unref()));
    this.returned = Promise.race([this.ended, exited.then(() => (this.#stoppedFor ? this.ended : undefined))]);
    this.gone = this.ended.then(async () => {
      // What it left behind stays under its timeout, but does not keep this process alive.
      timer.unref();
      while (!this.#stoppedFor && this.#group.signal(0)) await sleep(GRACE_MS, undefined, { ref: false });
      clearTimeout(timer);
    });
  }

  #take(text: string): void {
    this.output += text;
    if (this.output.length <= MAX_OUTPUT_CHARS) return;
    const cut = characterEdge(this.output, MAX_OUTPUT_CHARS / 2, "ahead");
    this.output = this.output.slice(cut);
    this.dropped += cut;
  }

  async stop(reason: string): Promise<void> {
    if (!this.#group.live) return;
    this.#stoppedFor ??= reason;
    this.#group.signal("SIGTERM");
    await this.wait(GRACE_MS);
    this.#group.signal("SIGKILL");
    this.#group.dropOutput();
    await this.ended;
  }

  /** Returns when `until` settles, when `ms` have passed or when `signal` aborts. */
  async wait(ms: number, signal?: AbortSignal, until = this.ended): Promise<void> {
    const done = new AbortController();
    const either = AbortSignal.any([done.signal, ...(signal ? [signal] : [])]);
    await Promise.race([
      until,
      sleep(Math.max(0, Math.min(ms, MAX_TIMER_MS)), undefined, { signal: either }).catch(() => undefined),
    ]);
    done.abort();
  }

  send(data: string, eof: boolean): void {
    const { stdin } = this.#group.leader;
    if (this.outcome) throw new Error("The command no longer takes input.");
    if (!stdin?.writable) throw new Error("Its input is closed. To send a command input, start it with background.");
    if (eof) stdin.end(data);
    else stdin.write(data);
  }
}
