import type { LanguageModelV3ToolCallPart } from "@ai-sdk/provider";
import type { Block } from "../ledger/blocks.js";
import { supersedes } from "../ledger/state.js";
import type { Head } from "../ledger/types.js";
import { parseArguments } from "../models/history.js";
import type { SessionItem } from "../session/format.js";
import { itemText } from "../session/request-size.js";
import { clip } from "../text/clip.js";
import type { Group } from "../text/labels.js";
import { oneLine } from "../text/quote.js";
import { valueAt } from "../text/values.js";
import type { TokenCounter } from "../tokens/count.js";
import { wireOfApi } from "../wire/detect.js";

/** One piece of a request. Parts do not overlap, and together they are the whole of it. */
export interface RequestPart {
  /** A block's id, `tool:NAME`, or `item:N` for the Nth item of the history. */
  id: string;
  group: Group;
  name: string;
  /** Tools and stable blocks lie above the cache boundary. */
  placement: "stable" | "dynamic" | "conversation";
  source?: string;
  /** `cut` is a file that did not fit. `superseded` is text that a later update has changed or taken back. */
  mark?: "cut" | "superseded";
  chars: number;
  tokens: number;
  text: string;
}

/** A call by its tool and by what it is about, such as a file. */
function callName({ toolName, input }: LanguageModelV3ToolCallPart): string {
  const given = parseArguments(input);
  const about = ["path", "command", "name", "query"]
    .map((key) => valueAt(given, [key]))
    .find((one) => typeof one === "string");
  return about ? `${toolName} ${clip(oneLine(String(about)), 60)}` : toolName;
}

/** Each item's name. Turns are counted from the start of the history. */
function itemNames(items: readonly SessionItem[]): string[] {
  const calls = new Map<string, string>();
  let turn = 0;
  function nameOf(item: SessionItem): string {
    if (item.kind !== "message") return item.kind === "update" ? "update" : "turn context";
    const { role, content } = item.message;
    if (role === "user") turn++;
    if (role === "user" || role === "system") return "message";
    const named = content.flatMap((part) => {
      if (part.type === "tool-call") calls.set(part.toolCallId, callName(part));
      return "toolName" in part ? (calls.get(part.toolCallId) ?? part.toolName) : [];
    });
    return named.length ? `${role === "tool" ? "result" : "call"} of ${named.join(", ")}` : "reply";
  }
  return items.map((item) => `${nameOf(item)}, turn ${turn}`);
}

function groupOf({ kind, section }: Block): Group {
  if (kind === "file") return "files";
  return section === "skills" ? "skills" : "sections";
}

export const blockName = (id: string): string => id.replace(/^(file|skill):/, "");

/** The parts of a request. Items from `turnStart` on are the ones that this turn adds. */
export function partsOf(
  { head, items, told }: { head?: Head; items: readonly SessionItem[]; told?: ReadonlyMap<string, Block> },
  count: TokenCounter,
  {
    api = "anthropic-messages",
    turnStart = items.length,
    cut = [],
  }: { api?: string; turnStart?: number; cut?: string[] } = {},
): RequestPart[] {
  const sized = (text: string, gap = ""): Pick<RequestPart, "chars" | "tokens" | "text"> => ({
    chars: text.length,
    tokens: count(text + gap),
    text,
  });
  const tools = (head?.tools ?? []).map(
    (tool): RequestPart => ({
      id: `tool:${tool.name}`,
      group: "tools",
      name: tool.name,
      placement: "stable",
      ...sized(JSON.stringify(wireOfApi(api).tool(tool))),
    }),
  );
  const ordered = (["stable", "dynamic"] as const).flatMap(
    (side) => head?.blocks.filter(({ placement }) => placement === side) ?? [],
  );
  const blocks = ordered.map((block, index): RequestPart => {
    const { id, placement, source, text } = block;
    const next = ordered[index + 1];
    // A line break fuses with the text before it into one token, so each block pays for the gap after it.
    const gap = !next ? "" : next.tight ? "\n" : "\n\n";
    const mark = told && supersedes(block, told.get(id) ?? null) ? "superseded" : cut.includes(id) ? "cut" : undefined;
    return { id, group: groupOf(block), name: blockName(id), placement, source, mark, ...sized(text, gap) };
  });
  const names = itemNames(items);
  const history = items.flatMap((item, index): RequestPart[] => {
    if (item.kind === "external" || item.kind === "seen") return [];
    const group = item.kind === "update" ? "updates" : index < turnStart ? "history" : "turn";
    return [
      { id: `item:${index + 1}`, group, name: names[index] ?? "", placement: "conversation", ...sized(itemText(item)) },
    ];
  });
  return [...tools, ...blocks, ...history];
}

export const tokensIn = (parts: readonly { tokens: number }[]): number =>
  parts.reduce((sum, { tokens }) => sum + tokens, 0);

/** Whether o200k counts are only an estimate for a model, because it has another tokenizer or one that is not public. */
export const isEstimate = (model = ""): boolean =>
  !/(^|\/)(gpt-(4o|4\.[15]|5|oss)|chatgpt-4o|o[134])[^/]*$/.test(model);
