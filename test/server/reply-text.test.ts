import fc from "fast-check";
import { expect, test } from "vitest";
import { parseReply } from "../../src/index.js";
import { contentOf, ReplyText } from "../../src/turn/reply-text.js";

function streamed(raw, size) {
  const text = new ReplyText(() => {});
  for (let at = 0; at < raw.length; at += size) text.push({ type: "text", text: raw.slice(at, at + size) });
  const early = text.sent;
  text.end(parseReply(raw));
  return { early, all: text.sent };
}

const PIECES = [
  ...["Hello.", "No", "not now", "日本語", "a[0]", "[link](x)", "- item", "😀", "...", '{"a": 1}'],
  ...["[[reply_to_current]]", "[[reply_to: 7]]", "[[tts:text]]Say\nthis[[/tts:text]]", "[[ -f x ]]", "[[Page]]"],
  ...["`[[audio_as_voice]] x`", "\n```\nMEDIA: kept\n```\n", "\nMEDIA: https://example.com/a.png\n"],
];
const SILENCE = ["NO_REPLY", "**NO_REPLY**", "`NO_REPLY`", "HEARTBEAT_OK"];

test("a stream adds up to the reply that is not streamed, wherever it is split", () => {
  const piece = fc.tuple(fc.constantFrom(...PIECES), fc.constantFrom(" ", "\n", "\r\n", "\n\n"));
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 6 }), fc.constantFrom("", ...SILENCE), fc.nat(6), (pieces, end, size) => {
      const raw = pieces.flat().join("") + end;
      expect(streamed(raw, size + 1).all).toBe(contentOf(parseReply(raw)));
    }),
    { seed: 8, numRuns: 3000 },
  );
});

test.each([...SILENCE, "no_reply.", '{ "action": "NO_REPLY" }'])("no part of %s is sent", (raw) => {
  expect(streamed(raw, 1).all).toBe("");
});

test("text is not held back behind a directive", () => {
  expect(streamed("[[reply_to_current]] Here it is", 1).early).toBe("Here it is");
});
