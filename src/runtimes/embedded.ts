import { toolSettings } from "../config/agents.js";
import { closingItems, resultPart, textOf, unansweredCalls } from "../session/transcript.js";
import { Exchange } from "./exchange.js";
import { runToolCall } from "./tool-runner.js";
import type { Harness } from "./turn.js";

/** Proem's own loop: ask the model, run its tools, and ask again until it has no more calls. */
export const embedded: Harness = async (turn) => {
  const { session, signal, setup } = turn;
  const exchange = new Exchange(turn);
  await exchange.prepare();
  const { maxSteps = 100 } = toolSettings(setup.config, setup.settings);

  for (let step = 1; ; step++) {
    const reply = await exchange.next();
    if (reply.filtered)
      turn.notice({ level: "warning", code: "reply-filtered", message: "The provider's filter stopped the reply." });
    if (reply.cutShort)
      turn.notice({
        level: "warning",
        code: "reply-cut",
        message: "The reply reached its length limit.",
        fix: "Raise params.maxTokens.",
      });

    const calls = unansweredCalls(session.state.items);
    for (const call of calls) {
      if (signal.aborted) break;
      const { text, failed } = await runToolCall(turn, exchange.assembly, {
        id: call.toolCallId,
        name: call.toolName,
        input: call.input,
      });
      // Each result is stored at once, since the call may have changed the world.
      await session.commit({
        items: [{ kind: "message", message: { role: "tool", content: [resultPart(call, text, failed)] } }],
      });
    }
    if (signal.aborted && calls.length) {
      await session.commit({ items: closingItems(session.state.items) });
      signal.throwIfAborted();
    }
    if (calls.length && step < maxSteps) continue;
    if (calls.length) {
      const message = `The turn was stopped after ${maxSteps} requests to the model.`;
      turn.notice({ level: "warning", code: "step-limit", message, fix: "Ask it to go on, or raise tools.maxSteps." });
    }
    return {
      text: textOf({ role: "assistant", content: reply.content }),
      ended: calls.length ? "step-limit" : reply.filtered ? "filter" : reply.cutShort ? "length" : undefined,
      usage: exchange.usage,
      decision: exchange.decision,
      assembly: exchange.assembly,
    };
  }
};
