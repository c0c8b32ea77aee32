import { linkSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test } from "vitest";
import { memoryStore, ProemError } from "../../src/index.js";
import { startAgent } from "../support/agent.js";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { MODELS, startModel } from "../support/model.js";
import { serve, stopServers } from "../support/server.js";

/** A limit on the size of each file, in blocks of 512 bytes, fills a disk for one process and needs no root. */
const limitedTo = (kib) => ["sh", "-c", `ulimit -f ${kib * 2} && exec "$@"`, "sh"];
const words = (kib) => "word ".repeat(kib * 205);

afterEach(stopServers);

async function start() {
  const model = await startModel();
  onTestFinished(() => model.close());
  const config = model.config(MODELS.anthropic, {}, { serve: { openHealth: true } });
  put(join(process.env.HOME, ".proem/proem.json"), config);
  const sessions = join(process.env.HOME, ".proem/sessions");
  return { model, config, sessions, log: join(sessions, "session%3amain%3as.jsonl") };
}

test("proem run names the path, calls no model while there is no room, and goes on once there is", async () => {
  const { model, log } = await start();
  const cwd = folder();
  const run = (through) => proem(["run", "--session", "s", "-m", "Hello."], { cwd, through });
  const refused = {
    code: 1,
    stderr: expect.stringContaining(`Cannot write to ${log}, because it would pass the limit`),
  };
  expect(await run(limitedTo(0))).toMatchObject(refused);
  expect(model.requests).toHaveLength(0);

  model.script.push({ text: "Kept." }, { text: words(100) });
  expect((await run(limitedTo(100))).code).toBe(0);
  expect(await run(limitedTo(100))).toMatchObject(refused);
  expect(await run(limitedTo(100))).toMatchObject(refused);
  expect(model.requests).toHaveLength(2);

  expect((await run([])).code).toBe(0);
  expect(model.requests[2].raw).toContain("Kept.");
});

test("after a failed write the server gives 503 and calls no model, until that write would fit", async () => {
  const { model, config, sessions, log } = await start();
  const server = await serve(config, { through: limitedTo(200) });
  const health = async () => [(await server.call("/health")).status, (await fetch(`${server.url}/health`)).status];
  const refused = { status: 503, code: "cannot_write", message: expect.stringContaining(log) };
  model.script.push({ text: words(120) }, { text: words(120) });
  await server.ask("One.", { session: "s" });
  expect(await health()).toEqual([200, 200]);

  await expect(server.ask("Two.", { session: "s" })).rejects.toMatchObject(refused);
  await expect(server.ask("Three.")).rejects.toMatchObject(refused);
  await expect(server.stream("Four.")).rejects.toMatchObject(refused);
  expect([await health(), model.requests.length]).toEqual([[503, 503], 2]);

  rmSync(log);
  expect(await health()).toEqual([200, 200]);
  expect(readdirSync(sessions)).not.toContain(".probe");
  expect((await server.ask("Five.")).text).toBe("Reply 3.");
});

test("a server starts on a full disk, and says that it is not healthy", async () => {
  const { config, sessions } = await start();
  const server = await serve(config, { through: limitedTo(0) });
  const error = { code: "cannot_write", message: expect.stringContaining(sessions) };
  expect(await server.call("/health")).toMatchObject({ status: 503, body: { error } });
  expect(server.logs("store-unavailable")).toMatchObject([{ error: error.message }]);
});

test("a file that does not fit is named to the model, and leaves nothing behind", async () => {
  const { model } = await start();
  const cwd = folder({ "big.txt": `START ${words(300)}` });
  model.script.push({ call: { name: "edit", input: { path: "big.txt", oldText: "START", newText: "BEGIN" } } });
  await proem(["run", "-m", "Go."], { cwd, through: limitedTo(200) });
  expect(model.requests[1].raw).toContain(`Cannot write to ${join(cwd, "big.txt")}`);
  expect(readdirSync(cwd)).toEqual(["big.txt"]);
});

test("a note with a hard link keeps its text when the new text does not fit", async () => {
  const { model } = await start();
  const note = `START ${words(199)}`;
  const cwd = folder({ "note.md": note });
  linkSync(join(cwd, "note.md"), join(folder(), "note.md"));
  model.script.push({ call: { name: "edit", input: { path: "note.md", oldText: "START", newText: words(2) } } });
  await proem(["run", "-m", "Go."], { cwd, through: limitedTo(200) });
  expect(model.requests[1].raw).toContain(`Cannot write to ${join(cwd, "note.md")}`);
  expect(readFileSync(join(cwd, "note.md"), "utf8") === note).toBe(true);
});

test("while a store's check fails, no turn reaches the model and a job stays due", async () => {
  let full = false;
  const check = async () => {
    if (full) throw new ProemError("cannot-write", "No room.");
  };
  const heard = [];
  const t = await startAgent({ store: { ...memoryStore(), check }, onBackground: (one) => void heard.push(one) });
  const cron = (input) => ({ call: { name: "cron", input } });
  t.model.script.push(
    cron({ action: "add", job: { schedule: { everyMs: 1e9 }, payload: { kind: "agentTurn", text: "Report." } } }),
    ({ raw }) => cron({ action: "run", jobId: /"(\w{8}) \\"Report/.exec(raw)[1] }),
  );
  await t.say("Remind me.");
  const fire = async () => {
    const stop = await t.agent.startScheduler();
    await t.agent.idle();
    await stop();
  };

  full = true;
  for (const message of ["Hello.", "/compact"]) await expect(t.say(message)).rejects.toThrow("No room.");
  await fire();
  expect(t.model.requests).toHaveLength(3);
  full = false;
  await fire();
  expect(heard).toMatchObject([{ error: "No room." }, { result: { text: "Reply 4." } }]);
});
