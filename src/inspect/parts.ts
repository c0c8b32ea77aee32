import type { Block } from "../prompt/blocks.js";
import { itemText } from "../runtimes/request-size.js";
import type { Head, Item, ToolSpec } from "../session/record.js";
import type { TokenCounter } from "../text/tokens.js";

/** In the order in which a request holds them. */
export const GROUPS = {
  tools: "Tool schemas",
  sections: "Built-in sections",
  skills: "Skills list",
  files: "Workspace files",
  updates: "Updates",
  history: "History",
  turn: "This turn",
} as const;

export type Group = keyof typeof GROUPS;

/** One piece of a request. Parts do not overlap, and together they are the whole of it. */
export interface Part {
  /** A block's id, `tool:NAME`, or `item:N` for the Nth item of the history. */
  id: string;
  group: Group;
  name: string;
  /** Tools and stable blocks lie above the cache boundary. */
  placement: "stable" | "dynamic" | "conversation";
  source?: string;
  chars: number;
  tokens: number;
  text: string;
}

/** A tool as its API spells it. Asking the provider's own code would cost more time than the whole report. */
function toolText({ name, description, parameters }: ToolSpec, api = ""): string {
  const tool = { name, description, parameters };
  if (!api || api.startsWith("anthropic")) return JSON.stringify({ name, description, input_schema: parameters });
  if (api.includes("responses")) return JSON.stringify({ type: "function", ...tool, strict: false });
  return JSON.stringify(api.startsWith("google") ? tool : { type: "function", function: tool });
}

const ROLES = { system: "system message", user: "message", assistant: "reply", tool: "tool result" };

function itemName(item: Item): string {
  if (item.kind !== "message") return item.kind === "update" ? "update" : "turn context";
  return ROLES[item.message.role];
}

const groupOf = ({ kind, section }: Block): Group =>
  kind === "file" ? "files" : section === "skills" ? "skills" : "sections";

export const blockName = (id: string): string => id.replace(/^(file|skill):/, "");

/** The parts of a request. Items from `turnStart` on are the ones that this turn adds. */
export function partsOf(
  { head, items }: { head?: Head; items: readonly Item[] },
  count: TokenCounter,
  { api, turnStart = items.length }: { api?: string; turnStart?: number } = {},
): Part[] {
  const sized = (text: string, gap = ""): Pick<Part, "chars" | "tokens" | "text"> => ({
    chars: text.length,
    tokens: count(text + gap),
    text,
  });
  const tools = (head?.tools ?? []).map(
    (tool): Part => ({
      id: `tool:${tool.name}`,
      group: "tools",
      name: tool.name,
      placement: "stable",
      ...sized(toolText(tool, api)),
    }),
  );
  const ordered = (["stable", "dynamic"] as const).flatMap(
    (side) => head?.blocks.filter(({ placement }) => placement === side) ?? [],
  );
  const blocks = ordered.map((block, index): Part => {
    const { id, placement, source, text } = block;
    const next = ordered[index + 1];
    // A line break fuses with the text before it into one token, so each block pays for the gap after it.
    const gap = !next ? "" : next.tight ? "\n" : "\n\n";
    return { id, group: groupOf(block), name: blockName(id), placement, source, ...sized(text, gap) };
  });
  const history = items.flatMap((item, index): Part[] => {
    if (item.kind === "foreign") return [];
    const group = item.kind === "update" ? "updates" : index < turnStart ? "history" : "turn";
    return [
      { id: `item:${index + 1}`, group, name: itemName(item), placement: "conversation", ...sized(itemText(item)) },
    ];
  });
  return [...tools, ...blocks, ...history];
}

export const tokensIn = (parts: readonly { tokens: number }[]): number =>
  parts.reduce((sum, { tokens }) => sum + tokens, 0);

/** Whether o200k counts are only an estimate for a model, because it has another tokenizer or one that is not public. */
export const isEstimate = (model = ""): boolean =>
  !/(^|\/)(gpt-(4o|4\.[15]|5|oss)|chatgpt-4o|o[134])[^/]*$/.test(model);

export const runByNote = (runBy: string): string =>
  `The requests are built by ${runBy}, so only what Proem gives it is counted.`;

export const tokenizerNote = (estimate: boolean): string =>
  estimate
    ? "Tokens are estimates, counted with OpenAI's o200k tokenizer."
    : "Tokens are counted with o200k, the model's own tokenizer.";
