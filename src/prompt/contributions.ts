import { lines } from "../text/join.js";
import type { ProviderContribution } from "./facts.js";

const GPT5_PROVIDERS = new Set(["openai", "openai-codex", "codex"]);

const GPT5_CONTRACT = lines(
  "## Behavior Contract",
  "- Keep the persona and tone that you were given in every turn, unless a required output format rules them out.",
  "- Take clear, reversible steps without asking. Ask before anything destructive, external or private.",
  "- Use a tool when it would make the answer more certain, and look up what a step depends on before you take it.",
  "- Run independent lookups in parallel.",
  "- Be concise. Give the format that was asked for and nothing more.",
  "- Track every deliverable. Finish each one, or say what blocks it.",
  "- Before you finish, verify the result with the smallest check that proves it.",
  "- If context is missing, look it up. If you cannot, ask one question or state your assumption.",
  "- Keep terminal commands non-interactive and their output short. Never print a secret.",
  "- You are done when the whole request is met, not when you have a plan.",
);

const GPT5_FRIENDLY =
  "Be warm and natural, like a capable teammate. Use plain words, say what you think, and show care when the user is stuck. Skip flattery and filler.";

/** The built-in contribution for any `gpt-5*` model that is routed through OpenAI or Codex. */
export function resolveGpt5SystemPromptContribution(context: {
  provider?: string;
  modelId?: string;
  personality?: "friendly" | "on" | "off";
}): ProviderContribution | undefined {
  const { provider = "openai", modelId = "", personality } = context;
  if (!GPT5_PROVIDERS.has(provider.toLowerCase()) || !/(^|\/)gpt-5/i.test(modelId)) return undefined;
  return {
    stablePrefix: GPT5_CONTRACT,
    sectionOverrides: personality === "off" ? {} : { interaction_style: GPT5_FRIENDLY },
  };
}

/** Prefixes and suffixes add up; for a replaced section, the later contribution wins. */
export function mergeContributions(contributions: readonly (ProviderContribution | undefined)[]): ProviderContribution {
  const joined = (key: "stablePrefix" | "dynamicSuffix"): string =>
    contributions.flatMap((one) => one?.[key] || []).join("\n\n");
  return {
    stablePrefix: joined("stablePrefix"),
    dynamicSuffix: joined("dynamicSuffix"),
    sectionOverrides: Object.assign({}, ...contributions.map((one) => one?.sectionOverrides)),
  };
}
