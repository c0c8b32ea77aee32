import type { LanguageModelV3Middleware } from "@ai-sdk/provider";
import type { Agent } from "./agent/agent.js";
import { runtimes } from "./agent/agent.js";
import { cacheKeyOf } from "./models/request.js";
import type { Model } from "./models/resolve.js";
import type { TurnFacts } from "./session/facts.js";
import { checkFacts } from "./session/facts.js";
import type { Notice } from "./text/notice.js";
import { merge } from "./text/values.js";
import { prepare } from "./turn/prepare.js";
import { aiSdkWire } from "./wire/ai-sdk.js";
import { withCaching } from "./wire/cache.js";

export interface MiddlewareOptions extends Omit<TurnFacts, "tools" | "toolsWithin" | "harness" | "model"> {
  /** Gets the notices of each call. Default: warnings and errors go to standard error, once each. */
  onNotice?(notice: Notice): void;
}

/** The AI SDK's names for the APIs whose caches take marks or keys. */
const APIS: [RegExp, string][] = [
  [/anthropic/, "anthropic-messages"],
  [/^openai\.responses/, "openai-responses"],
  [/^openai\.chat/, "openai-chat"],
  [/^google/, "google-generative-ai"],
];

/**
 * Gives a model the workspace's prompt and a cache that stays warm. A call can set its own facts, such as its
 * session, in `providerOptions.proem`. Where the workspace has private files, one of the two must say who speaks.
 */
export function proemMiddleware(
  agent: Agent,
  { onNotice, ...facts }: MiddlewareOptions = {},
): LanguageModelV3Middleware {
  checkFacts(facts);
  const runtime = runtimes.get(agent);
  if (!runtime) throw new TypeError("Expected an agent from openAgent().");
  const seen = new Set<string>();
  const warnOnce = ({ level, message }: Notice): void => {
    if (level !== "info" && seen.size < seen.add(message).size) console.warn(`proem: ${message}`);
  };
  return {
    specificationVersion: "v3",
    async transformParams({ params, model }) {
      const { proem: own = {}, ...providerOptions } = params.providerOptions ?? {};
      const tools = (params.tools ?? []).map((tool) =>
        tool.type === "function"
          ? { name: tool.name, description: tool.description ?? "", parameters: { ...tool.inputSchema } }
          : tool.name,
      );
      const api = APIS.find(([pattern]) => pattern.test(model.provider))?.[1] ?? "openai-completions";
      const [provider = ""] = model.provider.split(".");
      const request = {
        ...(await agent.withDefaults(facts, own as TurnFacts)),
        model: `${provider}/${model.modelId}`,
        messages: params.prompt,
        tools,
      };
      const prepared = await prepare(runtime, request, { wire: aiSdkWire, api, shared: true });
      prepared.notices.forEach(onNotice ?? warnOnce);
      const system = { text: prepared.system, stable: prepared.stable, dynamic: prepared.dynamic };
      const cached = withCaching((prepared.model as Model).settings, system, prepared.messages, cacheKeyOf(system));
      // A compatible provider reads its options under the name that its caller gave it.
      const { compatible, ...named } = cached.providerOptions;
      return {
        ...params,
        prompt: cached.prompt,
        providerOptions: merge({ ...named, ...(compatible && { [provider]: compatible }) }, providerOptions),
      };
    },
  };
}
