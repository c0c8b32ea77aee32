import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { type Env, findProgram } from "../../disk/paths.js";
import { characterEdge } from "../../text/clip.js";

const MAX_OUTPUT_CHARS = 2_000_000;
const GRACE_MS = 1000;
const DRAIN_MS = 500;
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Skills are written for bash. Without `--norc` it takes a socket on its input for ssh, and runs ~/.bashrc. */
const SHELL = findProgram("/bin/bash", {}) ? ["/bin/bash", "--norc", "-c"] : ["/bin/sh", "-c"];

const live = new Set<Command>();
process.once("exit", () => {
  for (const command of live) command.signalGroup("SIGKILL");
});

/** A command in a process group of its own, so that ending it ends all that it started. */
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
  readonly #child: ChildProcessWithoutNullStreams;

  constructor(line: string, options: { prefix?: string[]; cwd?: string; env: Env; timeoutSeconds: number }) {
    const { prefix = [], cwd, env, timeoutSeconds } = options;
    const [program = "", ...args] = [...prefix, ...SHELL, line];
    this.line = line;
    const child = spawn(program, args, { cwd, env, detached: true });
    this.#child = child;
    live.add(this);
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding("utf8").on("data", (text: string) => this.#take(text));
    child.stdin.on("error", () => undefined);
    const timer = setTimeout(
      () => this.stop(`timed out after ${timeoutSeconds} s`),
      Math.min(timeoutSeconds * 1000, MAX_TIMER_MS),
    );
    this.ended = new Promise((resolve) => {
      const finish = (outcome: string): void => {
        this.outcome ??= this.#stoppedFor ?? outcome;
        resolve();
      };
      child.once("error", (error) => finish(`could not start: ${error.message}`));
      child.once("close", (code, signal) => {
        this.succeeded = code === 0 && !this.#stoppedFor;
        finish(signal ? `was ended by ${signal}` : `exited with code ${code}`);
      });
    });
    const exited = new Promise<void>((resolve) => child.once("exit", () => setTimeout(resolve, DRAIN_MS).unref()));
    this.returned = Promise.race([this.ended, exited.then(() => (this.#stoppedFor ? this.ended : undefined))]);
    this.gone = this.ended.then(async () => {
      // What it left behind stays under its timeout, but does not keep this process alive.
      timer.unref();
      while (!this.#stoppedFor && this.signalGroup(0)) await sleep(GRACE_MS, undefined, { ref: false });
      clearTimeout(timer);
      if (!this.#stoppedFor) live.delete(this);
    });
  }

  #take(text: string): void {
    this.output += text;
    if (this.output.length <= MAX_OUTPUT_CHARS) return;
    const cut = characterEdge(this.output, MAX_OUTPUT_CHARS / 2, "ahead");
    this.output = this.output.slice(cut);
    this.dropped += cut;
  }

  /** Gives false if the group has gone. */
  signalGroup(signal: NodeJS.Signals | 0): boolean {
    try {
      return Boolean(this.#child.pid && process.kill(-this.#child.pid, signal));
    } catch {
      return false;
    }
  }

  async stop(reason: string): Promise<void> {
    if (!live.has(this)) return;
    this.#stoppedFor ??= reason;
    this.signalGroup("SIGTERM");
    await this.wait(GRACE_MS);
    this.signalGroup("SIGKILL");
    live.delete(this);
    // A process that left the group could hold the pipes open for ever.
    this.#child.stdout.destroy();
    this.#child.stderr.destroy();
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
    if (this.outcome || !this.#child.stdin.writable) throw new Error("The command no longer takes input.");
    if (eof) this.#child.stdin.end(data);
    else this.#child.stdin.write(data);
  }
}
