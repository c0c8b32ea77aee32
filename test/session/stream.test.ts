import { expect, test } from "vitest";
import { startAgent } from "../support/agent.js";
import { until } from "../support/server.js";

const piecesOf = async (stream) => {
  const pieces = [];
  for await (const piece of stream) pieces.push(piece);
  return pieces;
};

test("a stream gives the reply in pieces, without its directives", async () => {
  const t = await startAgent();
  const text = "<think>Hmm.</think>[[reply_to_current]] Rye comes on Friday.\nMEDIA:https://example.com/rye.png";
  t.model.script.push({ text, pieces: 3 });
  const stream = t.agent.stream({ message: "When?" });
  const pieces = await piecesOf(stream);
  expect([pieces.join(""), pieces.length > 3]).toEqual(["Rye comes on Friday.", true]);
  expect((await stream.result).reply.media).toEqual(["https://example.com/rye.png"]);
});

test("it is a web stream, which has a command's answer and nothing of a silent reply", async () => {
  const t = await startAgent();
  const bodyOf = (message) => new Response(t.agent.stream({ message }).pipeThrough(new TextEncoderStream())).text();
  t.model.script.push({ text: "NO_REPLY", pieces: 2 });
  expect([await bodyOf("Hi."), await bodyOf("Hi.")]).toEqual(["", "Reply 2."]);
  expect(await bodyOf("/status")).toContain("Model: anthropic");
});

test("a failure ends the stream with its error", async () => {
  const t = await startAgent();
  await expect(piecesOf(t.agent.stream({ message: "Hi.", user: { id: "" } }))).rejects.toThrow(/user\.id/);
});

test("leaving the loop stops the request, and the session goes on", async () => {
  const t = await startAgent();
  t.model.script.push({ text: "One, two, three, four.", hang: true });
  for await (const _ of t.agent.stream({ message: "Count." })) break;
  await until(() => t.last().closed);
  await t.say("Again.");
  expect(t.news()).toContain("Again.");
});
