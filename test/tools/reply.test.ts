import { expect, test } from "vitest";
import { parseReply } from "../../src/index.js";

test.each([
  [
    'Look.\r\nmedia: "my cat.png"\r\nMEDIA:https://example.com/a?b=1',
    { text: "Look.", media: ["my cat.png", "https://example.com/a?b=1"] },
  ],
  ["MEDIA:./note.ogg\n[[audio_as_voice]]", { text: "", silent: false, audioAsVoice: true, media: ["./note.ogg"] }],
  ["[[ Reply_To_Current ]] Yes.", { text: "Yes.", replyTo: "current" }],
  ["[[reply_to:1]][[reply_to: 2 ]]Yes.[[reply_to_current]]", { text: "Yes.", replyTo: "2" }],
  [
    "[[tts:voice=ada speed=2]]Hi. [[tts:text]]Hello![[/tts:text]]",
    { text: "Hi.", speech: { text: "Hello!", settings: { voice: "ada", speed: "2" } } },
  ],
  ["Done. NO_REPLY", { text: "Done.", silent: false }],
  ["HEARTBEAT_OK The oven is on.", { text: "The oven is on." }],
])("%j has directives", (raw, reply) => {
  expect(parseReply(raw)).toMatchObject(reply);
});

test.each([
  "```\nMEDIA:a.png\n[[reply_to:1]]\n```",
  "Write `[[reply_to_current]]` first.",
  "See MEDIA:a.png here.",
  "Media: the papers covered it well.",
  "MEDIA:http://example.com/a.png",
  "To stay silent, say `NO_REPLY`",
  "NO_REPLY is a token.",
  "It said HEARTBEAT_OK twice.",
  "A [[wiki link]] stays.",
])("%j is plain text", (raw) => {
  expect(parseReply(raw)).toEqual({ text: raw, silent: false, media: [], audioAsVoice: false });
});

test.each([
  "NO_REPLY",
  " no_reply. ",
  "NO_REPLY NO_REPLY",
  '"NO_REPLY"',
  '{"action":"NO_REPLY"}',
  "<think>Not for me.</think>\nNO_REPLY",
  "**HEARTBEAT_OK**",
  "<b>HEARTBEAT_OK</b>",
  "[[reply_to_current]] NO_REPLY",
  "",
])("%j is silent", (raw) => {
  expect(parseReply(raw)).toMatchObject({ text: "", silent: true });
});

test("a heartbeat's acknowledgement is dropped with a short remark, but not with a long one", () => {
  const options = { heartbeat: true, ackMaxChars: 10 };
  expect(parseReply("All calm. HEARTBEAT_OK", options).silent).toBe(true);
  expect(parseReply("The oven is on. HEARTBEAT_OK", options).text).toBe("The oven is on.");
});
