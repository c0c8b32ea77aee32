import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { memoryStore, openAgent } from "../../src/index.js";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { addedBy } from "../support/wire.js";
import { lastWords, startAgent, toolsOf, until } from "./support.js";

const MINUTE = 60_000;
const START = "2030-03-09T12:00:00Z";

/** Only the date is false, and it runs on from here. Locks on disk go by real time, so these tests use a store in memory. */
const setClock = (time) => vi.useFakeTimers({ toFake: ["Date"], now: new Date(time), shouldAdvanceTime: true });
const skip = (ms) => vi.setSystemTime(Date.now() + ms);
afterEach(() => vi.useRealTimers());

async function start(options = {}) {
  setClock(START);
  const started = await startAgent({ store: memoryStore(), ...options });
  const cron = (input, facts) => started.call("cron", input, facts);
  const add = async (job, facts) =>
    /^\w+/.exec(await cron({ action: "add", job: { payload: { text: "Water the fern." }, ...job } }, facts))[0];
  /** Runs a scheduler until it has done all that is due, and gives the requests that it made. */
  async function fire(agent = started.agent) {
    const before = started.model.requests.length;
    const stop = await agent.startScheduler();
    await agent.idle();
    await stop();
    return started.model.requests.slice(before);
  }
  return { ...started, cron, add, fire };
}

const IN_AN_HOUR = { kind: "at", at: "2030-03-09T13:00:00Z" };
const TURN = { kind: "agentTurn", message: "Report." };

test("a reminder survives a restart, fires once into its session and keeps the prefix", async () => {
  const { agent, model, add, fire, open, heard } = await start();
  await add({ schedule: IN_AN_HOUR }, { channel: "telegram" });
  expect(await fire()).toEqual([]);
  await agent.close();
  skip(61 * MINUTE);
  const next = await open();
  const [request] = await fire(next);
  expect(lastWords(request)).toContain("A scheduled job is due: Water the fern.");
  expect(heard).toMatchObject([{ session: "main", channel: "telegram" }]);
  expect(request.body.tools).toEqual(model.requests[0].body.tools);
  expect(await fire(next)).toEqual([]);
});

test("a job waits for a scheduler in the workspace where it was made", async () => {
  const store = memoryStore();
  const { add, fire } = await start({ store });
  await add({ schedule: IN_AN_HOUR });
  skip(61 * MINUTE);
  expect(await fire(await openAgent({ workspace: folder(), store }))).toEqual([]);
  expect(await fire()).toHaveLength(1);
});

test("a job fires while the scheduler runs, once among two schedulers, and keeps its beat", async () => {
  const { agent, model, add, cron, open, heard } = await start();
  await Promise.all([agent.startScheduler(), (await open()).startScheduler()]);
  const jobId = await add({ schedule: { kind: "every", everyMs: 2 * MINUTE } });
  expect(await cron({ action: "status" })).toBe("1 job.\nThe scheduler is running.");
  skip(3 * MINUTE);
  await until(() => expect(heard).toHaveLength(1));
  expect(addedBy(...model.requests.slice(-2))).toBeDefined();
  expect(await cron({ action: "list" })).toContain("next at 2030-03-09 12:04");
  expect(await cron({ action: "runs", id: jobId })).toBe("2030-03-09 12:03 ok");
});

test("a daily job follows the user's clock over a change to summer time, and missed runs fire once", async () => {
  const { add, cron, fire } = await start({ defaults: { userTimezone: "America/New_York" } });
  await add({ schedule: { kind: "cron", expr: "0 9 * * *" } });
  vi.setSystemTime("2030-03-09T14:00:30Z");
  expect(await fire()).toHaveLength(1);
  vi.setSystemTime("2030-03-10T12:59:00Z");
  expect(await fire()).toHaveLength(0);
  vi.setSystemTime("2030-03-14T13:00:30Z");
  expect((await fire()).map(lastWords)).toEqual([expect.stringContaining("was due at 2030-03-10 09:00")]);
  expect(await cron({ action: "list" })).toContain("next at 2030-03-15 09:00");
});

test("a time that comes twice fires once, and one that is skipped still fires", async () => {
  const { add, fire, cron } = await start({ defaults: { userTimezone: "America/New_York" } });
  const jobId = await add({ schedule: { expr: "30 2 * * *" } });
  vi.setSystemTime("2030-03-10T07:31:00Z");
  expect(await fire()).toHaveLength(1);
  vi.setSystemTime("2030-11-03T04:00:00Z");
  await cron({ action: "update", jobId, patch: { schedule: { expr: "30 1 * * *" } } });
  const counts = [];
  for (const time of ["05:31", "06:10", "06:31", "07:31"]) {
    vi.setSystemTime(`2030-11-03T${time}:00Z`);
    counts.push((await fire()).length);
  }
  expect(counts.filter(Boolean)).toEqual([1]);
});

test("a job that is first seen in the repeated hour does not fire over and over", async () => {
  const { add, fire } = await start({ defaults: { userTimezone: "America/New_York" } });
  await add({ schedule: { expr: "30 1 * * *" } });
  vi.setSystemTime("2030-11-03T06:10:00Z");
  expect([(await fire()).length, (await fire()).length]).toEqual([1, 0]);
});

test("a time with no offset is the user's, and a bad schedule is explained", async () => {
  const { calls } = await start({ defaults: { userTimezone: "Asia/Tokyo" } });
  const schedules = [
    { at: "2030-05-01 09:00" },
    { at: "2030-05-01T09:00:00", tz: "UTC" },
    { at: "2020-01-01T00:00:00Z" },
    { at: "2031-02-31T09:00:00Z" },
    { at: "tomorrow" },
    { everyMs: 5 },
    { expr: "daily" },
    { expr: "0 9 * * *", tz: "Mars/Base" },
  ];
  const results = await calls(
    schedules.map((schedule) => ["cron", { action: "add", schedule, payload: { text: "Go." } }]),
  );
  expect(results).toEqual(
    [
      /next at 2030-05-01 09:00/,
      /next at 2030-05-01 18:00/,
      /never comes due. It is now 2030-03-09 21:00/,
      /ISO/,
      /ISO/,
      /at least 1000/,
      /not valid/,
      /not valid/,
    ].map((one) => expect.stringMatching(one)),
  );
});

test("running a job by hand leaves it disabled, or scheduled, as it was", async () => {
  const { add, cron, fire } = await start();
  for (const enabled of [false, true])
    await cron({ action: "run", jobId: await add({ name: "fern", schedule: IN_AN_HOUR, payload: TURN, enabled }) });
  expect([(await fire()).length, (await fire()).length]).toEqual([2, 0]);
  const list = await cron({ action: "list" });
  expect(list).toMatch(/"fern": not scheduled\n\w+ "fern": next at 2030-03-09 13:00/);
  expect(await cron({ action: "remove", jobId: list.slice(0, 8) })).toBe("Removed.");
  expect(await cron({ action: "get", jobId: list.slice(0, 8) })).toMatch(/^Error: Give the jobId/);
});

test("a one-off job that fails is reported and tried again, and goes once it has run", async () => {
  const { add, cron, fire, model, heard } = await start();
  await add({ schedule: IN_AN_HOUR, payload: TURN, delivery: { mode: "announce", channel: "slack", to: "#home" } });
  skip(61 * MINUTE);
  model.script.push({ status: 400, error: "Out of credit" });
  expect([(await fire()).length, (await fire()).length]).toEqual([1, 0]);
  skip(MINUTE);
  await fire();
  expect(heard).toMatchObject([
    { error: expect.stringContaining("Out of credit") },
    { trigger: "cron", session: "main", channel: "slack", target: "#home" },
  ]);
  expect(await cron({ action: "list" })).toMatch(/no jobs/);
});

test("a job has no more rights than its maker, even after the maker's session gains some", async () => {
  const { agent, add, cron, fire } = await start({
    files: { "USER.md": "PRIVATE" },
    defaults: { audiences: { guest: { tools: ["cron"] } } },
  });
  const few = { tools: ["read", "cron"] };
  const full = await add({ schedule: { at: "2031-01-01T00:00:00Z" }, payload: TURN });
  expect(await cron({ action: "run", jobId: full }, few)).toMatch(/rights that this session lacks/);
  await add({ schedule: IN_AN_HOUR, payload: TURN }, few);
  await add({ schedule: IN_AN_HOUR }, few);
  await agent.run({ message: "With every tool." });
  skip(61 * MINUTE);
  expect((await fire()).map(toolsOf)).toEqual([few.tools, few.tools]);

  const guest = { sender: "guest", senderId: "7" };
  expect(await cron({ action: "list" }, guest)).toMatch(/no jobs/);
  expect(await add({ schedule: { everyMs: MINUTE }, delivery: { to: "anyone" } }, guest)).toBe("Error");
  await add({ schedule: { everyMs: MINUTE }, payload: TURN }, guest);
  skip(2 * MINUTE);
  const [request] = await fire();
  expect([toolsOf(request), request.raw.includes("PRIVATE")]).toEqual([["cron"], false]);
});

test("a sandboxed session cannot run a job that is not sandboxed", async () => {
  const { add, cron } = await start({ defaults: { sandbox: { mode: "non-main" } } });
  const jobId = await add({ schedule: IN_AN_HOUR });
  expect(await cron({ action: "run", jobId }, { session: "side" })).toMatch(/rights that this session lacks/);
});

test("an event waits for the next heartbeat only where one will come", async () => {
  const { add, fire } = await start({ defaults: { heartbeat: { every: "2h" } } });
  await fire();
  for (const session of ["main", "side"])
    await add({ schedule: IN_AN_HOUR, wakeMode: "next-heartbeat", payload: { text: `For ${session}.` } }, { session });
  skip(61 * MINUTE);
  expect((await fire()).map(lastWords)).toEqual([expect.stringContaining("For side.")]);
  skip(60 * MINUTE);
  expect((await fire()).map(lastWords)).toEqual([expect.stringContaining("For main.")]);
});

test("heartbeats keep their interval and active hours, and HEARTBEAT_OK goes to no one", async () => {
  const heartbeat = { every: "30m", activeHours: { start: "21:00", end: "01:00" } };
  const { model, fire, heard } = await start({
    files: { "HEARTBEAT.md": "- Check the oven." },
    defaults: { userTimezone: "Asia/Tokyo", heartbeat },
  });
  model.script.push({ text: "HEARTBEAT_OK All is well." }, { text: "The oven is on." });
  const counts = [];
  for (const minutes of [0, 29, 2, 10, 21, 180]) {
    skip(minutes * MINUTE);
    counts.push((await fire()).length);
  }
  expect(counts).toEqual([0, 0, 1, 0, 1, 0]);
  expect(heard).toMatchObject([{ trigger: "heartbeat", result: { reply: { text: "The oven is on." } } }]);
});

test("an isolated heartbeat has no history, and its reply is addressed as config says", async () => {
  const heartbeat = { isolatedSession: true, lightContext: true, target: "signal", to: "+1555" };
  const files = { "HEARTBEAT.md": "- Tidy up.", "SOUL.md": "Cheerful." };
  const { agent, fire, heard } = await start({ files, defaults: { heartbeat } });
  await agent.run({ message: "Earlier words." });
  await fire();
  skip(31 * MINUTE);
  const [{ raw }] = await fire();
  expect(raw.match(/Tidy up|Cheerful|Earlier words/g)).toEqual(["Tidy up"]);
  expect(heard).toMatchObject([{ session: "main", channel: "signal", target: "+1555" }]);
});

test("wake sends its text to the session once the turn is over", async () => {
  const { agent, cron, model } = await start();
  await cron({ action: "wake", text: "Look again." });
  await agent.idle();
  expect(addedBy(model.requests[1], model.requests[2]).at(-1).text).toContain("Look again.");
});

test("a heartbeat with target none runs, and delivers nothing", async () => {
  const { fire, heard } = await start({
    files: { "HEARTBEAT.md": "- Tidy up." },
    defaults: { heartbeat: { target: "none" } },
  });
  await fire();
  skip(31 * MINUTE);
  expect([(await fire()).length, heard]).toEqual([1, []]);
});

test("with no task in HEARTBEAT.md, no model is called and no session is opened", async () => {
  const store = memoryStore();
  const lock = vi.spyOn(store, "lock");
  const { fire, workspace } = await start({ store, files: { "HEARTBEAT.md": "# Tasks\n<!-- none yet -->\n- [ ]\n" } });
  await fire();
  skip(31 * MINUTE);
  expect(await fire()).toEqual([]);
  expect(new Set(lock.mock.calls.map(([key]) => key))).toEqual(new Set(["agenda:main", "pruned:main"]));
  put(join(workspace, "HEARTBEAT.md"), "- Check the oven.");
  expect(await fire()).toHaveLength(1);
});

test("proem run tells the user when it adds a job that nothing will fire", async () => {
  const { model, workspace } = await startAgent();
  model.script.push({
    call: { name: "cron", input: { action: "add", job: { schedule: { everyMs: MINUTE }, payload: { text: "Go." } } } },
  });
  const { stderr } = await proem(["run", "-m", "Remind me."], { cwd: workspace });
  expect(stderr).toMatch(/warning: Jobs and heartbeats fire only while "proem chat" or "proem serve" runs/);
  expect(lastWords(model.requests[1])).toContain("neither is running");
});

test("a job takes OpenClaw's model, lightContext and sessionTarget, and runMode cannot fire it early", async () => {
  const { add, cron, fire } = await start({ files: { "AGENTS.md": "Mark-AGENTS" } });
  const payload = { ...TURN, model: "anthropic/claude-haiku-4-5", lightContext: true, thinking: "low" };
  const jobId = await add({ schedule: IN_AN_HOUR, payload });
  expect(await cron({ action: "run", jobId, runMode: "due" })).toMatch(/leave out runMode/);
  expect(await add({ schedule: IN_AN_HOUR, payload: { ...TURN, model: "nowhere/model" } })).toBe("Error");
  const current = await add({ schedule: { everyMs: 90 * MINUTE }, payload: TURN, sessionTarget: "current" });
  expect(await cron({ action: "get", jobId: current })).toContain("systemEvent");
  skip(61 * MINUTE);
  const [request] = await fire();
  expect(request.body).toMatchObject({ model: "claude-haiku-4-5", thinking: { type: "enabled" } });
  expect(request.raw).not.toContain("Mark-AGENTS");
});
