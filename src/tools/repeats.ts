import { clip } from "../text/clip.js";
import { ProemError } from "../text/notice.js";
import { oneLine } from "../text/quote.js";
import type { ToolCall, ToolResult } from "./call.js";

const WARN_AT = 3;
const STOP_AT = 6;

/** Watches one turn for a model that repeats a failing call. */
export class RepeatGuard {
  readonly #failures = new Map<string, number>();
  readonly #succeeded = new Set<string>();
  readonly #stopping = new AbortController();

  /** Aborts, with the cause, once warnings have not helped. */
  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  /** The result as the model should get it. */
  check({ name, input }: ToolCall, result: ToolResult): ToolResult {
    const asked = JSON.stringify([name, input]);
    if (!result.failed) {
      // Something new has worked, so what failed before may work now.
      if (!this.#succeeded.has(asked)) this.#failures.clear();
      this.#succeeded.add(asked);
      return result;
    }
    // Calls that end in one error are one mistake, however they vary. Unrelated commands may well fail alike.
    const mistake = name === "exec" ? asked : name + result.text;
    const times = (this.#failures.get(mistake) ?? 0) + 1;
    this.#failures.set(mistake, times);
    if (times < WARN_AT) return result;
    const cause = `The turn was stopped, because the model kept repeating a call of ${name} that fails. ${clip(oneLine(result.text), 300)}`;
    if (times >= STOP_AT) this.#stopping.abort(new ProemError("tool-loop", cause));
    const warning = `This call has now failed ${times} times. Do not repeat it. Try another way, or tell the user what is wrong.`;
    return { ...result, text: `${result.text}\n${warning}` };
  }
}
