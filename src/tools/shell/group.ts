import { type ChildProcessByStdio, spawn } from "node:child_process";
import type { Readable, Writable } from "node:stream";
import type { Env } from "../../disk/paths.js";

const live = new Set<ProcessGroup>();
process.once("exit", () => {
  for (const group of live) group.signal("SIGKILL");
});

/** A program in a process group of its own, so that ending it ends all that it started. It dies with this process. */
export class ProcessGroup {
  readonly leader: ChildProcessByStdio<Writable | null, Readable, Readable>;
  /** Says how the leader ended, once its output is in. */
  readonly closed: Promise<string>;

  constructor(
    program: string,
    args: string[],
    { cwd, env, takesInput }: { cwd?: string; env?: Env; takesInput?: boolean },
  ) {
    const stdin = takesInput ? "pipe" : "ignore";
    const leader = spawn(program, args, {
      cwd,
      env,
      detached: true,
      stdio: [stdin, "pipe", "pipe"],
    }) as typeof this.leader;
    this.leader = leader;
    live.add(this);
    leader.stdin?.on("error", () => undefined);
    this.closed = new Promise((resolve) => {
      leader.once("error", (error) => resolve(`could not start (${error.message})`));
      leader.once("close", (code, signal) => resolve(signal ? `was ended by ${signal}` : `exited with code ${code}`));
    });
  }

  get live(): boolean {
    return live.has(this);
  }

  /** Gives false if the group has gone. Its number may then pass to another, so it is never signalled again. */
  signal(signal: NodeJS.Signals | 0): boolean {
    if (!this.live) return false;
    if (signal === "SIGKILL" || !this.leader.pid) live.delete(this);
    try {
      return Boolean(this.leader.pid && process.kill(-this.leader.pid, signal));
    } catch {
      live.delete(this);
      return false;
    }
  }

  /** A process that left the group could hold the pipes open for ever. */
  dropOutput(): void {
    this.leader.stdout.destroy();
    this.leader.stderr.destroy();
  }
}
