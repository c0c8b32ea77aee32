const TAGS = ["think", "thinking", "thought", "reasoning"];
const OPENING = new RegExp(`^\\s*<(${TAGS.join("|")})>`, "i");
export const LONGEST_TAG = "</reasoning>".length;

/** Separates a reply from the `<think>` blocks that many local models put before it. An unclosed one takes the rest. */
export function splitThinking(raw: string): { thinking: string; text: string; open: boolean } {
  const [opening, tag] = OPENING.exec(raw) ?? [];
  if (!opening) return { thinking: "", text: raw, open: false };
  const inner = raw.slice(opening.length);
  const end = inner.search(new RegExp(`</${tag}>`, "i"));
  if (end < 0) return { thinking: inner, text: "", open: true };
  const rest = splitThinking(inner.slice(end + `</${tag}>`.length).trimStart());
  return { ...rest, thinking: inner.slice(0, end) + rest.thinking };
}

export const mayOpenBlock = (text: string): boolean =>
  TAGS.some((tag) => `<${tag}>`.startsWith(text.trimStart().toLowerCase()));
