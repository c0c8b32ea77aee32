import { escapeReservedTags } from "../text/quote.js";

/** A secret line of this many letters and digits is recognised anywhere, even in the middle of other text. */
const DISTINCT = 20;
/** A shorter one is recognised only as a line of its own. Below this, lines such as "- none" match by chance. */
const TELLING = 10;
/** The least length for a line that looks like a code or a password. */
const CODE = 6;
/** Only a line's start is compared, so that clipping it does not hide it. */
const COMPARED = 64;
const PREFIX = 3;

/** Letters and digits alone, so that quoting, bullets, wrapping and letter case make no difference. */
const gist = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "");

/** A character of Chinese, Japanese or Korean says about as much as two letters. */
const weight = (key: string): number => key.length + (key.match(/[\u3040-\u9fff\uac00-\ud7af]/g)?.length ?? 0);

const isHeading = (line: string): boolean => /^#{1,6}\s/.test(line);
/** A template's unfilled field, such as "- **Timezone:**". */
const isLabel = (line: string): boolean => /:[*_ ]*$/.test(line.slice(-8));

/** Returns a test of whether a text repeats any of `secrets`. What `open` also says is no secret. */
export function excerptFinder(secrets: readonly string[], open: string): (text: string) => boolean {
  const anywhere = new Set<string>();
  const lengths = new Map<string, Set<number>>();
  const wholeLines = new Set<string>();
  for (const secret of secrets) {
    const lines = secret.split("\n").flatMap((line) => (gist(line) ? line.trim() : []));
    const prose = lines.filter((line) => !isHeading(line) && !isLabel(line));
    for (const line of prose.length ? prose : lines) {
      const key = gist(line).slice(0, COMPARED);
      const size = weight(key);
      const alone = prose.length === 1 && size >= (/\d/.test(key) ? CODE : TELLING);
      if (size >= DISTINCT || alone) {
        anywhere.add(key);
        lengths.set(key.slice(0, PREFIX), (lengths.get(key.slice(0, PREFIX)) ?? new Set<number>()).add(key.length));
      } else if (size >= (/\D\d{3}/.test(key) ? CODE : TELLING)) wholeLines.add(key);
    }
  }

  const known = gist(open);
  return (text) => {
    const lines = escapeReservedTags(text)
      .split(/[\r\n]/)
      .map(gist);
    if (lines.some((line) => wholeLines.has(line) && !known.includes(line))) return true;
    const all = lines.join("");
    for (let at = 0; at < all.length; at++) {
      for (const length of lengths.get(all.slice(at, at + PREFIX)) ?? []) {
        const key = all.slice(at, at + length);
        if (!anywhere.has(key)) continue;
        if (!known.includes(key)) return true;
        anywhere.delete(key);
      }
    }
    return false;
  };
}
