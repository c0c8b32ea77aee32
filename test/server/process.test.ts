import { once } from "node:events";
import { connect } from "node:net";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { proem } from "../support/cli.js";
import { folder } from "../support/files.js";
import { MODELS, startModel } from "../support/model.js";
import {
  assistant,
  holdNext,
  scheduleNow,
  serve,
  startWebhook,
  stopServers,
  streamedText,
  TOKEN,
  until,
  user,
} from "../support/server.js";
import { addedBy, wireText } from "../support/wire.js";

let model: Awaited<ReturnType<typeof startModel>>;
beforeEach(async () => {
  model = await startModel();
});
afterEach(async () => {
  await stopServers();
  model.close();
});

const withServe = (settings, defaults = {}) => model.config(MODELS.anthropic, defaults, { serve: settings });

describe("starting", () => {
  test("it listens on loopback, and shows a generated token once, outside the log", async () => {
    const server = await serve(model.config(), { env: { PROEM_TOKEN: "" } });
    const [token] = await until(() => server.run.output.stderr.match(/[\w-]{32}/));
    expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
    expect((await server.call("/health", undefined, { authorization: "Bearer " })).status).toBe(401);
    expect((await server.call("/health", undefined, { authorization: `Bearer ${token}` })).status).toBe(200);
    const { code, stdout, stderr } = await server.stop();
    expect([code, stdout.includes(token), stderr.split(token).length]).toEqual([0, false, 2]);
  });

  test("the prompt options are defaults that a request can overrule", async () => {
    const workspace = folder({ "MEMORY.md": "PRIVATE" });
    const server = await serve(model.config(), { workspace, args: ["--model", MODELS.local, "--sender", "guest"] });
    await server.ask("Hi");
    await server.ask("Hi", { sender: "owner" });
    expect(model.requests.map((request) => [request.body.model, wireText(request).includes("PRIVATE")])).toEqual([
      ["qwen", false],
      ["qwen", true],
    ]);
  });

  test("a port in use, wrong usage and bad settings each get one line", async () => {
    const { port } = new URL(model.url);
    const cases = [
      [["--port", port], {}, 1, /port \d+ of 127.0.0.1: it is in use/],
      [["--port", "70000"], {}, 2, /up to 65535/],
      [["--listen", ""], {}, 2, /Use an address/],
      [["--session", "one"], {}, 2, /takes no --session/],
      [["--port", "0"], { PROEM_TOKEN: "naïve" }, 1, /PROEM_TOKEN cannot be sent/],
      [["--port", "0"], { PROEM_POSTGRES_URL: "postgres://me:12/SECRET@127.0.0.1/db" }, 1, /URL is not valid/],
    ];
    for (const [args, env, status, message] of cases) {
      const { code, stderr } = await proem(["serve", ...args], { env });
      expect([code, stderr.trim().split("\n")]).toEqual([status, [expect.stringMatching(message)]]);
      expect(stderr).not.toContain("SECRET");
    }
    await expect(serve(withServe({ webhook: { url: "example.com/hook" } }))).rejects.toThrow(/serve.webhook.url must/);
  });
});

test("a client that leaves stops its turn before the next tool runs, and frees the session", async () => {
  const server = await serve(model.config());
  const held = holdNext(model, { call: { name: "session_status", input: {} } });
  const leave = new AbortController();
  const turn = server.ask("Abandoned", { session: "s" }, { signal: leave.signal });
  await held.reached;
  leave.abort();
  await expect(turn).rejects.toThrow();
  await until(() => server.logs("request").some(({ status }) => status === 499));
  held.release();
  await server.ask("Next", { session: "s" });
  expect(model.requests).toHaveLength(2);
  expect(wireText(model.requests[1])).not.toContain("Abandoned");
});

test("a harness that keeps its own history refuses one from the client", async () => {
  const config = model.config(MODELS.anthropic, {}, { harnesses: { codex: { command: `${folder()}/absent` } } });
  const server = await serve(config, { args: ["--harness", "codex"] });
  await expect(server.ask([user("One"), assistant("Two"), user("Three")])).rejects.toMatchObject({
    status: 400,
    code: "unsupported",
  });
});

describe("shutdown", () => {
  test("running turns finish and are stored, and new ones are refused", async () => {
    const server = await serve(model.config());
    const held = [holdNext(model), holdNext(model)];
    const plain = server.ask("One", { session: "s" });
    await held[0].reached;
    const streamed = streamedText(server.stream("Two"));
    await held[1].reached;
    const exit = server.stop();
    await until(() => server.logs("stopping").length);
    await expect(server.ask("Three")).rejects.toThrow();
    for (const { release } of held) release();
    expect([(await plain).text, await streamed, (await exit).code]).toEqual(["Done.", "Done.", 0]);

    await (await serve(model.config(), { workspace: server.workspace })).ask("Four", { session: "s" });
    expect(addedBy(model.requests[0], model.requests[2]).map(({ text }) => text)).toEqual(["Done.", "Four"]);
  });

  test.each([
    ["its time runs out", "100ms"],
    ["a second signal comes", "1h"],
  ])("turns are stopped with 503 when %s", async (_, shutdownTimeout) => {
    const server = await serve(withServe({ shutdownTimeout }));
    const stalled = connect(Number(new URL(server.url).port), "127.0.0.1").on("error", () => {});
    await once(stalled, "connect");
    stalled.write(
      `POST /v1/render HTTP/1.1\r\nhost: a\r\nauthorization: Bearer ${TOKEN}\r\ncontent-length: 9\r\n\r\n{`,
    );
    const { reached } = holdNext(model);
    const turn = server.ask("Endless").catch((error) => error);
    await reached;
    const exit = server.stop();
    await until(() => server.logs("stopping").length);
    if (shutdownTimeout === "1h") server.stop();
    expect(await turn).toMatchObject({ status: 503, code: "shutting_down" });
    expect((await exit).code).toBe(0);
  });
});

describe("the webhook", () => {
  const heartbeats = { heartbeat: { every: "100ms", target: "telegram", to: "555" } };
  const workspace = () => folder({ "HEARTBEAT.md": "- Check the oven." });
  const send = (message) => ({ call: { name: "message", input: { action: "send", message } } });

  test("gets a heartbeat's reply and its failure, and never its acknowledgement", async () => {
    const hook = await startWebhook();
    model.script.push({ text: "HEARTBEAT_OK" }, { text: "The oven is on." }, { status: 400, error: "QUOTED" });
    model.respond = () => ({ text: "HEARTBEAT_OK" });
    const config = withServe({ webhook: { url: hook.url, token: "hook-token" } }, heartbeats);
    const server = await serve(config, { workspace: workspace() });
    await until(() => server.logs("webhook").length === 2);
    expect(hook.posts).toMatchObject([
      { type: "reply", trigger: "heartbeat", agent: "main", session: "main", text: "The oven is on." },
      { type: "error", trigger: "heartbeat", error: expect.stringContaining("QUOTED") },
    ]);
    expect(hook.posts[0]).toMatchObject({ channel: "telegram", target: "555", authorization: "Bearer hook-token" });
    expect(server.run.output.stdout).not.toMatch(/oven|QUOTED|hook-token|secret-path/);
  });

  test("gets a reminder, which then stands in the conversation that asked for it", async () => {
    const hook = await startWebhook();
    const server = await serve(withServe({ webhook: { url: hook.url } }));
    model.script.push(...scheduleNow("systemEvent", "Tea"), { text: "I will." }, { text: "Tea time!" });
    const { proem } = await server.ask("Remind me", { user: "ann", sender: "owner", channel: "slack" });
    await until(() => hook.posts.length);
    expect(hook.posts).toMatchObject([
      { type: "reply", session: proem.session, user: "ann", channel: "slack", text: "Tea time!" },
    ]);
    const before = model.requests.at(-1);
    const history = [user("Remind me"), assistant("I will."), user("Thanks")];
    await server.ask(history, { user: "ann", sender: "owner", channel: "slack" });
    expect(addedBy(before, model.requests.at(-1)).map(({ text }) => text)).toEqual(["Tea time!", "Thanks"]);
  });

  test("a message call is tried again under one id, and the model hears of one that fails", async () => {
    const hook = await startWebhook();
    const server = await serve(withServe({ webhook: { url: hook.url } }));
    hook.statuses.push(503, 200, 403);
    model.script.push(send("First"), send("Second"));
    await server.ask("Tell them", { chat: "group", channel: "discord", group: { id: "g1" } });
    expect(hook.posts.map(({ text }) => text)).toEqual(["First", "First", "Second"]);
    expect(hook.posts[1]).toMatchObject({ id: hook.posts[0].id, type: "message", chat: "group", group: { id: "g1" } });
    expect(wireText(model.requests.at(-1))).toContain("not delivered (status 403)");
    expect(await until(() => server.logs("webhook-failed")[0])).toMatchObject({ level: "error", cause: "status 403" });
  });

  test("a shutdown lets a running heartbeat finish, and without a webhook the log names the lost reply", async () => {
    const held = holdNext(model, { text: "The oven is on." });
    const server = await serve(model.config(MODELS.anthropic, heartbeats), { workspace: workspace() });
    await held.reached;
    const exit = server.stop();
    await until(() => server.logs("stopping").length);
    held.release();
    await exit;
    expect(server.logs("undelivered")).toMatchObject([{ level: "warning", trigger: "heartbeat" }]);
  });
});
