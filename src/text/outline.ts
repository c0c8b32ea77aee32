export interface Heading {
  at: number;
  depth: number;
  title: string;
}

export interface Fence {
  /** From the start of the opening line to the end of the closing one. An unclosed fence ends at infinity. */
  start: number;
  end: number;
  mark: string;
}

const STRUCTURE = /^(?:[ \t]*(`{3,}|~{3,})(.*)| {0,3}(#{1,6})[ \t]+(.*))$/gm;

/** The headings and code fences of a Markdown text, by offset. A `#` line inside a fence is no heading. */
export function outline(text: string): { headings: Heading[]; fences: Fence[] } {
  const headings: Heading[] = [];
  const fences: Fence[] = [];
  let open: Fence | undefined;
  for (const match of text.matchAll(STRUCTURE)) {
    const [line, mark, info = "", hashes = "", title = ""] = match;
    if (open) {
      if (mark?.startsWith(open.mark) && !info.trim()) {
        open.end = match.index + line.length;
        open = undefined;
      }
    } else if (!mark) {
      headings.push({ at: match.index, depth: hashes.length, title: title.trim() });
    } else if (mark[0] === "~" || !info.includes("`")) {
      open = { start: match.index, end: Number.POSITIVE_INFINITY, mark };
      fences.push(open);
    }
  }
  return { headings, fences };
}

/** The text with its last code fence closed, so that what follows it is not taken for code. */
export function closeFence(text: string): string {
  const last = outline(text).fences.at(-1);
  return last?.end === Number.POSITIVE_INFINITY ? `${text}\n${last.mark}` : text;
}

/** The number, from 1, of the line that holds an offset. */
export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}
