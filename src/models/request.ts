import type { LanguageModelV3CallOptions, LanguageModelV3FunctionTool } from "@ai-sdk/provider";
import { sha256 } from "../disk/hash.js";
import type { Prompt } from "../ledger/blocks.js";
import type { Layout } from "../ledger/layout.js";
import type { ThinkingLevel } from "../prompt/facts.js";
import { merge } from "../text/values.js";
import type { ModelMessage } from "../wire/ai-sdk.js";
import { aiSdkWire } from "../wire/ai-sdk.js";
import { withCaching } from "../wire/cache.js";
import type { ModelSettings } from "../wire/model.js";
import { factsOf, isCompatible } from "../wire/model.js";
import { nearestEffort, THINKING_BUDGETS } from "./api.js";
import { apiOf, connect } from "./apis.js";
import { changeOptions, RESERVED_TOOL } from "./changes.js";
import { historyFor } from "./history.js";
import { namedFor } from "./sdk.js";

/** All that decides a request's body. */
export interface ModelRequest {
  model: ModelSettings;
  thinking: ThinkingLevel;
  layout: Layout<ModelMessage>;
}

/** The same for every request that shares a head, so that a provider sends them to one cache. */
export const cacheKeyOf = ({ stable }: Pick<Prompt, "stable">): string => `proem-${sha256(stable).slice(0, 24)}`;

export function callOptions({ model, thinking, layout }: ModelRequest): LanguageModelV3CallOptions {
  const api = apiOf(model);
  const cached = withCaching(model, layout.system, historyFor(model, layout), cacheKeyOf(layout.system));
  const facts = factsOf(model);
  const level = model.reasoning === false ? "off" : thinking;
  const thinks = { level, effort: nearestEffort(level, facts.efforts), facts };
  // Claude's thinking budget comes on top of the reply's limit, and the two together must fit.
  const budget = facts.thinksByBudget && facts.cache === "marks" && !isCompatible(model) ? THINKING_BUDGETS[level] : 0;
  const room = budget && facts.output && facts.output > budget ? facts.output - budget : Number.POSITIVE_INFINITY;
  const strict = api.strictByDefault ? false : undefined;
  const tools = layout.tools.map((tool) => ({ ...aiSdkWire.tool(tool), strict }) as LanguageModelV3FunctionTool);
  if (layout.mutableTools && model.api === "anthropic-messages") tools.push(RESERVED_TOOL);
  const { toolChoice, providerOptions } = changeOptions(model, layout);
  return {
    toolChoice,
    prompt: cached.prompt,
    tools: tools.length ? tools : undefined,
    maxOutputTokens: model.maxTokens && Math.min(model.maxTokens, room),
    temperature: model.temperature,
    providerOptions: namedFor(model, merge(merge(cached.providerOptions, providerOptions), api.options(thinks, model))),
  };
}

/** The exact body of a request, taken from the provider's own code. Nothing is sent. */
export async function requestBody(request: ModelRequest): Promise<string> {
  // Only the caller's model knows its body, so this is what it is handed.
  if (request.model.sdk) return JSON.stringify(callOptions(request));
  let body: string | undefined;
  const capture: typeof fetch = async (_, init) => {
    body = String(init?.body);
    throw new Error("captured");
  };
  const model = await connect(request.model, {
    baseURL: "http://127.0.0.1",
    apiKey: "unused",
    fetch: capture,
  });
  try {
    await model.doStream(callOptions(request));
  } catch (error) {
    if (body === undefined) throw error;
  }
  return body ?? "";
}
