import { addUsage } from "../session/state.js";
import { ProemError } from "../text/notice.js";
import { splitThinking } from "../text/thinking.js";
import { saysNothing } from "./reply.js";
import { thinkingFilter } from "./think-filter.js";
import type { Driver, Outcome, Turn } from "./turn.js";

const ASK_AGAIN = "Your last reply was empty. Give your answer now.";
const EMPTY_REPLY = {
  twice: "The model gave an empty reply, and again when it was asked once more. Try again, or use another model.",
  filter: "The provider's filter stopped the reply before it had any text. Reword the message.",
  length: "The reply reached its length limit before it had any text. Raise params.maxTokens.",
};

/** Runs a driver once, with `<think>` blocks taken for reasoning. */
async function ask(turn: Turn, driver: Driver): Promise<Outcome> {
  const shown = (turn.facts.reasoning ?? turn.sources.setup.settings.reasoningDefault ?? "off") !== "off";
  const filter = thinkingFilter((event) => (shown || event.type !== "reasoning") && turn.emit(event));
  const outcome = await driver.run({ ...turn, emit: filter.push });
  filter.flush();
  return { ...outcome, text: splitThinking(outcome.text).text };
}

/** Runs a driver until it has an answer. A model that means to be silent says so, so an empty reply is a failure. */
export async function answer(turn: Turn, driver: Driver): Promise<Outcome> {
  const isEmpty = ({ text, ended }: Outcome): boolean => ended !== "step-limit" && saysNothing(text);
  const first = await ask(turn, driver);
  const { chat, delivery, trigger = "user" } = turn.facts;
  if (!isEmpty(first) || delivery === "message-tool") return first;
  // To press for an answer would make the model speak in a group where nobody addressed it.
  if (chat === "group" && trigger === "user" && !first.ended) {
    turn.notice({ level: "warning", code: "empty-reply", message: "The model's reply was empty, so nothing is said." });
    return first;
  }
  const facts = { ...turn.facts, senderId: undefined, senderName: undefined, messageId: undefined };
  const last = first.ended ? first : await ask({ ...turn, facts, message: ASK_AGAIN, parts: undefined }, driver);
  if (last.ended !== "step-limit" && isEmpty(last))
    throw new ProemError("empty-reply", EMPTY_REPLY[last.ended ?? "twice"]);
  return { ...last, usage: addUsage(first.usage, last.usage), decision: first.decision };
}
