import type { Setup } from "../../config/setup.js";
import { codeOf, ProemError } from "../../text/notice.js";
import type { Driver, Outcome, Turn } from "../../turn/turn.js";
import type { Harness } from "./harness.js";
import { Program } from "./program.js";
import { modelRefusal } from "./prompt.js";

export const lostThread = (): ProemError => new ProemError("thread-lost", "The harness no longer has the thread.");

/** For a harness that would show a file of the owner's to another audience. */
export const privateInstructions = ({ title }: Harness, path: string, reader: string): ProemError =>
  new ProemError(
    "harness-private",
    `${title} adds ${path} to every prompt, and a ${reader} must not get the owner's own instructions. Move that file, or use another harness for this chat.`,
  );

/** A driver from one attempt at a turn. If the stored thread is gone, a second attempt starts a new one. */
export function harnessDriver(
  harness: Harness,
  preview: Driver["preview"],
  attempt: (turn: Turn, program: Program, lost: boolean) => Promise<Outcome>,
): Driver {
  async function run(turn: Turn): Promise<Outcome> {
    const program = new Program(harness, turn.sources.setup);
    // Asking for the version can take a second, which a thread that is under way need not pay on every turn.
    const known = turn.session.state.thread?.name === harness.name;
    if (!known) await program.checkVersion(turn.signal);
    try {
      return await attempt(turn, program, false).catch((error) => {
        if (codeOf(error) !== "thread-lost") throw error;
        return attempt(turn, program, true);
      });
    } catch (error) {
      turn.signal.throwIfAborted();
      if (known && codeOf(error) === "harness-failed") await program.checkVersion(turn.signal);
      throw error;
    }
  }

  function check(setup: Setup, model?: string): void {
    const refusal = modelRefusal(setup, harness, model);
    if (refusal) throw new ProemError("bad-command", `${refusal.message} ${refusal.fix}`);
    // Looking for the program throws where it is absent, with the way to install it.
    if (!model) new Program(harness, setup);
  }
  return { preview, run, check };
}
