import type { LanguageModelV3, SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { ThinkingLevel } from "../prompt/facts.js";
import type { ModelFacts } from "../wire/catalogue.js";
import type { ModelSettings } from "../wire/model.js";

/** Where and how a model is reached. */
export interface Connection {
  baseURL: string;
  apiKey: string;
  /** Send the key as a bearer token, whatever the API's custom. */
  bearer?: boolean;
  headers?: Record<string, string>;
  fetch?: typeof fetch;
}

/** How hard a model is to think. `effort` is the nearest that it has, and absent where it is left to its default. */
export interface Thinking {
  level: ThinkingLevel;
  effort?: string;
  facts: ModelFacts;
}

/** What differs between one model API and another. */
export interface Api {
  /** Absent for an API that is reached only through the caller's own AI SDK model. */
  connect?(
    model: ModelSettings,
    connection: Connection,
  ): Promise<Pick<LanguageModelV3, "doStream"> & Partial<LanguageModelV3>>;
  options(thinking: Thinking, model: ModelSettings): SharedV3ProviderOptions;
  /** The limit on a reply where the catalogue has none, for an API that demands one. */
  maxTokens?: number;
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

const LADDER = ["minimal", "low", "medium", "high", "xhigh", "max"];

/** A model refuses an effort that it lacks. It gets the next one up, though never past `high` unasked. */
export function nearestEffort(level: ThinkingLevel, efforts = ["low", "medium", "high"]): string | undefined {
  if (level === "off") return undefined;
  const at = LADDER.indexOf(level === "adaptive" ? "medium" : level);
  const upwards = LADDER.slice(at, Math.max(at, LADDER.indexOf("high")) + 1);
  return [...upwards, ...LADDER.slice(0, at).reverse()].find((effort) => efforts.includes(effort));
}
