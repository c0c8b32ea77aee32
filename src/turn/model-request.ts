import type { Assembly } from "../assemble/assemble.js";
import type { ModelRequest } from "../models/request.js";
import type { Model } from "../models/resolve.js";
import { ProemError } from "../text/notice.js";
import type { Plan } from "./turn.js";

export function requireModel({ model }: Assembly): Model {
  if (model) return model;
  throw new ProemError(
    "no-model",
    "No model is set. Pass --model, such as anthropic/claude-sonnet-5 with ANTHROPIC_API_KEY set, set agents.defaults.model in the config, or pass --harness.",
  );
}

/** The request for a plan. A preview and the model loop make it in this one way. */
export const modelRequest = ({ assembly, layout }: Pick<Plan, "assembly" | "layout">): ModelRequest => ({
  model: requireModel(assembly).settings,
  thinking: assembly.inputs.thinking ?? "off",
  layout,
});
