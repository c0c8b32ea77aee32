import type { AgentSettings, Config } from "../config/schema/index.js";
import type { Setup } from "../config/setup.js";
import type { CacheTerms } from "../ledger/cost.js";
import { USUAL_TERMS } from "../ledger/cost.js";
import type { Notice } from "../text/notice.js";
import { stated } from "../text/values.js";
import type { ModelFacts } from "../wire/catalogue.js";
import { catalogueFacts, HOSTED, makerOf } from "../wire/catalogue.js";
import type { ModelSettings } from "../wire/model.js";
import { cacheTerms, canRenew, factsOf } from "../wire/model.js";
import { APIS, apiForFormat } from "./apis.js";
import type { Limits } from "./limits.js";
import { limitsFor } from "./limits.js";
import { routeNotices, unlisted } from "./notices.js";
import { PROVIDERS } from "./providers.js";
import { SDK_PREFIX, sdkApi } from "./sdk.js";

export interface Model {
  /** `provider/id`. */
  ref: string;
  settings: ModelSettings;
  window?: number;
  /** Whether the limit on a reply is the config's, and not a default. */
  maxTokensSet: boolean;
  /** Whether updates go in system messages, not in the user's turn. */
  systemNotes: boolean;
  cache: CacheTerms;
  /** Whether its cache may be renewed during a pause. */
  warming: boolean;
  limits: Limits;
  notices: Notice[];
}

/** The primary model first, then its fallbacks. */
export const modelRefs = (model: AgentSettings["model"]): string[] =>
  typeof model === "object" ? [model.primary ?? [], model.fallbacks ?? []].flat() : model ? [model] : [];

/** Stands for the provider of a bare id that nothing claims. A harness may still know it. */
export const NO_PROVIDER = "unknown";

/** A provider by its name in any case, or without a name, the one that has this id. */
function providerOf({ models }: Setup["config"], name: string | undefined, id: string): string {
  const own = Object.entries(models?.providers ?? {});
  const all = [...own, ...Object.entries(PROVIDERS)];
  if (name !== undefined) return all.find(([key]) => key.toLowerCase() === name.toLowerCase())?.[0] ?? name;
  const maker = makerOf(id);
  // Anyone may serve an open model, so a provider in the config that lists one comes before its maker.
  if (maker && ["anthropic", "openai", "google"].includes(maker)) return maker;
  return own.find(([, provider]) => provider.models?.some((model) => model.id === id))?.[0] ?? maker ?? NO_PROVIDER;
}

type ModelEntry = NonNullable<NonNullable<NonNullable<Config["models"]>["providers"]>[string]["models"]>[number];

/** What the config says of a model, in the catalogue's terms. */
function overridesOf(entry: Partial<ModelEntry>, known: ModelFacts, hosted?: ModelFacts): ModelFacts | undefined {
  const { cacheTtlSeconds, cacheMinTokens, followsNotes, efforts, cost, reasoning, input, compat = {} } = entry;
  const required =
    compat.requiresReasoningContentOnAssistantMessages ?? (reasoning === false && !hosted ? false : undefined);
  // A cost that leaves out the cache's prices does not mean that the cache saves nothing.
  const { price = known.cache ? { input: 1, cacheRead: USUAL_TERMS.read, cacheWrite: USUAL_TERMS.write } : undefined } =
    known;
  const facts = stated<ModelFacts>({
    ttlSeconds: cacheTtlSeconds,
    minCacheTokens: cacheMinTokens,
    efforts,
    follows: followsNotes,
    textOnly: input && !input.includes("image") && !input.includes("pdf"),
    pdfs: input?.includes("pdf") || undefined,
    // OpenClaw writes nought or less for a price that it does not know.
    price:
      cost?.input && cost.input > 0
        ? {
            input: cost.input,
            output: cost.output ?? 0,
            cacheRead: cost.cacheRead || cost.input * (price ? price.cacheRead / price.input : 1),
            cacheWrite: cost.cacheWrite || cost.input * (price ? price.cacheWrite / price.input : 1),
          }
        : undefined,
    cache: compat.cacheControlFormat === "anthropic" ? "marks" : undefined,
    systemNotes: compat.supportsMidConvoSystemMessages,
    toolChanges: compat.supportsMidConvoToolChanges,
    effortChanges: compat.supportsMidConvoEffort,
    reasoningContent: required === undefined ? undefined : required ? "required" : "optional",
  });
  return hosted || Object.keys(facts).length ? { ...hosted, ...facts } : undefined;
}

function apiFor({ models }: Config, provider: string, id: string, entry: Partial<ModelEntry>, format?: string): string {
  const own = models?.providers?.[provider];
  let api = entry.api ?? own?.api ?? PROVIDERS[provider]?.api ?? "openai-completions";
  if (format) api = apiForFormat(format, api);
  // Config has one name for Chat Completions, but these two take cache settings that other servers reject.
  if (api === "openai-completions" && provider === "openai") api = "openai-chat";
  if (api === "openai-completions" && (provider === "openrouter" || own?.baseUrl?.includes("//openrouter.ai/")))
    return "openrouter";
  // LiteLLM passes such a request on to Responses by itself.
  const moves =
    ["openai-chat", "openai-completions"].includes(api) &&
    provider !== "litellm" &&
    entry.compat?.supportsResponses !== false;
  const forced = format !== undefined && Object.hasOwn(APIS, format);
  return moves && !forced && catalogueFacts({ provider, id, api }).toolsNeedResponses ? "openai-responses" : api;
}

/** Ollama's own API takes a window, and this one fits a small machine. On its other API, only its least is sure. */
function ollamaWindow(provider: string, id: string, api: string): number | undefined {
  if (/[:-]cloud$/.test(id)) return undefined;
  return api === "ollama" ? 16_384 : provider === "ollama" ? 4096 : undefined;
}

/** What is true of the provider at an address, whatever the config calls it. */
const hostedAt = (baseUrl = ""): ModelFacts | undefined =>
  Object.entries(HOSTED).find(([name]) => baseUrl.startsWith(new URL(PROVIDERS[name]?.baseUrl ?? "").origin))?.[1];

export interface ModelOptions {
  /** Speak this API, or one of this family, whatever the model's provider does. */
  api?: string;
  /** The caller's own marks ask for a long life. */
  longCache?: boolean;
}

/** Everything known about a model. It needs no key, so a preview can use it. */
export function resolveModel({ config, settings, env }: Setup, name: string, options: ModelOptions = {}): Model {
  const aliased = Object.entries(settings.models ?? {}).find(
    ([, { alias }]) => alias?.toLowerCase() === name.toLowerCase(),
  );
  const [first = "", ...rest] = (aliased?.[0] ?? name).split("/");
  const id = rest.length ? rest.join("/") : first;
  const sdk = first.startsWith(SDK_PREFIX) ? first.slice(SDK_PREFIX.length) : undefined;
  const provider = sdk?.split(".")[0] ?? providerOf(config, rest.length ? first : undefined, id);
  const own = config.models?.providers?.[provider];
  const entry: Partial<ModelEntry> = own?.models?.find((model) => model.id === id) ?? {};
  const api = sdk ? sdkApi(sdk, id) : apiFor(config, provider, id, entry, options.api);
  const params = { ...settings.params, ...settings.models?.[`${provider}/${id}`]?.params };

  const known = PROVIDERS[provider];
  const baseUrl = sdk ? undefined : (own?.baseUrl ?? (env[known?.urlVariable ?? ""] || known?.baseUrl));

  const facts = catalogueFacts({ provider, id, api });
  const window = entry.contextWindow ?? ollamaWindow(provider, id, api) ?? facts.window;
  const demanded = api === "bedrock" ? facts.output : APIS[api]?.maxTokens && (facts.output ?? APIS[api].maxTokens);
  const configured = params.maxTokens ?? entry.maxTokens;
  const longest = configured ?? demanded;
  const { cacheRetention: asked = "auto", cacheWarming = true } = params;
  const retention = asked === "none" ? "short" : options.longCache ? "long" : asked;
  const model: ModelSettings = {
    provider,
    id,
    api,
    // Under `auto`, each request has its own.
    cacheRetention: asked === "none" ? asked : retention === "long" ? "long" : "short",
    // Some servers refuse a request whose longest reply would not fit beside its prompt.
    maxTokens: longest && window ? Math.min(longest, Math.ceil(window / 4)) : longest,
    temperature: params.temperature,
    reasoning: entry.reasoning,
    sdk,
    overrides: overridesOf(entry, facts, hostedAt(baseUrl)),
  };
  // Gemini has no system role after the start, and clouds lag behind the makers.
  const takesNotes = api !== "google-generative-ai" && (!sdk || provider === makerOf(id));
  return {
    ref: `${sdk ? first : provider}/${id}`,
    settings: model,
    window,
    maxTokensSet: configured !== undefined,
    systemNotes: takesNotes && Boolean(factsOf(model).systemNotes),
    cache: cacheTerms(model, retention),
    warming: cacheWarming && canRenew(model),
    limits: limitsFor(params, own?.timeoutSeconds, baseUrl),
    notices: [
      ...(facts.listed || entry.contextWindow || settings.contextTokens ? [] : [unlisted(model, window)]),
      ...routeNotices(model),
    ],
  };
}
