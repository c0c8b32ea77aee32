import type { LanguageModelV3, SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { ThinkingLevel } from "../prompt/facts.js";
import type { ModelSettings } from "../wire/cache.js";

export interface ModelConnection {
  baseURL: string;
  apiKey: string;
  /** Send the key as a bearer token, whatever the API's custom. */
  bearer?: boolean;
  headers?: Record<string, string>;
  fetch?: typeof fetch;
}

/** What differs between one model API and another. */
export interface Api {
  connect(model: ModelSettings, connection: ModelConnection): Promise<LanguageModelV3>;
  /** The limit on a reply, for an API that demands one. */
  maxTokens?(id: string): number;
  thinkingOptions(model: ModelSettings, level: ThinkingLevel): SharedV3ProviderOptions;
  /** It replays tool arguments as the very string that the model wrote, which a local server's cache needs. */
  rawArguments?: boolean;
  /** Unless told not to, it makes every optional argument of a tool required. */
  strictByDefault?: boolean;
}

/** Thinking levels for APIs that take a number of tokens. */
export const THINKING_BUDGETS: Record<ThinkingLevel, number> = {
  off: 0,
  minimal: 1024,
  low: 2048,
  medium: 8192,
  adaptive: 8192,
  high: 16_384,
  xhigh: 24_576,
  max: 24_576,
};

/** Thinking levels for APIs that take low, medium or high. */
export const THREE_EFFORTS: Record<ThinkingLevel, string | undefined> = {
  off: undefined,
  minimal: "low",
  low: "low",
  medium: "medium",
  adaptive: "medium",
  high: "high",
  xhigh: "high",
  max: "high",
};
