import type { Assembly } from "../../assemble/assemble.js";
import { connectionFor } from "../../models/connection.js";
import { ModelError } from "../../models/errors.js";
import { modelRefs, resolveModel } from "../../models/resolve.js";
import { messageOf } from "../../text/notice.js";
import { assembleTurn } from "../../turn/plan.js";
import type { Turn } from "../../turn/turn.js";
import type { Usage } from "../../wire/wire.js";

/** The models that a turn may go on with. A turn or session that names its model has none. */
export class Fallbacks {
  readonly #turn: Turn;
  readonly #left: string[];

  constructor(turn: Turn) {
    this.#turn = turn;
    this.#left = turn.facts.model ? [] : modelRefs(turn.sources.setup.settings.model).slice(1);
  }

  /** The next that can be called. It rethrows an error that is not a model's, or that no fallback is left for. */
  after(error: unknown): string {
    if (!(error instanceof ModelError)) throw error;
    const { notice, sources } = this.#turn;
    for (let next = this.#left.shift(); next; next = this.#left.shift()) {
      try {
        connectionFor(sources.setup, resolveModel(sources.setup, next).settings);
      } catch (refusal) {
        notice({
          level: "warning",
          code: "model-fallback",
          message: `A fallback is passed over. ${messageOf(refusal)}`,
        });
        continue;
      }
      notice({ level: "warning", code: "model-fallback", message: `${error.message} Trying ${next}.` });
      return next;
    }
    throw error;
  }
}

/** Compacts a session's history, with a fallback if need be. It gives the model that wrote the summary. */
export async function compactWith(
  fallbacks: Fallbacks,
  turn: Turn,
  assembly: Assembly,
  focus?: string,
): Promise<{ usage: Usage; model?: string }> {
  const { compact } = await import("./compaction.js");
  try {
    return { usage: await compact(turn, assembly, focus), model: assembly.model?.ref };
  } catch (error) {
    const facts = { ...turn.facts, model: fallbacks.after(error) };
    return compactWith(fallbacks, turn, await assembleTurn({ ...turn, facts }), focus);
  }
}
