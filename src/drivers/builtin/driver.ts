import { toolSettings } from "../../config/agents.js";
import { surroundingsOf } from "../../session/facts.js";
import type { OpenSession } from "../../session/sessions.js";
import type { SessionState } from "../../session/state.js";
import { closingItems, resultItem, turnStart, unansweredCalls } from "../../session/transcript.js";
import { codeOf } from "../../text/notice.js";
import { assembleTurn, planTurn } from "../../turn/plan.js";
import { renewingDuring } from "../../turn/renewal.js";
import { runToolCall } from "../../turn/tool-calls.js";
import type { Driver, Outcome, Turn } from "../../turn/turn.js";
import { textOf } from "../../wire/messages.js";
import { compactWith, Fallbacks } from "./fallbacks.js";
import { ModelLoop } from "./model-loop.js";

/** A model goes on declining for as long as the cause is in the history, which may be a tool's result or a damaged image. */
async function removeTurn(session: OpenSession, error: Error): Promise<void> {
  const keep = turnStart(session.state.items);
  await session.commit({ keep, set: { latest: { date: null } } });
  error.message += " The turn's earlier calls have run, and the turn was taken out of the history.";
}

/** Asks the model, runs its tools, and asks again until it has no more calls. */
async function run(turn: Turn): Promise<Outcome> {
  const { session, signal, notice } = turn;
  const { config, settings } = turn.sources.setup;
  const { maxSteps = 100 } = toolSettings(config, settings);
  const loop = new ModelLoop(turn);
  await loop.begin();

  let attached = false;
  for (let step = 1; ; step++) {
    const scan = turn.sources.scan();
    const { content, ended } = await loop.next().catch(async (error) => {
      const isStuck = codeOf(error) === "model-declined" || (codeOf(error) === "request-refused" && attached);
      if (isStuck && step > 1) await removeTurn(session, error);
      throw error;
    });
    if (ended === "filter")
      notice({ level: "warning", code: "reply-filtered", message: "The provider's filter stopped the reply." });
    if (ended === "length")
      notice({
        level: "warning",
        code: "reply-cut",
        message: "The reply reached its length limit.",
        fix: "Raise params.maxTokens.",
      });

    const { assembly, decision, usage } = loop;
    const calls = unansweredCalls(session.state.items);
    // Calls without results cannot be sent, so a renewal repeats the request that led to them.
    const sent = session.state.items.slice(0, -1);
    const asSent = (): SessionState => ({
      ...session.state,
      items: sent,
      usedAt: Math.max(session.state.asked?.at ?? 0, session.state.renewedAt ?? 0),
    });
    for (const call of calls) {
      if (signal.aborted) break;
      const { toolCallId: id, toolName: name, input } = call;
      const { text, failed, files } = await renewingDuring(
        turn,
        assembly,
        { state: asSent(), scan },
        runToolCall(turn, assembly, { id, name, input }),
      );
      attached ||= Boolean(files);
      // Each result is stored at once, since the call may have changed the world.
      await session.commit({ items: [resultItem([call], text, failed, files)] });
    }
    if (signal.aborted && calls.length) {
      await session.commit({ items: closingItems(session.state.items) });
      signal.throwIfAborted();
    }
    if (calls.length && step < maxSteps) continue;
    if (calls.length) {
      const message = `The turn was stopped after ${maxSteps} requests to the model.`;
      notice({
        level: "warning",
        code: "step-limit",
        message,
        fix: "Ask it to go on, or raise tools.maxSteps.",
      });
    }
    return { text: textOf({ content }), ended: calls.length ? "step-limit" : ended, usage, decision, assembly };
  }
}

/** Proem's own loop. */
export const driver: Driver = {
  preview: async (turn, { api, adjust } = {}) => planTurn(turn, await assembleTurn(turn, { api, adjust })),
  run,
  async compact(turn, focus) {
    // The summary is asked of the model, and under the prompt, that the last turn had.
    const facts = { ...surroundingsOf(turn.session.state.facts), ...turn.facts };
    const asLast = { ...turn, facts };
    return (await compactWith(new Fallbacks(asLast), asLast, await assembleTurn(asLast), focus)).usage;
  },
};
