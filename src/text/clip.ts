let segmenter: Intl.Segmenter | undefined;

/** No real character is this long. A run of combining marks can be, and is split between code points. */
const LONGEST_CHARACTER = 64;

/** The nearest index that splits no character, looking back or ahead. */
export function characterEdge(text: string, index: number, direction: "back" | "ahead"): number {
  if (index <= 0 || index >= text.length) return Math.max(0, Math.min(index, text.length));
  if (text.charCodeAt(index - 1) < 0x80 && text.charCodeAt(index) < 0x80) return index;
  segmenter ??= new Intl.Segmenter("en");
  const found = segmenter.segment(text).containing(index);
  if (!found || found.index === index) return index;
  if (found.segment.length > LONGEST_CHARACTER) {
    return (text.codePointAt(index - 1) ?? 0) > 0xffff ? index + (direction === "back" ? -1 : 1) : index;
  }
  return direction === "back" ? found.index : found.index + found.segment.length;
}

/** At most `limit` characters, ending at a word where one is near. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  if (limit < 1) return "";
  const space = text.lastIndexOf(" ", limit - 1);
  return `${text.slice(0, space > limit * 0.8 ? space : characterEdge(text, limit - 1, "back"))}…`;
}
