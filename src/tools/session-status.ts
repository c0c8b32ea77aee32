import { chosenModel } from "../models/connection.js";
import { type CallContext, defineTool, param } from "./tool.js";

/** The model that a call names, or null for the default. */
export function permittedModel(name: string, { session, setup, reader }: CallContext): string | null {
  if (reader !== "owner") throw new Error("Only the owner can switch the model.");
  return chosenModel(setup, name, session.facts.harness);
}

export const sessionStatus = defineTool({
  name: "session_status",
  description:
    'Show the current date and time, model and usage. Give model to switch this session to it; "default" switches back.',
  parameters: param.object({ model: param.string() }),
  adapt(input, { session, setup }) {
    const own = ["current", session.key, `agent:${setup.agentId}:${session.key}`];
    if (input.sessionKey && !own.includes(String(input.sessionKey)))
      throw new Error("Only this session can be shown. Leave out sessionKey.");
    return input;
  },
  async run({ model }, context) {
    const { session } = context;
    if (!model) return session.statusCard();
    await session.chooseModel(permittedModel(model, context));
    return `${await session.statusCard()}\nThe switch takes effect with the next turn.`;
  },
});
