// Mistral and Groq, which both refuse fields that they do not know. Neither reports a cache here.
import { callRules, callsIn, chat } from "./chat.js";
import { tokensOf } from "./prompt.js";

const uncached = {
  ...chat,
  usage: (_, blocks) => ({ input: tokensOf(blocks), cached: 0, written: 0 }),
  alwaysCounts: true,
};

/** The first of these fields that a message has, with that message's index and role. */
function foreignField({ body }, names) {
  for (const [index, message] of body.messages.entries()) {
    const name = names.find((one) => one in message);
    if (name) return { index, role: message.role, name };
  }
}

const MAY_FOLLOW = {
  system: ["system", "user", "assistant"],
  user: ["system", "user", "assistant"],
  assistant: ["user", "assistant", "tool"],
  tool: ["assistant", "tool"],
};

export const mistral = {
  ...uncached,
  *rules(call) {
    const { messages } = call.body;
    const extra = foreignField(call, ["reasoning_content", "reasoning", "reasoning_details"]);
    if (extra) {
      const [msg, loc] = ["Extra inputs are not permitted", ["body", "messages", extra.index, extra.role, extra.name]];
      yield { status: 422, message: `${loc.join(".")}: ${msg}`, detail: [{ type: "extra_forbidden", loc, msg }] };
    }
    for (const { id } of callsIn(messages)) {
      if (/^[a-z\d]{9}$/i.test(id)) continue;
      const message = `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`;
      yield { message, type: "invalid_function_call", code: "3280" };
    }
    yield* callRules(call);
    for (const [index, { role }] of messages.entries()) {
      const before = messages[index - 1]?.role ?? "system";
      if (MAY_FOLLOW[before].includes(role)) continue;
      yield { message: `Unexpected role '${role}' after role '${before}'`, type: "invalid_request_message_order" };
    }
  },
  error: ({ message, detail, type = "invalid_request_error", code = null }) => ({
    object: "error",
    message: detail ? { detail } : message,
    type,
    param: null,
    code,
  }),
  callId: (serial, index) => `c${String(serial).padStart(5, "0")}${String(index).padStart(3, "0")}`,
};

export const groq = {
  ...uncached,
  *rules(call) {
    const { index, role, name } = foreignField(call, ["reasoning_content", "reasoning_details"]) ?? {};
    if (name) {
      yield `'messages.${index}' : for 'role:${role}' the following must be satisfied[('messages.${index}' : property '${name}' is unsupported)]`;
    }
    yield* callRules(call);
  },
};
