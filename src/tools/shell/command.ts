import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import type { Env } from "../../disk/paths.js";
import { characterEdge } from "../../text/clip.js";

const MAX_OUTPUT_CHARS = 2_000_000;
const GRACE_MS = 1000;
const MAX_TIMER_MS = 2 ** 31 - 1;

const live = new Set<Command>();
process.once("exit", () => {
  for (const command of live) command.signalGroup("SIGKILL");
});

/** A command in a process group of its own, so that ending it ends all that it started. */
export class Command {
  readonly line: string;
  /** Settles once it has ended and its output is in. */
  readonly ended: Promise<void>;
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
    const [program = "", ...args] = [...prefix, "/bin/sh", "-c", line];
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
        clearTimeout(timer);
        live.delete(this);
        this.outcome ??= this.#stoppedFor ?? outcome;
        resolve();
      };
      child.once("error", (error) => finish(`could not start: ${error.message}`));
      child.once("close", (code, signal) => {
        this.succeeded = code === 0 && !this.#stoppedFor;
        finish(signal ? `was ended by ${signal}` : `exited with code ${code}`);
      });
    });
  }

  #take(text: string): void {
    this.output += text;
    if (this.output.length <= MAX_OUTPUT_CHARS) return;
    const cut = characterEdge(this.output, MAX_OUTPUT_CHARS / 2, "ahead");
    this.output = this.output.slice(cut);
    this.dropped += cut;
  }

  signalGroup(signal: NodeJS.Signals): void {
    try {
      if (this.#child.pid) process.kill(-this.#child.pid, signal);
    } catch {
      // The group has already gone.
    }
  }

  async stop(reason: string): Promise<void> {
    if (this.outcome) return;
    this.#stoppedFor ??= reason;
    this.signalGroup("SIGTERM");
    await this.wait(GRACE_MS);
    this.signalGroup("SIGKILL");
    // A process that left the group could hold the pipes open for ever.
    this.#child.stdout.destroy();
    this.#child.stderr.destroy();
    await this.ended;
  }

  /** Returns when it ends, when `ms` have passed or when `signal` aborts. */
  async wait(ms: number, signal?: AbortSignal): Promise<void> {
    const done = new AbortController();
    const either = AbortSignal.any([done.signal, ...(signal ? [signal] : [])]);
    await Promise.race([
      this.ended,
      sleep(Math.min(ms, MAX_TIMER_MS), undefined, { signal: either }).catch(() => undefined),
    ]);
    done.abort();
  }

  send(data: string, eof: boolean): void {
    if (this.outcome || !this.#child.stdin.writable) throw new Error("The command no longer takes input.");
    if (eof) this.#child.stdin.end(data);
    else this.#child.stdin.write(data);
  }
}
