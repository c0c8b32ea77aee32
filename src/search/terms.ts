const UNSPACED = "\\p{scx=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{scx=Hangul}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}";
const RUNS = new RegExp(`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])+`, "gu");
// Latin accents and Arabic vowel marks are often left out when people type a query.
const OPTIONAL_MARKS = /[\u0300-\u036f\u064b-\u0652\u0640]/g;

const fold = (text: string): string =>
  text.normalize("NFKD").replace(OPTIONAL_MARKS, "").normalize("NFC").replaceAll("ي", "ی").replaceAll("ك", "ک");

/** Words, and overlapping pairs of characters for scripts that put no space between words. */
export function terms(text: string): string[] {
  const lower = text.toLowerCase();
  if (!/[^\s -~]/.test(lower)) return lower.match(/[a-z0-9]+/g) ?? [];
  return [...fold(lower).replace(/\p{P}/gu, " ").matchAll(RUNS)].flatMap(([run, unspaced]) => {
    if (!unspaced) return run;
    const chars = [...run];
    return chars.map((char, index) => char + (chars[index + 1] ?? ""));
  });
}
