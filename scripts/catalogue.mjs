// Writes src/wire/catalogue-rows.ts from the model data of @earendil-works/pi-ai (MIT), and from the facts below that
// it lacks. Give a version of that package, or none for the latest.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const SOURCE = "@earendil-works/pi-ai";
/** Proem's name for each provider, and the source's. */
const PROVIDERS = {
  ...Object.fromEntries(
    "anthropic openai google deepseek mistral groq xai together cerebras".split(" ").map((name) => [name, name]),
  ),
  moonshot: "moonshotai",
  openrouter: "openrouter",
};
/** Models that their makers still serve, and that the source lists only under a gateway. */
const OLDER = /^(anthropic\/claude-(opus-4\.1|sonnet-4\.5)|openai\/(gpt-(4\.1-nano|5|5-mini|5-nano)))$/;
/** Older still, and in none of the source's lists: the id, the longest reply, and the prices of input and output. */
const EARLY_CLAUDES = [
  ["claude-3-5-haiku", 8192, 0.8, 4],
  ["claude-3-7-sonnet", 64_000, 3, 15],
  ["claude-sonnet-4", 64_000, 3, 15],
  ["claude-sonnet-4-0", 64_000, 3, 15],
  ["claude-opus-4", 32_000, 15, 75],
  ["claude-opus-4-0", 32_000, 15, 75],
].map(([id, maxTokens, input, output]) => ({
  provider: "anthropic",
  id,
  reasoning: true,
  contextWindow: 200_000,
  maxTokens,
  cost: { input, output, cacheRead: input / 10, cacheWrite: input * 1.25 },
}));
const EFFORTS = ["minimal", "low", "medium", "high", "xhigh", "max"];

/** From Anthropic's guide to prompt caching. The first match counts. */
const CLAUDE_MINIMUMS = [
  [/opus-4-[56]|haiku-4-5/, 4096],
  [/opus-4-7|3-5-haiku/, 2048],
  [/3-7|opus-4|sonnet-4|sonnet-5$/, 1024],
  [/./, 512],
];

/** What each maker's own documentation adds. */
const EXTRAS = {
  anthropic: (name, { compat = {}, thinkingLevelMap: levels = {} }) => ({
    minCacheTokens: CLAUDE_MINIMUMS.find(([pattern]) => pattern.test(name))[1],
    thinksByBudget: !compat.forceAdaptiveThinking || undefined,
    thinksAlways: levels.off === null || undefined,
    hidesThinking: levels.xhigh ? true : undefined,
  }),
  openai(name, { compat = {}, cost }) {
    if (compat.supportsExplicitPromptCacheMode || cost.cacheWrite)
      return { cache: "breakpoints", ttlSeconds: 1800, longTtlSeconds: 43_200, toolsNeedResponses: true };
    if (name.startsWith("gpt-5-5")) return { ttlSeconds: 86_400, longTtlSeconds: 86_400 };
    return /^gpt-(5|4-1$)/.test(name) ? { longTtlSeconds: 86_400 } : {};
  },
  google: (name, { compat = {} }) => ({
    minCacheTokens: name.startsWith("gemini-2") ? 2048 : undefined,
    thinksByBudget: compat.thinkingConfig === "budget" || undefined,
  }),
  openrouter: (name, { cost }) => (name.startsWith("qwen/") && cost.cacheWrite ? { cache: "marks" } : {}),
};

function effortsOf({ reasoning, thinkingLevelMap: levels, compat = {} }, provider) {
  if (!reasoning || compat.supportsReasoningEffort === false || (provider === "mistral" && !levels)) return [];
  // The source lists the outer levels where a model has them, and the middle ones where it lacks them.
  const has = (level) =>
    ["low", "medium", "high"].includes(level) ? levels?.[level] !== null : levels?.[level] === level;
  return EFFORTS.filter(has);
}

/** The source writes a price that it does not know, or that is not charged apart, as 0. */
const priceOf = ({ input, output, cacheRead, cacheWrite }) => ({
  input,
  output,
  cacheRead: cacheRead || input,
  cacheWrite: cacheWrite || input,
});

function factsOf(provider, name, model) {
  const { contextWindow, maxTokens, cost, compat = {} } = model;
  const [tier] = cost.tiers ?? [];
  const direct = provider !== "openrouter";
  return {
    // OpenAI's figure of 400,000 includes the longest reply.
    window: provider === "openai" && contextWindow === 400_000 ? 272_000 : contextWindow,
    output: provider === "openai" ? Math.min(maxTokens, 128_000) : maxTokens,
    price:
      cost.input > 0
        ? { ...priceOf(cost), above: tier && { tokens: tier.inputTokensAbove, ...priceOf(tier) } }
        : undefined,
    efforts: effortsOf(model, provider),
    textOnly: (model.input && !model.input.includes("image")) || undefined,
    systemNotes: (direct && compat.supportsMidConvoSystemMessages) || undefined,
    toolChanges: (direct && (compat.supportsMidConvoToolChanges || compat.supportsAdditionalTools)) || undefined,
    effortChanges: (direct && compat.supportsMidConvoEffort) || undefined,
    ...EXTRAS[provider]?.(name, model),
  };
}

function download(version, folder) {
  const [{ filename }] = JSON.parse(
    execFileSync("npm", ["pack", "--json", `${SOURCE}@${version}`], { cwd: folder, maxBuffer: 2 ** 26 }),
  );
  execFileSync("tar", ["xzf", filename], { cwd: folder });
  return (path) => JSON.parse(readFileSync(join(folder, "package", path), "utf8"));
}

function rowsFrom(read) {
  const modelsOf = (provider) =>
    Object.values(read(`dist/providers/data/${provider}.json`))
      .flatMap(Object.values)
      .filter(({ type, id }) => type === "chat" && !id.includes(":"));
  const listed = Object.entries(PROVIDERS).flatMap(([provider, theirs]) =>
    modelsOf(theirs).map((model) => ({ ...model, provider })),
  );
  const older = modelsOf("openrouter").flatMap((model) => {
    const [provider, id] = model.id.split("/");
    // A gateway may give Claude a longer window than its maker does by default.
    const contextWindow = provider === "anthropic" ? 200_000 : model.contextWindow;
    return OLDER.test(model.id) ? { ...model, provider, id, contextWindow } : [];
  });
  const rows = new Map();
  for (const model of [...EARLY_CLAUDES, ...older, ...listed]) {
    const name = model.id.toLowerCase().replaceAll(".", "-");
    rows.set(`${model.provider}/${name}`, JSON.stringify(factsOf(model.provider, name, model)));
  }
  return [...rows].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true })).map((row) => row.join(" "));
}

const folder = mkdtempSync(join(tmpdir(), "proem-"));
try {
  const read = download(process.argv[2] ?? "latest", folder);
  const rows = rowsFrom(read);
  if (rows.some((row) => /[`\\$]/.test(row))) throw new Error("A row holds a sign that would end its string.");
  const text = `// Written by "npm run catalogue:gen", with data from ${SOURCE} ${read("package.json").version} (MIT). Do not edit it.

/** One line for each model. As one text, it costs nothing to load, and only the line that is needed is parsed. */
export const ROWS: string = \`\n${rows.join("\n")}\n\`;\n`;
  writeFileSync(new URL("../src/wire/catalogue-rows.ts", import.meta.url), text);
  console.log(`Wrote ${rows.length} models.`);
} finally {
  rmSync(folder, { recursive: true });
}
