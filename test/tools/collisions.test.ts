import { appendFileSync, existsSync, linkSync, mkdirSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { memoryStore, openAgent } from "../../src/index.js";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { MODELS, startModel } from "../support/model.js";
import { startAgent } from "./support.js";

const LOCK = ".proem-write.lock";
const adding = (fact) => ({ path: "MEMORY.md", edits: [{ oldText: "END", newText: `${fact}\nEND` }] });
const resultsIn = ({ body }) => body.messages.at(-1).content.filter(({ type }) => type === "tool_result");

/** Runs one process for each list of calls, with a state folder each. All get their calls at the same moment. */
async function collide(lists, workspaces) {
  const model = await startModel();
  onTestFinished(() => model.close());
  const config = put(join(folder(), "proem.json"), model.config(MODELS.anthropic));
  const waiting = [];
  const answer = (calls) => () =>
    new Promise((resolve) => {
      if (waiting.push(() => resolve({ calls })) === lists.length) for (const go of waiting) go();
    });
  model.script.push(...lists.map(answer));
  await Promise.all(
    workspaces.map((cwd) => proem(["run", "--config", config, "-m", "Go."], { cwd, env: { HOME: folder() } })),
  );
  return model.requests.flatMap(resultsIn).map(({ content }) => content);
}

test.each(["one workspace", "two workspaces with a hard link"])("200 edits in %s are all on disk", async (kind) => {
  const first = folder({ "MEMORY.md": "END" });
  const second = kind === "one workspace" ? first : folder();
  if (second !== first) linkSync(join(first, "MEMORY.md"), join(second, "MEMORY.md"));
  const facts = ["a", "b"].map((name) => Array.from({ length: 100 }, (_, n) => name + n));
  const lists = facts.map((list) => list.map((fact) => ({ name: "edit", input: adding(fact) })));
  const results = await collide(lists, [first, second]);
  expect(results).toEqual(Array(200).fill("Changed MEMORY.md."));
  expect(readFileSync(join(first, "MEMORY.md"), "utf8").split("\n").sort()).toEqual([...facts.flat(), "END"].sort());
  expect([readdirSync(first), readdirSync(second)]).toEqual([["MEMORY.md"], ["MEMORY.md"]]);
});

test("config changes by agents with stores of their own are all saved", async () => {
  const { model, configFile, workspace } = await startAgent();
  const changes = { userTimezone: "Asia/Tokyo", timeFormat: "24", thinkingDefault: "low" };
  model.respond = (request) => {
    const key = Object.keys(changes).find((name) => request.body.messages[0].content.at(-1).text.endsWith(name));
    const input = { action: "config.patch", raw: { agents: { defaults: { [key]: changes[key] } } } };
    return resultsIn(request).length ? undefined : { call: { name: "gateway", input } };
  };
  const turn = async (message) => (await openAgent({ workspace, store: memoryStore() })).run({ message });
  await Promise.all(Object.keys(changes).map(turn));
  expect(model.requests.flatMap(resultsIn).map(({ content }) => content.split(" ")[0])).toEqual(Array(3).fill("Saved"));
  expect(JSON.parse(readFileSync(configFile, "utf8")).agents.defaults).toMatchObject(changes);
});

test("after a kill in mid-write, the next edit succeeds and clears up", async () => {
  const { model, workspace, call, text } = await startAgent({ files: { "MEMORY.md": "END" } });
  const die = `const fs = require("fs/promises"), { rename } = fs;
    fs.rename = (from, to) => (to.endsWith(".md") ? process.kill(process.pid, "SIGKILL") : rename(from, to));`;
  const env = { NODE_OPTIONS: `--require ${put(join(folder(), "die.cjs"), die)}`, PROEM_STATE_DIR: folder() };
  model.script.push({ call: { name: "edit", input: adding("lost") } });
  await proem(["run", "-m", "Go.", "--config", join(process.env.HOME, ".proem/proem.json")], { cwd: workspace, env });
  expect(readdirSync(workspace)).toEqual([LOCK, "MEMORY.md", expect.stringContaining("draft")]);
  // This stands in for the five seconds after which the lock is stale.
  utimesSync(join(workspace, LOCK), 1, 1);
  expect(await call("edit", adding("kept"))).toBe("Changed MEMORY.md.");
  expect([text("MEMORY.md"), readdirSync(workspace)]).toEqual(["kept\nEND", ["MEMORY.md"]]);
});

test("a turn that is stopped while it waits for the lock changes nothing", async () => {
  const { agent, model, workspace, text } = await startAgent({ files: { "MEMORY.md": "END" } });
  mkdirSync(join(workspace, LOCK));
  model.script.push({ call: { name: "edit", input: adding("late") } });
  const stop = new AbortController();
  const onEvent = ({ type }) => type === "tool-call" && setTimeout(() => stop.abort(new Error("stopped")), 200);
  await expect(agent.run({ message: "Go.", signal: stop.signal, onEvent })).rejects.toThrow("stopped");
  expect([text("MEMORY.md"), existsSync(join(workspace, LOCK))]).toEqual(["END", true]);
});

test("an edit fails, and does not overwrite, what a program without the lock wrote meanwhile", async () => {
  const { workspace, call, text } = await startAgent({ files: { "MEMORY.md": "END" } });
  // The first turn stores the prompt, which is a flush of its own.
  await call("read", { path: "MEMORY.md" });
  const handle = await open(join(workspace, "MEMORY.md"));
  const flush = vi.spyOn(Object.getPrototypeOf(handle), "datasync");
  await handle.close();
  onTestFinished(() => flush.mockRestore());
  flush.mockImplementationOnce(async () => appendFileSync(join(workspace, "MEMORY.md"), "\nby hand"));
  expect(await call("edit", adding("fact"))).toMatch(/^Error: .*MEMORY.md was changed meanwhile/);
  expect([text("MEMORY.md"), readdirSync(workspace)]).toEqual(["END\nby hand", ["MEMORY.md"]]);
});

test("an edit of a file in a folder that does not exist makes no folder", async () => {
  const { workspace, call } = await startAgent();
  expect(await call("edit", { ...adding("fact"), path: "new/notes.md" })).toMatch(/does not exist/);
  expect(readdirSync(workspace)).toEqual([]);
});
