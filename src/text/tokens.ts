export type TokenCounter = (text: string) => number;

/** Counts o200k tokens. The vocabulary is slow to load, so nothing loads it until a count is needed. */
export async function loadTokenCounter(): Promise<TokenCounter> {
  const { countTokens } = await import("gpt-tokenizer/encoding/o200k_base");
  const options = { disallowedSpecial: new Set<string>() };
  return (text) => countTokens(text, options);
}
