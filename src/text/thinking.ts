const TAGS = ["think", "thinking", "thought", "reasoning"];
/** Some models put a directive such as `[[reply_to_current]]` first of all. */
const LEAD = /^\s*(?:\[\[[^\]\n]{0,320}\]\]\s*)*/;
const OPENING = new RegExp(`^<(${TAGS.join("|")})>`, "i");
export const LONGEST_TAG = "</reasoning>".length;

/** Separates a reply from the `<think>` blocks that many local models put before it. An unclosed one takes the rest. */
export function splitThinking(raw: string): { thinking: string; text: string; open: boolean } {
  const [lead = ""] = LEAD.exec(raw) ?? [];
  const [opening, tag] = OPENING.exec(raw.slice(lead.length)) ?? [];
  if (!opening) return { thinking: "", text: raw, open: false };
  const inner = raw.slice(lead.length + opening.length);
  const end = inner.search(new RegExp(`</${tag}>`, "i"));
  if (end < 0) return { thinking: inner, text: lead.trimStart(), open: true };
  const rest = splitThinking(lead.trimStart() + inner.slice(end + `</${tag}>`.length).trimStart());
  return { ...rest, thinking: inner.slice(0, end) + rest.thinking };
}

export function mayOpenBlock(text: string): boolean {
  const rest = text.replace(LEAD, "").toLowerCase();
  return /^\[(\[[^\]\n]{0,320}\]?)?$/.test(rest) || TAGS.some((tag) => `<${tag}>`.startsWith(rest));
}
