import { chosenModel } from "../models/resolve.js";
import { param, type Tool } from "./tool.js";

export const sessionStatus: Tool<{ model?: string }> = {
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
  async run({ model }, { session, setup, reader }) {
    if (!model) return session.statusCard();
    if (reader !== "owner") throw new Error("Only the owner can switch the model.");
    await session.set({ model: chosenModel(setup, model) });
    return `${await session.statusCard()}\nThe switch takes effect with the next turn.`;
  },
};
