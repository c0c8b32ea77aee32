import type { Assembly } from "../assemble/assemble.js";
import type { Layout } from "../ledger/layout.js";
import { connectionFor } from "../models/connection.js";
import type { ModelRequest } from "../models/request.js";
import type { Model } from "../models/resolve.js";
import type { ModelRoute } from "../models/route.js";
import type { ThinkingLevel } from "../prompt/facts.js";
import { ProemError } from "../text/notice.js";
import type { ModelSettings } from "../wire/model.js";
import type { Plan, Turn } from "./turn.js";

export function requireModel({ model }: Assembly): Model {
  if (model) return model;
  throw new ProemError(
    "no-model",
    "No model is set. Pass --model, such as anthropic/claude-sonnet-5-6 with ANTHROPIC_API_KEY set, set agents.defaults.model in the config, or pass --harness.",
  );
}

/** A model's settings for one request, with the lifetime that the ledger chose. */
export function settingsOf(assembly: Assembly, { long }: Pick<Layout, "long">): ModelSettings {
  const { settings } = requireModel(assembly);
  const cacheRetention = long && settings.cacheRetention === "short" ? "long" : settings.cacheRetention;
  return { ...settings, cacheRetention, window: settings.api === "ollama" ? assembly.window : undefined };
}

/** How a turn reaches its model. It throws where it cannot, with what is missing. */
export function routeOf(
  { runtime, session, sources }: Pick<Turn, "runtime" | "sources"> & { session: { key: string } },
  assembly: Assembly,
): ModelRoute {
  const { ref, settings, limits } = requireModel(assembly);
  const via = settings.sdk ? runtime.clients.get(session.key, ref) : connectionFor(sources.setup, settings);
  if (via) return { via, limits };
  const fix = "Pass that model to this call, or to openAgent so that every turn has it, or name another.";
  throw new ProemError("no-model", `This turn needs the AI SDK model ${settings.sdk}/${settings.id}. ${fix}`);
}

/** The request for a plan. A preview and the model loop make it in this one way. */
export const modelRequest = ({ assembly, layout }: Pick<Plan, "assembly" | "layout">): ModelRequest => ({
  model: settingsOf(assembly, layout),
  thinking: (layout.effort as ThinkingLevel | undefined) ?? assembly.inputs.thinking ?? "off",
  layout,
});
