import type { Followed, ModelId } from "../ledger/types.js";
import { ROWS } from "./catalogue-rows.js";

/** Dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** What a request pays instead once its input is over `tokens`. */
  above?: Price & { tokens: number };
}

/** What is known of a model. Whatever is absent is unknown, or not so. */
export interface ModelFacts {
  /** The most tokens that it takes in, and gives out. */
  window?: number;
  output?: number;
  price?: Price;
  /** It caches up to `cache_control` marks, or OpenAI's breakpoints, or takes only a key. Others need nothing. */
  cache?: "marks" | "breakpoints" | "key";
  minCacheTokens?: number;
  /** How long an unused cache lives, by default and when a long life is asked for. */
  ttlSeconds?: number;
  longTtlSeconds?: number;
  /** The least first. It is empty for a model that takes no effort. */
  efforts?: string[];
  /** It takes a number of tokens to think with, in place of an effort. */
  thinksByBudget?: boolean;
  thinksAlways?: boolean;
  /** Its thinking comes back empty unless a summary is asked for. */
  hidesThinking?: boolean;
  /** What it takes in mid-conversation: system messages, changes of tools, and changes of effort. */
  systemNotes?: boolean;
  toolChanges?: boolean;
  effortChanges?: boolean;
  /** It takes no images or PDFs. Default: it is sent images, and PDFs where its maker's API has them. */
  textOnly?: boolean;
  pdfs?: boolean;
  /** The changes that it follows when they come as a note. Default: all. */
  follows?: Followed;
  /** Chat Completions refuses function tools for it. */
  toolsNeedResponses?: boolean;
  /** What Chat Completions wants of `reasoning_content` in the history. */
  reasoningContent?: "required" | "optional" | "refused";
  /** Its tool-call ids must be nine letters and digits, or may be anything. */
  toolIds?: "short" | "any";
  /** Its signatures stay valid when the text before them changes. */
  lastingSignatures?: boolean;
}

interface Family {
  names: RegExp;
  /** The provider that makes it. */
  maker: string;
  /** Set where only the maker has the weights, so that the model is the same on any route. It names the maker's APIs. */
  apis?: RegExp;
  /** True of the whole family, or a safe guess for a member that has no row. */
  facts: ModelFacts;
}

const gpt = (names: RegExp, window: number): Family => ({
  names,
  maker: "openai",
  apis: /^openai-(chat|responses)/,
  facts: { window, minCacheTokens: 1024, systemNotes: true },
});

const FAMILIES: Family[] = [
  {
    names: /^claude-/,
    maker: "anthropic",
    apis: /^anthropic/,
    facts: {
      window: 200_000,
      output: 32_000,
      cache: "marks",
      minCacheTokens: 4096,
      ttlSeconds: 300,
      longTtlSeconds: 3600,
    },
  },
  gpt(/^gpt-[5-9](?!.*-(chat|spark))/, 272_000),
  gpt(/^o\d/, 200_000),
  gpt(/^gpt-(?!oss)/, 128_000),
  {
    names: /^gemini-/,
    maker: "google",
    apis: /^google/,
    facts: { window: 1_000_000, minCacheTokens: 4096, efforts: ["low", "high"], lastingSignatures: true },
  },
  { names: /^deepseek/, maker: "deepseek", facts: { reasoningContent: "required" } },
  { names: /^kimi/, maker: "moonshot", facts: { reasoningContent: "required", toolIds: "any" } },
  { names: /^(mi|mini|magi|code|dev)stral/, maker: "mistral", facts: { toolIds: "short" } },
  { names: /^grok/, maker: "xai", facts: {} },
];

/** True of every model that a provider serves. */
export const HOSTED: Record<string, ModelFacts> = {
  mistral: { reasoningContent: "refused", toolIds: "short", cache: "key" },
  groq: { reasoningContent: "refused" },
  cerebras: { reasoningContent: "refused" },
};

/** Rows have ids in lower case, with dashes for dots, and without a date or a variant such as `:free`. */
const rowName = (id: string): string => id.toLowerCase().replaceAll(".", "-").replace(/:\w+$/, "");

/** A model's own name, without what gateways and clouds add, as in `us.anthropic.claude-opus-5-20270101-v1:0`. */
const ownName = (id: string): string =>
  rowName(id.replace(/^.*(?=claude-)|^.*\/|^([\w-]+\.)?openai\./gi, "")).replace(
    /([-@]\d{8}|-\d{4}-\d\d-\d\d)?(-v\d)?$/,
    "",
  );

function rowAt(start: number): ModelFacts | undefined {
  return start < 0 ? undefined : JSON.parse(ROWS.slice(ROWS.indexOf(" ", start), ROWS.indexOf("\n", start + 1)));
}

const rowOf = (key: string): ModelFacts | undefined => rowAt(ROWS.indexOf(`\n${key} `));

/** For a model that is newer than the rows: what its closest relative can do, within its family's safe limits. */
function relativeOf(name: string, { maker, facts }: Family): ModelFacts | undefined {
  for (const words = name.split("-"); words.length > 1; words.pop()) {
    const key = `${maker}/${words.join("-")}`;
    const row = rowOf(key) ?? rowAt(ROWS.lastIndexOf(`\n${key}-`));
    if (row)
      return {
        ...row,
        price: undefined,
        window: facts.window,
        output: facts.output,
        efforts: facts.efforts ?? row.efforts?.filter((effort) => effort !== "minimal"),
      };
  }
  return undefined;
}

const familyOf = (id: string): Family | undefined => FAMILIES.find(({ names }) => names.test(ownName(id)));

/** The provider that makes a model, where its id shows that. */
export const makerOf = (id: string): string | undefined => familyOf(id)?.maker;

/** By the size that an open model has in its name, such as `1.7b` or `360m`. docs/benchmarks.md has the reason. */
function followedBy(name: string): ModelFacts {
  const [, billions, millions] = /(?<![a-z\d.])(?:(\d+(?:\.\d+)?)b|(\d{3})m)(?![a-z\d])/i.exec(name) ?? [];
  const size = millions ? Number(millions) / 1000 : Number(billions);
  return size < 1 ? { follows: "none" } : size < 4 ? { follows: "additions" } : {};
}

function search({ provider, id, api }: ModelId): ModelFacts & { listed: boolean } {
  const [family, name] = [familyOf(id), ownName(id)];
  const own = rowOf(`${provider}/${rowName(id)}`);
  const makers = family?.apis && rowOf(`${family.maker}/${name}`);
  const hosted = Object.hasOwn(HOSTED, provider) && HOSTED[provider];
  const facts = {
    ...followedBy(id),
    ...family?.facts,
    ...(family?.apis && (makers || relativeOf(name, family))),
    ...hosted,
    ...own,
  };
  // Another API for the same model has none of the maker's forms for mid-conversation.
  const foreign = family?.apis &&
    !family.apis.test(api) && { systemNotes: false, toolChanges: false, effortChanges: false };
  return { ...facts, ...foreign, listed: Boolean(own ?? makers) };
}

let last: { key: string; facts: ReturnType<typeof search> } | undefined;

/** The catalogue's facts about a model on one route. `listed` is false where they are only safe guesses. */
export function catalogueFacts(model: ModelId): ModelFacts & { listed: boolean } {
  // One request asks several times.
  const key = `${model.api} ${model.provider}/${model.id}`;
  if (last?.key !== key) last = { key, facts: search(model) };
  return last.facts;
}
