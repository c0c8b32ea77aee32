import { word } from "../text/quote.js";
import { sessionsSpawn } from "./sessions-spawn.js";
import { defineTool, param, withAliases } from "./tool.js";

export const subagents = defineTool({
  name: "subagents",
  description: "List your sub-agents, or cancel one by taskId.",
  parameters: param.object({ action: param.oneOf("list", "cancel"), taskId: param.string() }),
  offered: sessionsSpawn.offered,
  adapt(input) {
    if (input.action === "wait") throw new Error("There is no need to wait. End your turn, and the result will come.");
    return { ...withAliases(input, { taskId: ["target"] }), ...(input.action === "kill" && { action: "cancel" }) };
  },
  run({ action = "list", taskId }, { background, session }) {
    const own = background.children.filter(({ requester }) => requester === session.key);
    const listing = own
      .map(
        (child) =>
          `${child.session} (${word(child.label)}): ${child.status}, started ${Math.round((Date.now() - child.startedAt) / 1000)} s ago`,
      )
      .join("\n");
    if (action === "list") return listing || "You have no sub-agents.";
    const child = own.find((one) => one.status === "running" && (one.session === taskId || one.label === taskId));
    if (!child) throw new Error(`Give the taskId of a running sub-agent. ${listing || "There are none."}`);
    child.stop();
    return `Cancelled ${child.session}.`;
  },
});
