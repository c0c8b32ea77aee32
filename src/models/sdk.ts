import type { SharedV3ProviderOptions } from "@ai-sdk/provider";
import { ProemError } from "../text/notice.js";
import { makerOf } from "../wire/catalogue.js";
import type { ModelSettings } from "../wire/model.js";

/** A model of the AI SDK, version 6 or 7. */
export interface LanguageModel {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<unknown>;
}

/** Begins the name of a caller's own model, so that it is never taken for one that Proem should connect to itself. */
export const SDK_PREFIX = "sdk:";

/** The name under which facts and sessions know a caller's model. */
export const sdkRef = ({ provider, modelId }: Pick<LanguageModel, "provider" | "modelId">): string =>
  `${SDK_PREFIX}${provider.replaceAll("/", "-")}/${modelId}`;

/** A model as its name and, where it is the caller's own, the object. */
export function splitModel(model: string | LanguageModel | undefined): [string | undefined, LanguageModel?] {
  if (typeof model !== "object" || !model) return [model];
  if (["v3", "v4"].includes(model.specificationVersion) && typeof model.doStream === "function")
    return [sdkRef(model), model];
  throw new ProemError("bad-facts", "model must be provider/id, or a language model of the AI SDK, version 6 or 7.");
}

/** By the SDK's name for a provider, the API whose options it reads. */
const ROUTES: [RegExp, string][] = [
  [/^(amazon-)?bedrock$/, "bedrock"],
  [/\.responses$/, "openai-responses"],
  [/^(openai|azure)\.chat/, "openai-chat"],
  [/^openrouter/, "openrouter"],
  [/(?<!^google.*)\.chat$/, "openai-completions"],
  [/anthropic|\.messages$/i, "anthropic-messages"],
  [/^google|^vertex/, "google-generative-ai"],
];

/** Vercel's gateway hands each maker its own options. */
const MAKERS: Record<string, string> = { anthropic: "anthropic", openai: "openai.responses", google: "google" };

export function sdkApi(provider: string, id: string): string {
  const name = provider === "gateway" ? (MAKERS[makerOf(id) ?? ""] ?? "") : provider;
  return ROUTES.find(([pattern]) => pattern.test(name))?.[1] ?? "unknown";
}

/** Provider options under the names that the model reads them by. A compatible provider has the one that its caller gave it. */
export function namedFor(
  { sdk, provider, api }: ModelSettings,
  { compatible, ...options }: SharedV3ProviderOptions,
): SharedV3ProviderOptions {
  if (!compatible) return options;
  const { reasoningEffort: effort, ...rest } = compatible;
  // OpenRouter's own provider puts its options into the body as they are.
  const own = sdk && api === "openrouter" ? { ...rest, ...(effort && { reasoning: { effort } }) } : compatible;
  return { ...options, [sdk ? provider : "compatible"]: own };
}

const MAX_SESSIONS = 10_000;

/**
 * The caller's own models, by the session that each was given for. Two with one name may have different keys, so one
 * session never gets another's. They are kept for the turns that nobody starts, such as a wake-up.
 */
export class Clients {
  readonly #usual: LanguageModel | undefined;
  readonly #bySession = new Map<string, LanguageModel>();

  constructor(usual?: LanguageModel) {
    this.#usual = usual;
  }

  set(session: string, client: LanguageModel | undefined): void {
    if (!client) return;
    this.#bySession.delete(session);
    this.#bySession.set(session, client);
    if (this.#bySession.size > MAX_SESSIONS) this.#bySession.delete(this.#bySession.keys().next().value ?? "");
  }

  get(session: string, ref: string): LanguageModel | undefined {
    return [this.#bySession.get(session), this.#usual].find((client) => client && sdkRef(client) === ref);
  }
}
