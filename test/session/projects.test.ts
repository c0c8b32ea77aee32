// Unrelated projects share the default store, and their agents are all called "main".
import { renameSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { openAgent } from "../../src/index.js";
import { folder } from "../support/files.js";
import { MODELS, startModel } from "../support/model.js";
import { scheduleNow } from "../support/server.js";

async function start() {
  const model = await startModel();
  onTestFinished(model.close);
  async function open(workspace = folder()) {
    const agent = await openAgent({ config: model.config(MODELS.anthropic, { workspace }) });
    onTestFinished(() => agent.close());
    return agent;
  }
  async function fires(agent) {
    const before = model.requests.length;
    const stop = await agent.startScheduler();
    await agent.idle();
    await stop();
    return model.requests.length > before;
  }
  const bakery = await open();
  model.script.push(...scheduleNow("agentTurn", "Count the loaves."));
  await bakery.run({ message: "Count them." });
  return { open, fires, bakery };
}

test("a job fires only in the project that made it", async () => {
  const { open, fires, bakery } = await start();
  expect([await fires(await open()), await fires(bakery)]).toEqual([false, true]);
});

test("a job follows the config's workspace when that moves", async () => {
  const { open, fires, bakery } = await start();
  const moved = `${bakery.workspace}-moved`;
  renameSync(bakery.workspace, moved);
  expect(await fires(await open(moved))).toBe(true);
});

test("one project's scheduler is not taken for another's", async () => {
  const { open, bakery } = await start();
  const other = await open();
  await other.startScheduler();
  const reports = await Promise.all([bakery.status(), other.status()]);
  expect(reports.map(({ schedulerRunning }) => schedulerRunning)).toEqual([false, true]);
});

test("a history with no name goes on only in the project where it began", async () => {
  const { open, bakery } = await start();
  const messages = [{ role: "user", content: "Hello." }];
  const { content, session } = await bakery.converse({ messages });
  messages.push({ role: "assistant", content }, { role: "user", content: "And then?" });
  expect((await (await open()).converse({ messages })).session).not.toBe(session);
  expect((await bakery.converse({ messages })).session).toBe(session);
});
