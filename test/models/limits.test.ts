import { afterAll, expect, onTestFinished, test } from "vitest";
import { startAgent } from "../support/agent.js";
import { MODELS, startModel } from "../support/model.js";
import { serve, stopServers, until } from "../support/server.js";

afterAll(stopServers);

test.each([
  [{ silent: true }, { firstEventSeconds: 0.3 }, /began no reply for 0.3 s.*params.firstEventSeconds/],
  [{ keepAlive: true }, { firstEventSeconds: 0.3 }, /began no reply/],
  [{ text: "I was saying", hang: true }, { idleSeconds: 0.3 }, /stalled in mid-reply for 0.3 s.*params.idleSeconds/],
  [{ endless: true }, { maxReplyChars: 20_000 }, /more than 20000 characters.*params.maxReplyChars/],
])("%j meets its limit, which is named, and is not sent again", async (answer, params, message) => {
  for (const ref of [MODELS.anthropic, MODELS.local, "ollama/qwen3"]) {
    const t = await startAgent({ ref, defaults: { params } });
    t.model.script.push(answer);
    await expect(t.say("One.")).rejects.toThrow(message);
    await until(() => t.model.requests.every(({ closed }) => closed));
    expect(t.model.requests.length).toBeLessThanOrEqual(1);
  }
});

test("a model that stays silent gives way to its fallback", async () => {
  const models = { [MODELS.local]: { params: { firstEventSeconds: 0.3 } } };
  const t = await startAgent({ ref: { primary: MODELS.local, fallbacks: [MODELS.anthropic] }, defaults: { models } });
  t.model.respond = ({ url }) => (url.includes("chat") ? { silent: true } : { text: "Here." });
  expect((await t.say("One.")).text).toBe("Here.");
});

test("a slow model is not cut off by the limits of Node's own fetch", async () => {
  const t = await startAgent({ ref: MODELS.local });
  await t.say("One.");
  const key = Symbol.for("undici.globalDispatcher.1");
  const usual = globalThis[key];
  globalThis[key] = new usual.constructor({ headersTimeout: 1 });
  onTestFinished(() => {
    globalThis[key] = usual;
  });
  t.model.script.push(() => new Promise((resolve) => setTimeout(resolve, 2000, { text: "At last." })));
  expect((await t.say("Two.")).text).toBe("At last.");
});

test("twenty long streamed replies fit a small heap", async () => {
  const model = await startModel();
  onTestFinished(() => model.close());
  const text = "Some words of a long reply, and more.\n".repeat(3450).trim();
  model.respond = () => ({ text, pieces: 128 });
  const { client } = await serve(model.config(MODELS.local), { env: { NODE_OPTIONS: "--max-old-space-size=100" } });
  const ask = (_, n) =>
    client.chat.completions.stream({ model: "main", messages: [{ role: "user", content: `Hi ${n}` }] }).finalContent();
  expect((await Promise.all(Array.from({ length: 20 }, ask))).map((reply) => reply === text)).toEqual(
    Array(20).fill(true),
  );
});
