import type { LanguageModelV3Middleware, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { type Agent, coreOf } from "./agent/agent.js";
import { withCaching } from "./models/request.js";
import type { Model } from "./models/resolve.js";
import { checkFacts } from "./runtimes/fact-table.js";
import type { TurnFacts } from "./runtimes/options.js";
import { prepare } from "./runtimes/own-loop.js";
import { overDefaults } from "./runtimes/speaker.js";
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

/** Anthropic takes four cache marks. The caller's own would use them up before the one at the end, which matters most. */
function unmarked<T extends { providerOptions?: SharedV3ProviderOptions; content?: unknown }>(value: T): T {
  const own = Array.isArray(value.content) ? { ...value, content: value.content.map(unmarked) } : value;
  if (!value.providerOptions?.anthropic) return own;
  const { cacheControl: _, cache_control: __, ...anthropic } = value.providerOptions.anthropic;
  return { ...own, providerOptions: { ...value.providerOptions, anthropic } };
}

/**
 * Gives a model the workspace's prompt and a cache that stays warm. A call can set its own facts, such as its
 * session, in `providerOptions.proem`. Where the workspace has private files, one of the two must say who speaks.
 */
export function proemMiddleware(
  agent: Agent,
  { onNotice, ...facts }: MiddlewareOptions = {},
): LanguageModelV3Middleware {
  checkFacts(facts);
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
        ...overDefaults((await coreOf(agent).sources()).setup.config, facts, own as TurnFacts),
        model: `${provider}/${model.modelId}`,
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
      } = await prepare(coreOf(agent), request, { api, shared: true });
      notices.forEach(onNotice ?? warnOnce);
      const { settings } = resolved as Model;
      const history = settings.cacheRetention === "none" ? messages : messages.map(unmarked);
      const cached = withCaching(settings, { text: system, stable, dynamic }, history);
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
