import { afterAll, expect, test, vi } from "vitest";
import { memoryStore, openAgent } from "../../src/index.js";
import { startAgent } from "../support/agent.js";
import { proem } from "../support/cli.js";
import { folder } from "../support/files.js";
import { startModel } from "../support/model.js";
import {
  assistant,
  holdNext,
  scheduleNow,
  serve,
  startWebhook,
  stopServers,
  TOKEN,
  until,
  user,
} from "../support/server.js";
import { ANN, allIn, call } from "../users/support.js";

afterAll(stopServers);

const DAY = 86_400_000;
const keysOf = async (agent, options?) => (await agent.sessions.list(options)).map(({ key }) => key).sort();

async function later(ms, work) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms });
  return work().finally(() => vi.useRealTimers());
}

test("sessions are listed, read and deleted, and a user reaches only their own", async () => {
  const t = await startAgent();
  t.model.script.push(call("memory_search", { query: "rye" }), { text: "[[reply_to_current]] None." });
  await t.say("Any rye?", { user: ANN, context: { cart: "empty" } });
  await t.say("Hi.", { user: { id: "bo" }, session: "other" });
  await t.say("Hi.");
  const { sessions } = t.agent;
  expect(await keysOf(t.agent)).toEqual(["main", "other", "user:ann"]);
  expect(await sessions.list({ user: "ann" })).toMatchObject([{ key: "user:ann", turns: 1, party: { id: "ann" } }]);
  await expect(sessions.list({ user: undefined })).rejects.toThrow(/user must be/);
  expect(await sessions.messages("user:ann")).toMatchObject([
    { role: "user", content: "Any rye?" },
    { role: "tool", call: { name: "memory_search", input: { query: "rye" } } },
    { role: "assistant", content: "None." },
  ]);
  for (const method of ["messages", "delete"])
    await expect(sessions[method]("other", { user: ANN })).rejects.toMatchObject({ code: "other-audience" });

  expect([await sessions.delete("other"), await sessions.delete("other")]).toEqual([true, false]);
  await t.say("Hi.", { user: ANN, session: "other" });
  await t.agent.forget("bo");
  expect(await keysOf(t.agent, { user: "ann" })).toEqual(["other", "user:ann"]);
});

test("forgetting leaves nothing of a user: no fork, index, attachment, job or sub-agent", async () => {
  const defaults = { audiences: { user: { tools: ["group:memory", "cron", "sessions_spawn"] } } };
  const t = await startAgent({ defaults });
  const zed = { id: "zed-9", files: { "USER.md": "Zed likes quince." } };
  await t.say("Hi.", { user: ANN });
  const before = allIn(t.state);

  const image = { type: "file", mediaType: "image/png", data: "quince99" };
  const job = { schedule: { everyMs: DAY }, payload: { kind: "agentTurn", text: "Order quince." } };
  t.model.script.push(
    call("memory_save", { text: "Hates quince." }),
    call("cron", { action: "add", job }),
    call("sessions_spawn", { task: "Find quince." }),
  );
  await t.say([image], { user: zed });
  await t.agent.idle();
  const history = [user("Quince?")];
  history.push(assistant((await t.agent.converse({ user: zed, messages: history })).content));
  for (const next of ["Quince jam?", "Quince tart?"])
    await t.agent.converse({ user: zed, messages: [...history, user(next)] });
  await t.agent.prepare({
    user: zed,
    messages: history.slice(0, 1),
    context: { cart: "quince" },
    tools: [{ name: "ship", description: "To Quince Road." }],
  });

  const { sessions, files } = await t.agent.forget("zed-9");
  expect([sessions.length, files]).toEqual([5, ["MEMORY.md"]]);
  expect(allIn(t.state)).not.toMatch(/quince|zed-9|history%3a/i);
  expect(allIn(t.state).match(/^user%3a/gm)).toEqual(before.match(/^user%3a/gm));
  expect(await keysOf(t.agent)).toEqual(["user:ann"]);
  await t.say("Hi.", { user: { id: "zed-9" } });
  expect(t.last().raw).not.toMatch(/quince/i);
});

test("forgetting waits for a turn that is under way", async () => {
  const t = await startAgent();
  const { reached, release } = holdNext(t.model, call("memory_save", { text: "Likes quince." }));
  const turn = t.say("Quince?", { user: ANN, session: "new" });
  await reached;
  const forgotten = t.agent.forget("ann");
  release();
  await Promise.all([turn, forgotten]);
  expect(allIn(t.state)).not.toMatch(/quince/i);
});

test("pruning takes Proem's leftovers, and a conversation only when asked", async () => {
  const t = await startAgent({ store: memoryStore() });
  t.model.script.push(call("sessions_spawn", { task: "Count." }));
  await t.say("Hi.");
  await t.agent.idle();
  await t.agent.run({ trigger: "heartbeat", session: "heartbeat:1" });
  await t.say("A person named this.", { session: "heartbeat:2" });
  const { session } = await t.agent.converse({ messages: [user("Hi.")] });
  const { prune } = t.agent.sessions;
  expect(await prune()).toEqual([]);
  expect((await later(400 * DAY, prune)).sort()).toEqual(["heartbeat:1", expect.stringMatching(/^subagent:/)]);
  const people = ["heartbeat:2", "main", session].sort();
  expect((await later(91 * DAY, () => prune({ olderThan: "90d", dryRun: true }))).sort()).toEqual(people);
  expect(await later(89 * DAY, () => prune({ olderThan: "90d" }))).toEqual([]);
  await expect(prune({ olderThan: "90" })).rejects.toThrow(/with its unit/);
  expect(await keysOf(t.agent)).toEqual(people);
});

test("a retention setting deletes idle conversations by itself", async () => {
  const store = memoryStore();
  const t = await startAgent({ store, tune: (config) => Object.assign(config, { storage: { retention: "30d" } }) });
  await t.say("Hi.", { user: ANN });
  await later(31 * DAY, async () => {
    await t.say("Hi.", { user: { id: "bo" } });
    await t.agent.close();
  });
  expect(await keysOf(await openAgent({ workspace: t.workspace, config: {}, store }))).toEqual(["user:bo"]);
});

test("the command lists, shows, prunes, deletes and forgets", async () => {
  const model = await startModel();
  const env = { PROEM_STATE_DIR: folder({ "proem.json": model.config() }) };
  const cwd = folder({ "AGENTS.md": "Be brief." });
  const run = (...args) => proem(args, { env, cwd });
  await run("run", "--user", "ann", "-m", "Any rye?");
  await run("run", "-m", "Hello.");
  expect((await run("sessions", "list")).stdout).toMatch(/1 +owner +main\n.*1 +user +user:ann@/);
  expect((await run("sessions", "show", "--user", "ann")).stdout).toMatch(/user\n {2}Any rye\?[\s\S]*Reply 1/);
  expect((await run("sessions", "prune")).stdout).toBe("Deleted 0 sessions.\n");
  expect((await run("sessions", "delete", "main")).stdout).toBe("Deleted 1 session.\n  main\n");
  expect(await run("sessions", "delete", "main")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no session"),
  });
  expect(await run("sessions", "forget", "ann", "--workspace", folder())).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--workspace"),
  });
  expect((await run("sessions", "forget", "ann")).stdout).toContain("Deleted 1 session.");
  expect(JSON.parse((await run("sessions", "list", "--json")).stdout)).toEqual([]);
  model.close();
});

test("the server does the same, and forgets posts that wait", async () => {
  const [model, hook, state] = [await startModel(), await startWebhook(), folder()];
  hook.statuses.push(...Array(50).fill(503));
  const config = model.config(
    undefined,
    { audiences: { user: { tools: ["cron"] } } },
    { serve: { webhook: { url: hook.url } } },
  );
  const server = await serve(config, { env: { PROEM_STATE_DIR: state } });
  const remove = async (path) => {
    const response = await fetch(server.url + path, {
      method: "DELETE",
      headers: { authorization: `Bearer ${TOKEN}` },
    });
    return [response.status, await response.json()];
  };
  await server.ask("Hi.", { user: "bo", sender: "user", session: "b/o" });
  model.script.push(...scheduleNow("agentTurn", "Order."), { text: "Soon." }, { text: "Quince is ordered." });
  await server.ask("Order it.", { user: { ...ANN, id: "a/n" }, context: { cart: "quince" }, session: "a" });
  expect(model.requests[1].raw).toMatch(/Porto[\s\S]*quince/);
  await until(() => server.logs("webhook-queued").length);

  expect((await server.call("/v1/sessions?user=bo")).body.data).toMatchObject([{ key: "b/o" }]);
  expect((await server.call("/v1/sessions/b%2Fo")).body.data).toMatchObject([
    { content: "Hi." },
    { content: "Reply 1." },
  ]);
  expect((await server.call("/v1/sessions/a?user=bo")).status).toBe(403);
  for (const nobody of ["", null])
    await expect(server.ask("Hi.", { user: nobody })).rejects.toMatchObject({ status: 400 });
  expect((await server.call("/v1/sessions?usr=bo")).status).toBe(400);
  expect((await server.call("/v1/sessions/prune", {})).body).toEqual({ deleted: [] });
  expect((await remove("/v1/users/a%2Fn"))[1].deleted).toHaveLength(2);
  expect(allIn(state)).not.toMatch(/quince|Porto/i);
  expect([await remove("/v1/sessions/b%2Fo"), (await remove("/v1/sessions/b%2Fo"))[0]]).toEqual([
    [200, { deleted: ["b/o"] }],
    404,
  ]);
  expect((await fetch(`${server.url}/v1/sessions`)).status).toBe(401);
  model.close();
});
