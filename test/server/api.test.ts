import { Readable } from "node:stream";
import OpenAI from "openai";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { proem } from "../support/cli.js";
import { folder } from "../support/files.js";
import { MODELS, startModel } from "../support/model.js";
import {
  assistant,
  holdNext,
  serve,
  stopServers,
  streamedText,
  system,
  TOKEN,
  until,
  user,
} from "../support/server.js";
import { wireText } from "../support/wire.js";

const model = await startModel();
const workspace = folder({ "AGENTS.md": "Be brief.", "MEMORY.md": "PRIVATE-MEMORY", "USER.md": "PRIVATE-USER" });
let server: Awaited<ReturnType<typeof serve>>;
const lastSent = () => wireText(model.requests.at(-1));

beforeAll(async () => {
  const config = model.config(MODELS.anthropic, {}, { serve: { maxBodyBytes: 50_000, maxConcurrentTurns: 2 } });
  const list = [
    { id: "main" },
    { id: "cook", workspace: folder({ "SOUL.md": "You cook." }) },
    { id: "homeless", workspace: `${folder()}/absent` },
  ];
  server = await serve({ ...config, agents: { ...config.agents, list } }, { workspace });
});
beforeEach(() => void model.script.splice(0));
afterAll(stopServers);

describe("completions", () => {
  test("a reply has OpenAI's shape, with cached tokens in its usage", async () => {
    model.script.push({ text: "Hello.", usage: { input: 900, cached: 700, output: 5 } });
    expect(await server.ask("Hi")).toMatchObject({
      object: "chat.completion",
      model: "main",
      choices: [{ index: 0, message: { role: "assistant", content: "Hello." }, finish_reason: "stop" }],
      usage: {
        prompt_tokens: 900,
        completion_tokens: 5,
        total_tokens: 905,
        prompt_tokens_details: { cached_tokens: 700 },
      },
    });
  });

  test("the client's own accumulator takes a stream, with its usage", async () => {
    model.script.push({ text: "Hello there.", usage: { input: 900, cached: 700 } });
    const stream = server.client.chat.completions.stream({
      model: "main",
      messages: [user("Hi")],
      stream_options: { include_usage: true },
    });
    expect(await stream.finalChatCompletion()).toMatchObject({
      choices: [{ message: { role: "assistant", content: "Hello there." }, finish_reason: "stop" }],
      usage: { prompt_tokens_details: { cached_tokens: 700 } },
    });
  });

  test.each(["NO_REPLY", "**NO_REPLY**", '{"action": "NO_REPLY"}'])("%s is shown as nothing", async (text) => {
    model.script.push({ text }, { text });
    expect(await streamedText(server.stream("Hi"))).toBe("");
    expect(await server.ask("Hi")).toMatchObject({ text: "", proem: { reply: { silent: true } } });
  });

  test("a retry that repeats what was streamed is not seen, and one that differs says so", async () => {
    model.script.push({ text: "One, two", broken: true }, { text: "One, two, three." });
    expect(await streamedText(server.stream("Count"))).toBe("One, two, three.");
    model.script.push({ text: "One, two", broken: true }, { text: "Eins, zwei." });
    expect(await streamedText(server.stream("Count"))).toBe(
      "One, two\n\n[The reply was interrupted, and starts again.]\n\nEins, zwei.",
    );
  });

  test("a fault after text has streamed reaches the client as an error", async () => {
    model.script.push({ text: "Looking.", call: { name: "session_status", input: {} } }, { status: 400, error: "No" });
    await expect(streamedText(server.stream("Hi"))).rejects.toMatchObject({ code: "request_refused" });
  });

  test("a client's own retry does not run a tool again", async () => {
    model.script.push({ call: { name: "session_status", input: {} } }, { status: 400, error: "No" });
    const before = model.requests.length;
    await expect(server.ask("Hi", {}, { maxRetries: 2 })).rejects.toMatchObject({ status: 502 });
    expect(model.requests.length - before).toBe(2);
  });

  test("system and developer messages join the prompt, and text parts are joined", async () => {
    const parts = [
      { type: "text", text: "First part" },
      { type: "text", text: "second part" },
    ];
    await server.ask([system("Rhyme."), { role: "developer", content: "In French." }, user(parts)]);
    expect(JSON.stringify(model.requests.at(-1).body.system)).toContain("Rhyme.\\n\\nIn French.");
    expect(lastSent()).toContain("Be brief.");
    expect(lastSent()).toContain("First part\nsecond part");
  });

  test("settings that have no effect are named", async () => {
    const { proem } = await server.ask("Hi", { temperature: 0, max_tokens: 5, n: 1, tools: [], stop: null });
    expect(proem.notices.at(-1)).toMatchObject({ code: "ignored-fields", names: ["temperature", "max_tokens"] });
    await until(() => server.logs("notice").some(({ code }) => code === "ignored-fields"));
  });

  test.each([
    [{ session: "会話" }, {}],
    [{}, { headers: { "x-openclaw-session-key": "moved" } }],
  ])("%j with %j names a session", async (fields, options) => {
    await server.ask("I am Noor.", fields, options);
    await server.ask("Who am I?", fields, options);
    expect(lastSent()).toContain("I am Noor.");
  });

  test("reasoning that is sent back, and an empty reply to be filled, are passed over", async () => {
    const thought = assistant([
      { type: "thinking", thinking: "MUSING" },
      { type: "output_text", text: "Said." },
    ]);
    await server.ask([user("One"), thought, user("Two"), assistant("")]);
    expect(lastSent()).toMatch(/One\nSaid\.\n.*Two$/s);
  });

  test("fields that front ends add are named and not refused", async () => {
    const extra = { stop: ["User:"], chat_id: "7", session_id: "7", metadata: { chat_id: "7" }, "温度\n": 1 };
    const body = { model: "main", messages: [user("Hi")], tool_choice: "none", seed: null, ...extra };
    const { status, headers } = await server.call("/v1/chat/completions", body);
    expect([status, headers.get("x-proem-ignored")]).toEqual([200, "stop, chat_id, session_id, metadata, ???"]);
  });
});

test("a model is an agent, with a workspace of its own", async () => {
  expect((await server.client.models.list()).data.map(({ id }) => id)).toEqual(["main", "cook"]);
  expect(await server.client.models.retrieve("cook")).toMatchObject({ id: "cook", object: "model" });
  expect(server.logs("agent-skipped")).toMatchObject([{ agent: "homeless" }]);
  await server.ask("Hi", { model: "cook" });
  expect(lastSent()).toContain("You cook.");
  expect(lastSent()).not.toContain("PRIVATE");
});

test("render gives the command's prompt and a report, and calls no model", async () => {
  const before = model.requests.length;
  const { body } = await server.call("/v1/render", { channel: "discord", chat: "group" });
  const config = server.run.child.spawnargs[server.run.child.spawnargs.indexOf("--config") + 1];
  const facts = ["--channel", "discord", "--chat", "group"];
  const { stdout } = await proem(["render", "--config", config, "--workspace", workspace, ...facts]);
  expect(`${body.text}\n`).toBe(stdout);
  expect(body.report.totalTokens).toBeGreaterThan(100);
  expect(JSON.stringify(body)).not.toContain("PRIVATE");
  expect(model.requests.length).toBe(before);
});

describe("refusals", () => {
  test.each(["/health", "/v1/models", "/v1/chat/completions", "/v1/render"])("%s needs the token", async (path) => {
    for (const authorization of ["", "Bearer", TOKEN, `Bearer ${TOKEN}x`]) {
      const { status, body } = await server.call(path, undefined, { authorization });
      expect([status, body.error.code]).toEqual([401, "invalid_api_key"]);
    }
  });

  test("serve.openHealth opens the health check alone", async () => {
    const { url, stop } = await serve(model.config(MODELS.anthropic, {}, { serve: { openHealth: true } }));
    expect(await (await fetch(`${url}/health`)).json()).toEqual({ status: "ok" });
    expect((await fetch(`${url}/health`, { method: "HEAD" })).status).toBe(200);
    expect((await fetch(`${url}/v1/models`)).status).toBe(401);
    await stop();
  });

  test("the client raises its own classes of error", async () => {
    await expect(server.client.withOptions({ apiKey: "wrong" }).models.list()).rejects.toThrow(
      OpenAI.AuthenticationError,
    );
    await expect(server.ask("Hi", { model: "gpt-4" })).rejects.toThrow(/404.*main, cook/);
    await expect(server.stream("Hi", { model: "gpt-4" })).rejects.toThrow(OpenAI.NotFoundError);
  });

  const image = { type: "image_url", image_url: { url: "https://example.com/a.png" } };
  test.each([
    ["tools", { tools: [{ type: "function", function: { name: "f" } }] }],
    ["n", { n: 2 }],
    ["response_format", { response_format: { type: "json_object" } }],
    ["tool_choice", { tool_choice: "required" }],
    ["messages[0]", { messages: [user([image])] }],
    ["messages[1]", { messages: [user("Hi"), { role: "tool", content: "1" }, user("Hi")] }],
    ["messages[1]", { messages: [user("Hi"), { ...assistant(null), tool_calls: [{ id: "1" }] }, user("Hi")] }],
    ["messages", { messages: [] }],
    ["messages", { messages: "Hi" }],
    ["messages", { messages: [user("Hi"), assistant("Well,")] }],
    ["messages[0].role", { messages: [{ role: "robot", content: "Hi" }] }],
    ["session", { session: "" }],
    ["sender", { sender: "Guest" }],
    ["sender", { sender: null }],
    ["sender", { sender_id: 7 }],
    ["sendr", { sendr: "guest" }],
    ["Sender", { Sender: null }],
    ["senderId", { senderId: 7 }],
    ["caht", { caht: "room" }],
    ["chatType", { chatType: "channel" }],
    ["is_group", { is_group: true }],
    ["is_owner", { is_owner: false }],
    ["role", { role: "guest" }],
    ["extra_body", { extra_body: { chat: "group" } }],
    ["sesion", { sesion: "a" }],
    ["chat", { chat: "channel" }],
    ["chat", { group: { id: "7" } }],
    ["metadata", { metadata: { sender: "guest" } }],
  ])("%s in %j gets 400", async (param, fields) => {
    const before = model.requests.length;
    await expect(server.ask("Hi", fields)).rejects.toMatchObject({ status: 400, type: "invalid_request_error", param });
    expect(model.requests.length).toBe(before);
  });

  test.each([
    [{}, { headers: { "x-proem-sender": "gest" } }],
    [{}, { headers: { "x-proem-sender": "" } }],
    [{}, { headers: { "x-proem-sendr": "guest" } }],
    [{}, { headers: { "x-prome-sender": "guest" } }],
    [{}, { query: { sender: "guest" } }],
    [{ sender: "guest" }, { headers: { "x-proem-sender": "owner" } }],
  ])("%j with %j does not pass for the owner", async (fields, options) => {
    await expect(server.ask("Hi", fields, options)).rejects.toMatchObject({ status: 400 });
  });

  test.each([
    ["/v1/chat/completions", "{", 400],
    ["/v1/chat/completions", "[]", 400],
    [
      "/v1/chat/completions",
      Buffer.from('{"model":"main","messages":[{"role":"user","content":"\xe9"}]}', "latin1"),
      400,
    ],
    ["/v1/chat/completions", undefined, 405],
    ["/v1/embeddings", "{}", 404],
  ])("%s with %s gets %i", async (path, body, status) => {
    expect(await server.call(path, body)).toMatchObject({ status, body: { error: { message: expect.any(String) } } });
  });

  test("a body over the limit gets 413, with or without a length", async () => {
    await expect(server.ask("x".repeat(3_000_000))).rejects.toMatchObject({ status: 413 });
    const chunked = Readable.from(Array(10).fill(Buffer.alloc(10_000, " ")));
    expect((await server.call("/v1/chat/completions", chunked)).status).toBe(413);
  });

  test("a turn over the limit gets 429 until another ends", async () => {
    const held = [holdNext(model), holdNext(model)];
    const turns = [server.ask("One"), server.ask("Two")];
    await Promise.all(held.map(({ reached }) => reached));
    await expect(server.ask("Three")).rejects.toThrow(OpenAI.RateLimitError);
    expect((await server.call("/health")).body).toEqual({ status: "ok", turns: 2 });
    for (const { release } of held) release();
    await Promise.all(turns);
    expect((await server.ask("Three")).text).toMatch(/^Reply/);
  });
});

describe("audiences", () => {
  test.each([
    [{ sender: "guest", sender_id: 7, channel: "telegram" }, {}],
    [{ chat: "group", group: { id: -100, name: "Book club" } }, {}],
    [{}, { headers: { "x-proem-sender": "guest" } }],
    [{}, { headers: { "x-proem-chat": "group" } }],
  ])("%j with %j gets no private file", async (fields, options) => {
    await server.ask("Hi");
    expect(lastSent()).toContain("PRIVATE-MEMORY");
    await server.ask("Hi", fields, options);
    expect(lastSent()).not.toContain("PRIVATE");
  });

  test.each([
    { user_id: "7" },
    { userId: "7" },
    { account: "7" },
    { metadata: { user_id: "7" } },
    { safety_identifier: "7" },
  ])("%j names someone, and is never served as the owner", (fields) =>
    expect(server.ask("Hi", fields)).rejects.toMatchObject({ status: 400 }),
  );

  test("a wider audience is refused by the owner's session, which stays whole", async () => {
    await server.ask("My secret is 41", { session: "diary" });
    const edited = [user("Other"), assistant("history"), user("Hi")];
    for (const messages of ["Hi", edited]) {
      for (const fields of [{ sender: "guest" }, { chat: "group" }]) {
        await expect(server.ask(messages, { session: "diary", ...fields })).rejects.toMatchObject({
          status: 403,
          code: "wider_audience",
        });
      }
    }
    await expect(server.call("/v1/render", { session: "diary", sender: "guest" })).resolves.toMatchObject({
      status: 403,
    });
    await server.ask("And now?", { session: "diary" });
    expect(lastSent()).toContain("My secret is 41");
  });

  test("a guest can take neither the empty main session nor another guest's", async () => {
    await expect(server.ask("Hi", { session: "main", sender: "guest" })).rejects.toMatchObject({ status: 403 });
    await server.ask("Hi", { session: "support", sender: "guest", user: "ann" });
    await expect(server.ask("Hi", { session: "support", sender: "guest", user: "bob" })).rejects.toMatchObject({
      status: 403,
      code: "other_audience",
    });
  });

  test("the same history from another user or audience reaches nothing that was stored for the first", async () => {
    model.script.push({ call: { name: "read", input: { path: "MEMORY.md" } } }, { text: "Read." });
    await server.ask("Read it", { user: "ann", sender: "owner" });
    const history = [user("Read it"), assistant("Read."), user("What did it say?")];
    for (const fields of [
      { user: "ann", sender: "guest" },
      { user: "main", sender: "guest" },
      { user: "bob", sender: "owner" },
    ]) {
      expect((await server.ask(history, fields)).proem.history).toBe("imported");
      expect(lastSent()).not.toContain("tool_result");
    }
    await server.ask(history, { user: "ann", sender: "owner" });
    expect(lastSent()).toContain("tool_result");
  });

  test("a member of a group is not the owner unless the request says so", async () => {
    expect((await server.ask("/status", { chat: "group" })).text).toMatch(/Only the owner/);
  });
});

test("the log has a line for each request, and no prompt text or key", async () => {
  model.script.push({ text: "SAID-BY-MODEL" }, { status: 400, error: "Bad input SAID-BY-USER dummy-key-for-tests" });
  const { proem } = await server.ask([system("SAID-BY-SYSTEM"), user("SAID-BY-USER")], {
    user: "SAID-AS-NAME",
    sender: "owner",
  });
  await server.ask("SAID-BY-USER").catch(() => undefined);
  await server.ask("/think SAID-BY-USER").catch(() => undefined);
  await server.call("/SAID-IN-PATH?key=SAID-IN-QUERY");
  await until(() => server.logs("request").at(-1).status === 404);
  expect(server.logs("request").slice(-4)).toMatchObject([
    { level: "info", path: "/v1/chat/completions", status: 200, agent: "main", session: proem.session },
    { level: "error", status: 502, code: "request_refused", error: `${MODELS.anthropic} failed with 400` },
    { status: 400, code: "bad_command" },
    { status: 404 },
  ]);
  expect(JSON.stringify(server.run.output)).not.toMatch(new RegExp(`SAID-|PRIVATE|Be brief|dummy-key|${TOKEN}`));
});
