import type { LanguageModelV3CallOptions } from "@ai-sdk/provider";
import type { Agent } from "./agent/agent.js";
import { runtimes } from "./agent/agent.js";
import { withReasoningFields } from "./models/history.js";
import { cacheKeyOf } from "./models/request.js";
import type { Model } from "./models/resolve.js";
import { namedFor, sdkRef } from "./models/sdk.js";
import type { TurnFacts } from "./session/facts.js";
import { checkFacts } from "./session/facts.js";
import type { Notice } from "./text/notice.js";
import { merge } from "./text/values.js";
import { prepare } from "./turn/prepare.js";
import type { Prepared } from "./turn/prepared.js";
import type { ModelMessage } from "./wire/ai-sdk.js";
import { aiSdkWire } from "./wire/ai-sdk.js";
import { withCaching } from "./wire/cache.js";
import { asksLong, unmarked } from "./wire/marks.js";
import type { ModelSettings } from "./wire/model.js";
import { setsMarks } from "./wire/model.js";
import { splitSystem } from "./wire/wire.js";

export interface MiddlewareOptions extends Omit<TurnFacts, "tools" | "toolsWithin" | "harness" | "model"> {
  /** Gets the notices of each call. Default: warnings and errors go to standard error, once each. */
  onNotice?(notice: Notice): void;
}

/** The part of a call that the middleware reads. It is the same in versions 6 and 7 of the AI SDK. */
interface CallParams {
  prompt: readonly object[];
  tools?: readonly object[];
  providerOptions?: object;
}

export interface ProemMiddleware {
  readonly specificationVersion: "v3";
  transformParams<Params extends CallParams>(call: {
    params: Params;
    model: { provider: string; modelId: string };
  }): Promise<Params>;
}

/** A call without the marks on itself and its tools, and without the one that Vercel's gateway can be asked to add. */
function withoutMarks(params: LanguageModelV3CallOptions): LanguageModelV3CallOptions {
  const own = unmarked({ ...params, tools: unmarked(params.tools) });
  // This is a copy by now.
  delete own.providerOptions?.gateway?.caching;
  return own;
}

/** A call with Proem's prompt, and with at least as much caching as it came with. */
function cachedCall(
  params: LanguageModelV3CallOptions,
  model: ModelSettings,
  prepared: Prepared<ModelMessage>,
): LanguageModelV3CallOptions {
  const system = { text: prepared.system, stable: prepared.stable, dynamic: prepared.dynamic };
  const history = prepared.messages.map((message) => withReasoningFields(message, model));
  const { prompt, providerOptions: cached } = withCaching(model, system, history, cacheKeyOf(system));
  const own = setsMarks(model) ? withoutMarks(params) : params;
  // The caller's system messages have become the end of the system text, so their options go there.
  const options = splitSystem(params.prompt).system.map(({ providerOptions }) => ({ providerOptions }));
  const last = prompt.length - history.length - 1;
  prompt[last] = (setsMarks(model) ? unmarked(options) : options).reduce<ModelMessage>(
    (all, one) => merge(all, one),
    prompt[last] as ModelMessage,
  );
  const named = namedFor(model, cached);
  // Azure's provider reads only one of these two.
  if (own.providerOptions?.azure && named.openai) named.azure = named.openai;
  return { ...own, prompt, providerOptions: merge(named, own.providerOptions) };
}

/**
 * Gives a model the workspace's prompt and a cache that stays warm. A call can set its own facts, such as its
 * session, in `providerOptions.proem`. Where the workspace has private files, one of the two must say who speaks.
 */
export function proemMiddleware(agent: Agent, { onNotice, ...facts }: MiddlewareOptions = {}): ProemMiddleware {
  checkFacts(facts);
  const runtime = runtimes.get(agent);
  if (!runtime) throw new TypeError("Expected an agent from openAgent().");
  const seen = new Set<string>();
  const warnOnce = ({ level, message }: Notice): void => {
    if (level !== "info" && seen.size < seen.add(message).size) console.warn(`proem: ${message}`);
  };
  return {
    specificationVersion: "v3",
    async transformParams<Params extends CallParams>(call: {
      params: Params;
      model: { provider: string; modelId: string };
    }) {
      const params = call.params as CallParams as LanguageModelV3CallOptions;
      const { proem: own = {}, ...providerOptions } = params.providerOptions ?? {};
      const request = {
        ...(await agent.withDefaults(facts, own as TurnFacts)),
        model: sdkRef(call.model),
        messages: params.prompt,
        tools: params.tools,
      };
      const prepared = await prepare(runtime, request, { wire: aiSdkWire, longCache: asksLong(params), shared: true });
      const { settings } = prepared.model as Model;
      prepared.notices.forEach(onNotice ?? warnOnce);
      return cachedCall(
        { ...params, tools: params.tools && (prepared.tools as typeof params.tools), providerOptions },
        settings,
        prepared,
      ) as CallParams as Params;
    },
  };
}
