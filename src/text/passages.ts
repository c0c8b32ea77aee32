const LINE_MARKUP = /^[\s>#]*(?:(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s)?)?/;
/** Chinese and Japanese have no spaces, so each of their characters counts as a word. */
export const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}\p{M}])+/gu;

/** A line's words, without its bullet, punctuation or capitals. */
export const wordsOf = (line: string): string[] => line.replace(LINE_MARKUP, "").toLowerCase().match(WORD) ?? [];

/** A text's sentences and list items, without their bullets. None spans two lines. */
export const passagesOf = (text: string): string[] =>
  text
    .split("\n")
    .flatMap((line) => line.replace(LINE_MARKUP, "").split(/(?<=[.!?])\s+|(?<=。)/))
    .map((passage) => passage.trim().replace(/[.。]$/, ""))
    .filter((passage) => /[\p{L}\p{N}]/u.test(passage));

/** A test of whether a text has a passage's words in their order, however its lines are wrapped or marked up. */
export function passageFinder(text: string): (passage: string) => boolean {
  let exact: Set<string> | undefined;
  let words: string | undefined;
  return (passage) => {
    exact ??= new Set(passagesOf(text));
    if (exact.has(passage)) return true;
    words ??= ` ${text.split("\n").flatMap(wordsOf).join(" ")} `;
    return words.includes(` ${wordsOf(passage).join(" ")} `);
  };
}
