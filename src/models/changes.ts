import type {
  JSONObject,
  LanguageModelV3CallOptions,
  LanguageModelV3FunctionTool,
  SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import type { LedgerInput } from "../ledger/advance.js";
import type { Layout } from "../ledger/layout.js";
import type { Update } from "../ledger/types.js";
import type { ThinkingLevel } from "../prompt/facts.js";
import type { ModelMessage } from "../wire/ai-sdk.js";
import { aiSdkWire } from "../wire/ai-sdk.js";
import type { ModelSettings } from "../wire/model.js";
import { cacheStyle, factsOf } from "../wire/model.js";
import { responsesWire } from "../wire/openai.js";
import { listOf } from "../wire/wire.js";
import { nearestEffort } from "./api.js";
// Changes of tools and effort in mid-conversation, in the forms that Anthropic and OpenAI have for them.

/** The effort as a cache sees it, where a change in it would cost the cache. Levels that a model takes alike are one. */
export function effortOf(model: ModelSettings, level: ThinkingLevel): string | undefined {
  if (!cacheStyle(model)) return undefined;
  const facts = factsOf(model);
  if (model.reasoning === false) return "off";
  const byLevel =
    facts.thinksByBudget || (model.api === "anthropic-messages" && (level === "adaptive" || facts.cache !== "marks"));
  return byLevel ? level : (nearestEffort(level, facts.efforts) ?? "off");
}

/** What the ledger may say in a note, and need not rebase for, on a model that takes system notes. */
export function nativeChanges(
  model: ModelSettings,
  effort?: string,
): Required<Pick<LedgerInput, "toolFreedom" | "takesEffortNote">> {
  const { toolChanges, effortChanges, thinksAlways } = factsOf(model);
  const claude = model.api === "anthropic-messages";
  const openai = model.api === "openai-responses";
  // The SDK has no form for OpenAI's added tools, so only Proem's own connection can send them.
  const freedom = claude ? "all" : openai && !model.sdk ? "additions" : "removals";
  return {
    toolFreedom: toolChanges ? freedom : "removals",
    // A note can name a level, but can neither go back to the default nor switch Claude's thinking on.
    takesEffortNote: (from) =>
      Boolean(effortChanges) &&
      effort !== "off" &&
      effort !== "adaptive" &&
      (openai || (claude && (from !== "off" || Boolean(thinksAlways)))),
  };
}

/** Claude has hidden text for changes of tools. This tool, which it never sees, puts that in the prefix from the start. */
export const RESERVED_TOOL: LanguageModelV3FunctionTool = {
  type: "function",
  name: "reserved_tool",
  description: "Not available.",
  inputSchema: { type: "object", properties: {} },
  providerOptions: { anthropic: { deferLoading: true } },
};

/** Begins a system message that stands for OpenAI's `additional_tools` item. No note or prompt can begin so. */
const ADDED_TOOLS = "<context_update tools>";

/** A body for Responses, with each such message replaced by that item. */
export function withAddedTools(body: string): string {
  if (!body.includes(ADDED_TOOLS)) return body;
  const parsed = JSON.parse(body);
  const input = listOf(parsed.input).map((item) => {
    const { role, content } = item;
    const stands =
      (role === "developer" || role === "system") && typeof content === "string" && content.startsWith(ADDED_TOOLS);
    return stands
      ? { type: "additional_tools", role: "developer", tools: JSON.parse(content.slice(ADDED_TOOLS.length)) }
      : item;
  });
  return JSON.stringify({ ...parsed, input });
}

/** The messages that carry one note. */
export function noteMessages(
  model: ModelSettings,
  { mutableTools }: Layout,
  { role, text, tools, effort }: Update,
): ModelMessage[] {
  const system = (content: string, providerOptions?: SharedV3ProviderOptions): ModelMessage => ({
    role: "system",
    content,
    providerOptions,
  });
  const levels = effort ? [system("", { anthropic: { effort }, openai: { reasoningEffortUpdate: effort } })] : [];
  if (!text) return levels;
  if (!tools || !mutableTools || role !== "system") return [...levels, aiSdkWire.say(role, text) as ModelMessage];
  const { added, removed, restored } = tools;
  if (model.api === "openai-responses")
    return [
      ...levels,
      system(text),
      ...(added.length ? [system(ADDED_TOOLS + JSON.stringify(added.map(responsesWire.tool)))] : []),
    ];
  const toolChanges = [
    ...removed.map((toolName) => ({ type: "tool_removal", toolName })),
    ...restored.map((toolName) => ({ type: "tool_addition", toolName })),
    ...added.map((tool) => ({ type: "tool_addition", tool: aiSdkWire.tool(tool) as JSONObject })),
  ];
  return [...levels, system(text, { anthropic: { toolChanges } })];
}

/** The options of a whole request that go with those notes. */
export function changeOptions(
  { api }: ModelSettings,
  { mutableTools, tools, withheld, slots }: Layout,
): Pick<LanguageModelV3CallOptions, "providerOptions" | "toolChoice"> {
  const adds = slots.some(({ after }) => after.some((note) => note.tools?.added.length));
  if (api === "anthropic-messages" && mutableTools)
    return { providerOptions: { anthropic: { allowInlineToolDefinitions: true } } };
  // The SDK can allow only tools that the request itself declares.
  if (api !== "openai-responses" || !withheld.length || adds) return {};
  const toolNames = tools.map(({ name }) => name).filter((name) => !withheld.includes(name));
  return toolNames.length
    ? { providerOptions: { openai: { allowedTools: { toolNames } } } }
    : { toolChoice: { type: "none" } };
}
