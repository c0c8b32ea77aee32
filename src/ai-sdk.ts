import type { LanguageModelV3Middleware, LanguageModelV3Prompt } from "@ai-sdk/provider";
import { type Agent, coreOf } from "./agent/agent.js";
import { withCaching } from "./models/request.js";
import type { TurnFacts } from "./runtimes/options.js";
import { prepare } from "./runtimes/own-loop.js";
import type { Notice } from "./text/notice.js";
import { merge } from "./text/values.js";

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
 * session, in `providerOptions.proem`.
 */
export function proemMiddleware(
  agent: Agent,
  { onNotice, ...facts }: MiddlewareOptions = {},
): LanguageModelV3Middleware {
  const seen = new Set<string>();
  const warnOnce = ({ level, message }: Notice): void => {
    if (level !== "info" && seen.size < seen.add(message).size) console.warn(`proem: ${message}`);
  };
  return {
    specificationVersion: "v3",
    async transformParams({ params, model }) {
      const { proem: own, ...providerOptions } = params.providerOptions ?? {};
      const tools = (params.tools ?? []).map((tool) =>
        tool.type === "function"
          ? { name: tool.name, description: tool.description ?? "", parameters: { ...tool.inputSchema } }
          : tool.name,
      );
      const api = APIS.find(([pattern]) => pattern.test(model.provider))?.[1] ?? "openai-completions";
      const request = {
        ...facts,
        ...own,
        model: `${model.provider.split(".")[0]}/${model.modelId}`,
        messages: params.prompt,
        tools,
      };
      const {
        system,
        stable,
        dynamic,
        messages,
        notices,
        model: resolved,
      } = await prepare(coreOf(agent), request, api);
      notices.forEach(onNotice ?? warnOnce);
      const cached = resolved && withCaching(resolved.settings, { text: system, stable, dynamic }, messages);
      return {
        ...params,
        prompt: cached?.prompt as LanguageModelV3Prompt,
        providerOptions: merge(cached?.providerOptions, providerOptions),
      };
    },
  };
}
