import { THINKING_LEVELS } from "../prompt/facts.js";
import { isSandboxed } from "./sandbox-facts.js";
import { defineTool, isSet, param, withAliases } from "./tool.js";

export const sessionsSpawn = defineTool({
  name: "sessions_spawn",
  description:
    "Start a sub-agent in the background. It sees only the task, so include all it needs. Its result is sent to you.",
  parameters: param.object(
    {
      task: param.string(),
      label: param.string(),
      model: param.string(),
      thinking: param.oneOf(...THINKING_LEVELS.slice(0, 5)),
    },
    "task",
  ),
  offered: ({ setup, depth }) => depth < (setup.settings.subagents?.maxSpawnDepth ?? 1),
  adapt(input, { setup }) {
    // To ignore these would give another sub-agent than the one that was asked for.
    if ((input.agentId || setup.agentId) !== setup.agentId || (input.runtime || "subagent") !== "subagent") {
      throw new Error("A sub-agent is always a copy of this agent. Leave out agentId and runtime.");
    }
    if (input.context === "fork" || isSet(input.attachments))
      throw new Error("A sub-agent cannot see this chat or attachments. Put what it needs in the task.");
    if (input.sandbox === "require" && !isSandboxed(setup, "subagent"))
      throw new Error("Sub-agents have no sandbox here.");
    const task = input.task && input.cwd ? `${input.task}\n\nWork in the folder ${input.cwd}.` : input.task;
    return { ...withAliases(input, { label: ["taskName"] }), task };
  },
  async run(input, { session }) {
    if (!input.task.trim()) throw new Error("Give a task.");
    const child = await session.spawn(input);
    return `Started ${child.session}. Its result will come to you in a later turn, so do not wait or poll.`;
  },
});
