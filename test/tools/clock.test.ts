import { mkdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { fileStore, memoryStore } from "../../src/index.js";
import { folder } from "../support/files.js";
import { startAgent } from "./support.js";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const START = Date.parse("2030-03-09T12:00:00Z");
const HEARTBEATS = { files: { "HEARTBEAT.md": "- Check the oven." }, defaults: { heartbeat: { every: "30m" } } };

const setClock = (offset) => vi.setSystemTime(START + offset);
/** Unlike `vi.waitFor`, this does not move the false clock. */
async function until(check) {
  while (!(await check())) await new Promise((resolve) => setTimeout(resolve, 20));
}
afterEach(() => vi.useRealTimers());

async function start(options = {}) {
  vi.useFakeTimers({ toFake: ["Date"], now: START });
  const store = memoryStore();
  const t = await startAgent({ store, ...options });
  const add = (schedule) =>
    t.call("cron", { action: "add", job: { schedule, payload: { kind: "agentTurn", text: "Report." } } });
  /** Runs a scheduler with the clock at `offset` until it has done all that is due, and counts its requests. */
  async function fireAt(offset) {
    setClock(offset);
    const before = t.model.requests.length;
    const stop = await t.agent.startScheduler();
    await t.agent.idle();
    await stop();
    return t.model.requests.length - before;
  }
  async function firesAt(...offsets) {
    const counts = [];
    for (const offset of offsets) counts.push(await fireAt(offset));
    return counts;
  }
  const agenda = async () => JSON.parse(await store.get("agenda:main"));
  const rewrite = (change) =>
    store.lock("agenda:main", async (lease) => lease.put(JSON.stringify(change(await agenda()))));
  return { ...t, add, firesAt, agenda, rewrite };
}

test("heartbeats go on after one run with the clock a month ahead", async () => {
  const { firesAt } = await start(HEARTBEATS);
  expect(await firesAt(0, 30 * DAY, HOUR, HOUR + MINUTE, HOUR + 31 * MINUTE)).toEqual([0, 1, 1, 0, 1]);
});

test("a scheduler that keeps running goes on when its clock is put right", async () => {
  const { agent, heard, agenda } = await start(HEARTBEATS);
  await agent.startScheduler();
  setClock(30 * DAY);
  await until(() => heard.length === 1);
  setClock(HOUR);
  await until(() => heard.length === 2);
  expect(await agenda()).toMatchObject({ lastHeartbeatAt: START + HOUR, schedulerSeenAt: START + HOUR });
});

test("a running scheduler moves back a job that was sound by its own wrong clock", async () => {
  const { agent, add, agenda } = await start();
  setClock(30 * DAY);
  await add({ expr: "0 12 * * *" });
  await agent.startScheduler();
  setClock(HOUR);
  await until(async () => (await agenda()).schedulerSeenAt === START + HOUR);
  expect((await agenda()).jobs[0].nextAt).toBe(START + DAY);
});

test("a scheduler that was killed with its clock ahead does not count as running", async () => {
  const { call, firesAt, rewrite } = await start();
  await firesAt(0);
  await rewrite((agenda) => ({ ...agenda, schedulerSeenAt: START + 30 * DAY }));
  expect(await call("cron", { action: "status" })).toContain("neither is running");
});

test.each([
  ["an interval", { everyMs: DAY }],
  ["a cron expression", { expr: "0 12 * * *" }],
])("a job with %s comes back from a month ahead, and a small step back repeats nothing", async (_, schedule) => {
  const { add, firesAt } = await start();
  await add(schedule);
  expect(await firesAt(30 * DAY + MINUTE, HOUR, DAY)).toEqual([1, 0, 1]);
  expect(await firesAt(DAY - HOUR, DAY, 2 * DAY)).toEqual([0, 0, 1]);
});

test("a job that was made with the clock ahead comes back too, and a one-off job keeps its date", async () => {
  const { add, firesAt } = await start();
  setClock(30 * DAY);
  await add({ everyMs: HOUR });
  await add({ at: "2031-01-01T00:00:00Z" });
  expect(await firesAt(MINUTE, HOUR)).toEqual([0, 1]);
});

test("a one-off job that failed with the clock ahead is tried again at its own time", async () => {
  const { add, firesAt, model } = await start();
  await add({ at: "2030-03-09T14:00:00Z" });
  model.script.push({ status: 400, error: "The certificate has expired" });
  expect(await firesAt(30 * DAY, HOUR, 2 * HOUR)).toEqual([1, 0, 1]);
});

test("a scheduler does not hand a job back over and over to one whose clock stays ahead", async () => {
  const { agent, add, agenda, rewrite } = await start();
  await add({ everyMs: DAY });
  await agent.startScheduler();
  async function afterTheOthersRun() {
    const ahead = START + 30 * DAY;
    await rewrite((stored) => ({ ...stored, schedulerSeenAt: ahead, jobs: [{ ...stored.jobs[0], nextAt: ahead }] }));
    await until(async () => (await agenda()).schedulerSeenAt === START);
    return (await agenda()).jobs[0].nextAt - START;
  }
  expect([await afterTheOthersRun(), await afterTheOthersRun()]).toEqual([DAY, 30 * DAY]);
});

test("with the clock set back, a killed process's lock lapses and a live one's holds", async () => {
  const state = folder();
  const ahead = new Date(Date.now() + HOUR);
  mkdirSync(join(state, "killed.lock"));
  utimesSync(join(state, "killed.lock"), ahead, ahead);
  const order = [];
  let waiter: Promise<unknown>;
  vi.useFakeTimers({ toFake: ["Date"], now: ahead, shouldAdvanceTime: true });
  await fileStore(state).lock("live", async (lease) => {
    vi.setSystemTime(Date.now() - HOUR);
    waiter = fileStore(state).lock("live", async () => order.push("waiter"));
    await fileStore(state).lock("killed", async () => order.push("after the kill"));
    // The waiter began first, so by now it would have broken a lock that only looked dead.
    await lease.append("1");
    order.push("holder");
  });
  await waiter;
  expect(order).toEqual(["after the kill", "holder", "waiter"]);
});
