import fc from "fast-check";
import ranks from "gpt-tokenizer/bpeRanks/o200k_base";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { loadTokenCounter } from "../../src/tokens/count.js";

const count = await loadTokenCounter();
const reference = (text) => countTokens(text, { disallowedSpecial: new Set() });

test("counts as gpt-tokenizer does on any text", () => {
  const words = ranks.filter((token) => typeof token === "string");
  const token = fc.nat(words.length - 1).map((index) => words[index]);
  const text = fc.array(fc.oneof(token, token, fc.string({ unit: "binary" }), fc.string()), { maxLength: 40 });
  fc.assert(
    fc.property(text, (parts) => void expect(count(parts.join(""))).toBe(reference(parts.join("")))),
    { seed: 1, numRuns: 1500 },
  );
});

test.each(["", "<|endoftext|>", "\ufeffusing \ufeff", "half a pair \ud83d", "a".repeat(20_000), "👩‍👩‍👧 می‌خواهم 東京"])(
  "counts odd text %#",
  (text) => expect(count(text)).toBe(reference(text)),
);
