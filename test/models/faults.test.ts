import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { startAgent } from "../support/agent.js";
import { MODELS, startModel } from "../support/model.js";
import { addedBy, wireText } from "../support/wire.js";

const KEY = "dummy-key-for-tests";
const READ = { name: "read", input: { path: "USER.md" } };
const roles = ({ body }) => body.messages.map(({ role }) => role).join(" ");

test.each(Object.values(MODELS).slice(1))(
  "%s is sent the same bytes after a broken stream, 429 and 5xx",
  async (ref) => {
    const t = await startAgent({ ref });
    t.model.script.push({ text: "Half a rep", broken: true }, { status: 429 }, { status: 529 }, { text: "Whole." });
    expect((await t.say("One.")).text).toBe("Whole.");
    expect(t.model.requests.map(({ raw }) => raw)).toEqual(Array(4).fill(t.last().raw));
    await t.say("Two.");
    expect(t.last().raw).not.toContain("Half a rep");
  },
);

test.each([
  [{ "retry-after": "7" }, 7000],
  [{ "retry-after": "7", "retry-after-ms": "6500" }, 6500],
  [{ "retry-after": new Date(0).toUTCString() }, 0],
  [{ "retry-after": "soon" }, 500],
])("%j sets the wait, which can be stopped", async (headers, waitMs) => {
  const t = await startAgent();
  t.model.script.push({ status: 429, headers });
  const stop = new AbortController();
  const onEvent = (event) => event.type === "retry" && stop.abort(event);
  await expect(t.say("One.", { signal: stop.signal, onEvent })).rejects.toMatchObject({ waitMs });
});

test.each([
  [{ status: 503, error: "The system is overloaded" }, 5, "model-unavailable"],
  [{ status: 429, error: "Rate limit for maximum context length tier" }, 5, "model-unavailable"],
  [{ status: 429, headers: { "retry-after": "3600" } }, 1, "model-unavailable"],
  [{ status: 429, error: "insufficient_quota" }, 1, "model-refused"],
  [{ status: 500, headers: { "x-should-retry": "false" } }, 1, "model-refused"],
  [{ status: 404 }, 1, "model-refused"],
  [{ status: 400, error: "temperature is out of range" }, 1, "request-refused"],
  ...[
    "Your input exceeds the context window of this model.",
    "This model's maximum context length is 8192 tokens.",
    "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
    "request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it",
    "input length and `max_tokens` exceed context limit: 190000 + 16000 > 200000",
  ].map((error) => [{ status: 400, error }, 1, "context-overflow"]),
])("%j ends after %i requests as %s, and leaves no trace", async (answer, count, code) => {
  const t = await startAgent();
  t.model.respond = () => answer;
  await expect(t.say("One.")).rejects.toMatchObject({ code });
  expect(t.model.requests).toHaveLength(count);
  expect(readdirSync(t.state)).toEqual([]);
});

test("a fault in the caller's listener is not taken for the model's", async () => {
  const t = await startAgent();
  const onEvent = ({ type }) => type === "text" && JSON.parse("{");
  await expect(t.say("One.", { onEvent })).rejects.toThrow(SyntaxError);
  expect(t.model.requests).toHaveLength(1);
});

test("a fallback model takes over, and says so", async () => {
  const t = await startAgent({ ref: { primary: MODELS.anthropic, fallbacks: [MODELS.local] } });
  t.model.script.push({ status: 402, error: "No credit" });
  const { notices } = await t.say("One.");
  expect(notices.find(({ code }) => code === "model-fallback").message).toMatch(/No credit.*local\/qwen/);
  expect(t.last().body.model).toBe("qwen");
});

describe("a refused system message", () => {
  const refuse = (answer) => (request) => (/user system/.test(roles(request)) ? answer : undefined);
  async function changed(ref) {
    const t = await startAgent({ ref });
    await t.say("One.");
    t.add("USER.md", "Amira has moved.");
    return t;
  }

  test.each([
    [MODELS.anthropicWithSystemNotes, { status: 400, error: 'messages: Unexpected role "system".' }],
    [MODELS.chat, { status: 422, error: "Invalid request" }],
    [MODELS.chat, { status: 500, error: "Jinja Exception: System message must be at the beginning." }],
  ])("on %s, %j moves the note to the user's turn for good", async (ref, answer) => {
    const t = await changed(ref);
    t.model.respond = refuse(answer);
    expect((await t.say("Two.")).ledger).toEqual({ kind: "append" });
    expect(addedBy(t.model.requests[0], t.last()).at(-1).text).toMatch(/has moved[\s\S]*Two\.$/);
    await t.restart();
    t.add("USER.md", "Amira is back.");
    await t.say("Three.");
    expect(t.model.requests).toHaveLength(4);
    expect(t.news()).toMatch(/is back[\s\S]*Three\.$/);
  });

  test.each(["at the start of a turn", "in mid-turn"])(
    "on a proxy that took earlier ones, %s, it rebases",
    async (when) => {
      const t = await changed(MODELS.chat);
      await t.say("Two.");
      if (when === "in mid-turn") t.model.script.push({ call: READ });
      t.model.respond = refuse({ status: 400 });
      expect((await t.say("Three.")).ledger).toEqual({ kind: "rebase", reason: "role" });
      expect(t.last().body.messages[0].content).toContain("Amira has moved.");
      expect(t.last().raw.match(/Three\./g)).toHaveLength(1);
      expect((await t.say("Four.")).ledger).toEqual({ kind: "keep" });
    },
  );

  test("is not blamed for a refusal that has another cause", async () => {
    const t = await changed(MODELS.chat);
    t.model.script.push({ status: 400 }, { status: 400 });
    await expect(t.say("Two.")).rejects.toThrow("400");
    await t.say("Two.");
    expect(roles(t.last())).toBe("system user assistant user system");
  });
});

test("refused reasoning is dropped by a rebase", async () => {
  const t = await startAgent();
  t.model.script.push({ reasoning: "Hm.", text: "Yes." });
  await t.say("One.");
  const refusal = { status: 400, error: "messages.1.content.0: Invalid `signature` in `thinking` block" };
  t.model.respond = ({ raw }) => (raw.includes("signed-1") ? refusal : undefined);
  expect((await t.say("Two.")).ledger).toEqual({ kind: "rebase", reason: "reasoning" });
});

describe("a stopped turn", () => {
  test("keeps what the user saw, so a system note is followed by a reply", async () => {
    const t = await startAgent({ ref: MODELS.anthropicWithSystemNotes });
    await t.say("One.");
    t.add("USER.md", "Amira has moved.");
    const stop = new AbortController();
    t.model.script.push({ text: "I was say", hang: true });
    const onEvent = ({ type }) => type === "text" && stop.abort(new Error("stop"));
    await expect(t.say("Two.", { signal: stop.signal, onEvent })).rejects.toThrow("stop");
    await t.say("Three.");
    expect(roles(t.last())).toBe("user assistant user system assistant user");
    expect(t.added()[0].text).toMatch(/^I was say\n.*stopped/);
  });

  test("before any reply leaves its update for the next turn", async () => {
    const t = await startAgent({ ref: MODELS.anthropicWithSystemNotes });
    await t.say("One.");
    t.add("USER.md", "Amira has moved.");
    const stop = new AbortController();
    t.model.script.push(() => stop.abort(new Error("stop")));
    await expect(t.say("Two.", { signal: stop.signal })).rejects.toThrow("stop");
    await t.say("Three.");
    expect(roles(t.last())).toBe("user assistant user system");
    expect(t.last().raw).toContain("has moved");
  });

  test("between tool calls gives each call a result", async () => {
    const t = await startAgent({ ref: MODELS.local });
    const stop = new AbortController();
    t.model.script.push({ calls: [READ, READ] });
    const onEvent = ({ type }) => type === "tool-result" && stop.abort(new Error("stop"));
    await expect(t.say("One.", { signal: stop.signal, onEvent })).rejects.toThrow("stop");
    await t.say("Two.");
    expect(roles(t.last())).toBe("system user assistant tool tool assistant user");
    expect(wireText(t.last())).toContain("This call was interrupted");
  });
});

describe("keys", () => {
  test.each(Object.values(MODELS))("%s gets the key, and no error or file holds it", async (ref) => {
    const tune = ({ models }) =>
      Object.assign(models.providers[ref.split("/")[0]], { headers: { "x-pass": "Token s3cr3t-pass" } });
    const t = await startAgent({ ref, tune });
    await t.say("One.");
    expect(JSON.stringify(t.last().headers)).toContain(KEY);
    t.model.script.push({ status: 401, error: `Neither ${KEY} nor s3cr3t-pass is valid` });
    const error = await t.say("Two.").catch((thrown) => thrown);
    expect(error.message).toMatch(/401: Neither \[hidden\] nor \[hidden\] is valid\. Check the key\.$/);
    expect(error.cause).toBeUndefined();
    expect(readFileSync(t.log(), "utf8")).not.toMatch(/dummy-key|s3cr3t/);
  });

  test("a redirect is not followed", async () => {
    const [t, elsewhere] = [await startAgent(), await startModel()];
    onTestFinished(() => elsewhere.close());
    t.model.script.push({ status: 307, headers: { location: `${elsewhere.url}/v1/messages` } });
    await expect(t.say("One.")).rejects.toThrow(/307.*set baseUrl/);
    expect(elsewhere.requests).toEqual([]);
  });

  test.each([
    [({ baseUrl }) => ({ baseUrl: baseUrl.replace("//", "//me:s3cr3t@") }), /baseUrl must be/],
    [({ baseUrl }) => ({ baseUrl: baseUrl.replace("http://127.0.0.1", "localhost") }), /baseUrl must be/],
    [() => ({ apiKey: "s3cr3t\nrest" }), /stray character/],
  ])("a mistyped address or key is named, and not shown", async (mistake, message) => {
    const t = await startAgent({
      tune: ({ models: { providers } }) => Object.assign(providers.anthropic, mistake(providers.anthropic)),
    });
    const error = await t.say("One.").catch((thrown) => thrown);
    expect(error.message).toMatch(message);
    expect(error.message).not.toContain("s3cr3t");
  });
});

test("a baseUrl whose variable is not set names the variable", async () => {
  const t = await startAgent({
    tune: ({ models }) => Object.assign(models.providers.anthropic, { baseUrl: `$\{LAB_URL}` }),
  });
  await expect(t.say("Hello.")).rejects.toThrow("LAB_URL");
});
