import { joinBlocks } from "../ledger/blocks.js";
import { loadTokenCounter } from "../tokens/count.js";
import { messageText } from "../wire/ai-sdk.js";
import type { SessionItem } from "./format.js";
import type { SessionState } from "./state.js";

/** An item as the text that its tokens are counted from. */
export function itemText(item: SessionItem): string {
  if (item.kind === "message") return messageText(item.message);
  return "text" in item ? item.text : "";
}

/** Whether the session's next request, with these items added, takes more than `limit` tokens. */
export async function exceeds(
  { last, items, head }: Pick<SessionState, "last" | "items" | "head">,
  added: readonly SessionItem[],
  limit: number,
): Promise<boolean> {
  // The provider counted what was sent, unless it reports no usage.
  const counted = last?.usage.input ? last : undefined;
  const room = limit - (counted ? counted.usage.input + counted.usage.output : 0);
  const start = counted || !head ? "" : joinBlocks(head.blocks) + JSON.stringify(head.tools);
  const rest = start + [...items.slice(counted?.items), ...added].map(itemText).join("\n");
  // No token is shorter than a byte, so the tokenizer is seldom needed.
  if (Buffer.byteLength(rest) <= room) return false;
  return room <= 0 || rest.length > room * 20 || (await loadTokenCounter())(rest) > room;
}
