import { toolSettings } from "../config/agents.js";
import { defineTool, param } from "./tool.js";

export const updatePlan = defineTool({
  name: "update_plan",
  description:
    "Keep a plan, only for non-trivial multi-step work. Skip it for simple one-step work. At most one step is in_progress. Do not repeat the plan after each update.",
  parameters: param.object(
    {
      plan: param.list(
        param.object(
          { step: param.string(), status: param.oneOf("pending", "in_progress", "completed") },
          "step",
          "status",
        ),
      ),
      explanation: param.string(),
    },
    "plan",
  ),
  offered({ setup }) {
    const { experimental, updatePlan } = toolSettings(setup.config, setup.settings);
    return experimental?.planTool ?? updatePlan ?? false;
  },
  // The plan lives in the call itself, which the history keeps and the host sees as an event.
  run({ plan }) {
    if (plan.filter(({ status }) => status === "in_progress").length > 1)
      throw new Error("At most one step may be in_progress.");
    return `Plan updated: ${plan.filter(({ status }) => status === "completed").length} of ${plan.length} steps completed.`;
  },
});
