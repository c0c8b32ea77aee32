import { createServer } from "node:http";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test } from "vitest";
import { workspaceSuffix } from "../../src/disk/scope.js";
import { fileStore } from "../../src/index.js";
import { folder } from "../support/files.js";
import { MODELS, startModel } from "../support/model.js";
import { scheduleNow, serve, startWebhook, stopServers, until } from "../support/server.js";

afterEach(stopServers);

const DOWN = () => Array(10_000).fill(503);

async function start() {
  const [model, hook, workspace] = [await startModel(), await startWebhook(), folder()];
  onTestFinished(() => model.close());
  const store = fileStore(join(process.env.HOME, ".proem/sessions"));
  const key = `outbox:main${workspaceSuffix({ shared: true }, workspace)}`;
  const startServer = (settings = {}, project = workspace) =>
    serve(model.config(MODELS.anthropic, {}, { serve: { webhook: { url: hook.url }, ...settings } }), {
      workspace: project,
    });
  const waiting = async () => JSON.parse((await store.get(key)) ?? '{"posts":[]}').posts;
  function remind(server, answer = { text: "Tea time!" }) {
    model.script.push(...scheduleNow("systemEvent", "Tea"), { text: "I will." }, answer);
    return server.ask("Remind me");
  }
  /** Leaves posts in the store, as an earlier server would have. */
  function leave(ids, madeAt = Date.now()) {
    const posts = ids.map((id) => ({ about: { id }, body: JSON.stringify({ id }), madeAt }));
    return store.lock(key, (lease) => lease.put(JSON.stringify({ v: 1, posts })));
  }
  return { model, hook, startServer, waiting, remind, leave };
}

test("a reminder reaches a receiver that comes back, under one id", async () => {
  const { hook, startServer, waiting, remind } = await start();
  hook.statuses.push(503, 500, 429, 503);
  const server = await startServer();
  await remind(server);
  await until(() => server.logs("webhook").length + server.logs("webhook-failed").length);
  expect(hook.posts).toEqual(Array(5).fill(hook.posts[0]));
  expect([hook.posts[0].text, await waiting()]).toEqual(["Tea time!", []]);
  expect(server.run.output.stdout).not.toMatch(/Tea|secret-path/);
});

test.each([
  ["reply", { text: "Tea time!" }],
  ["error", { status: 400 }],
])("a post of type %s is sent after a kill", async (type, answer) => {
  const { hook, startServer, remind } = await start();
  hook.statuses = DOWN();
  const first = await startServer();
  await remind(first, answer);
  await until(() => first.logs("webhook-queued").length);
  await first.stop("SIGKILL");
  hook.statuses = [];
  const second = await startServer();
  await until(() => second.logs("webhook").length);
  expect(hook.posts.at(-1)).toEqual({ ...hook.posts[0], type });
});

test("a shutdown that cannot wait for the receiver keeps the post", async () => {
  const { hook, startServer, remind } = await start();
  let reached = false;
  const silent = createServer(() => (reached = true)).listen(0, "127.0.0.1");
  onTestFinished(() => void silent.close());
  await until(() => silent.listening);
  const webhook = { url: `http://127.0.0.1:${silent.address().port}` };
  const first = await startServer({ webhook, shutdownTimeout: "100ms" });
  await remind(first);
  await until(() => reached);
  expect((await first.stop()).code).toBe(0);
  await startServer();
  expect(await until(() => hook.posts[0])).toMatchObject({ text: "Tea time!" });
});

test("of several replicas, one sends each post", async () => {
  const { hook, startServer, waiting, leave } = await start();
  const ids = Array.from({ length: 150 }, (_, n) => `post-${n}`);
  await leave(ids);
  const servers = await Promise.all([startServer(), startServer(), startServer()]);
  await until(async () => !(await waiting()).length);
  await Promise.all(servers.map((server) => server.stop()));
  expect(hook.posts.map(({ id }) => id)).toEqual(ids);
});

test.each([
  ["is a day old", 25 * 3_600_000, 503],
  ["is refused for good", 0, 403],
])("a post that %s is given up, with a line in the log", async (_, age, status) => {
  const { hook, startServer, waiting, leave } = await start();
  hook.statuses.push(status);
  await leave(["old"], Date.now() - age);
  const server = await startServer();
  expect(await until(() => server.logs("webhook-failed")[0])).toMatchObject({ id: "old", cause: `status ${status}` });
  expect(await waiting()).toEqual([]);
});

test("a full queue gives up its oldest post", async () => {
  const { hook, startServer, waiting, remind, leave } = await start();
  hook.statuses = DOWN();
  await leave(Array.from({ length: 200 }, (_, n) => `post-${n}`));
  const server = await startServer();
  await remind(server);
  await until(() => server.logs("webhook-queued").length);
  expect(server.logs("webhook-failed")).toMatchObject([{ id: "post-0", cause: "too many are waiting" }]);
  expect(await waiting()).toHaveLength(200);
});

test("a message call that fails is not queued", async () => {
  const { model, hook, startServer, waiting } = await start();
  hook.statuses.push(503, 403);
  const server = await startServer();
  model.script.push({ call: { name: "message", input: { action: "send", message: "Hello" } } });
  await server.ask("Tell them");
  expect([model.requests[1].raw, await waiting()]).toEqual([expect.stringContaining("not delivered"), []]);
});

test("another project's server leaves a waiting post alone", async () => {
  const { hook, startServer, waiting, remind } = await start();
  hook.statuses = DOWN();
  const own = await startServer();
  await remind(own);
  await until(() => own.logs("webhook-queued").length);
  await own.stop("SIGKILL");
  hook.statuses = [];
  const other = await startServer({}, folder());
  await remind(other, { text: "Coffee time!" });
  await until(() => other.logs("webhook").length);
  await other.stop();
  expect([other.logs("webhook").length, hook.posts.at(-1).text]).toEqual([1, "Coffee time!"]);
  expect(await waiting()).toHaveLength(1);
});
