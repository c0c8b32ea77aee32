import { THINKING_LEVELS } from "../prompt/facts.js";
import { param, type Tool } from "./tool.js";

export const sessionsSpawn: Tool<{ task: string; label?: string; model?: string; thinking?: string }> = {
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
  async run(input, { session }) {
    const child = await session.spawn(input);
    return `Started ${child.session}. Its result will come to you in a later turn, so do not wait or poll.`;
  },
};
