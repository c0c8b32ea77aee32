import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { fileStore, memoryStore, openAgent } from "../../src/index.js";
import { numbered, setClock, startAgent } from "../support/agent.js";
import { folder, put } from "../support/files.js";
import { addedBy, wireText } from "../support/wire.js";

const READ = { name: "read", input: { path: "USER.md" } };

test("a log that is cut off anywhere opens, and keeps every whole record", async () => {
  const t = await startAgent();
  await t.say("One.");
  t.write("USER.md", "Amira moved to 東京.\n");
  t.model.script.push({ calls: [READ, READ] });
  await t.say("Two.");
  const [path, whole] = [t.log(), readFileSync(t.log())];
  const ends = [...whole.keys()].filter((index) => whole[index] === 10);
  for (const length of [0, 1, whole.indexOf("東") + 1, ...ends.flatMap((end) => [end - 40, end, end + 1])]) {
    writeFileSync(path, whole.subarray(0, length));
    await t.restart();
    await t.say("Three.");
    const { raw } = t.last();
    expect([raw.includes("One."), raw.includes("Two.")]).toEqual([length >= ends[0], length >= ends[1]]);
    expect(raw.split('"tool_use"').length).toBe(raw.split('"tool_result"').length);
    await t.restart();
    await t.say("Four.");
    expect(t.news()).toBe("Four.");
  }
});

test.each([
  ["a damaged record", '{"v":1,"at"\n', /Record 2 of session "main" in .* is damaged/],
  ["a record of the wrong shape", '{"v":1,"at":1,"items":[{"kind":"message"}]}\n', /is damaged/],
  ["foreign text at the end", "not a record", /is damaged/],
  ["a newer record", '{"v":3}\n', /format 3.*Upgrade Proem/],
  ["a newer record with no line end", '{"v":3}', /format 3.*Upgrade Proem/],
])("%s is named and never overwritten", async (_, text, message) => {
  const t = await startAgent();
  await t.say("One.");
  appendFileSync(t.log(), text);
  const before = readFileSync(t.log(), "utf8");
  for (const words of ["Two.", "/new"]) await expect(t.say(words)).rejects.toThrow(message);
  expect(readFileSync(t.log(), "utf8")).toBe(before);
  expect((await t.say("Hello.", { session: "other" })).text).toMatch(/^Reply/);
});

test("a running agent notices that its log was replaced or deleted", async () => {
  const [t, other] = [await startAgent(), await startAgent()];
  for (const words of ["Mine.", "Mine again."]) await t.say(words);
  for (const words of ["Restored.", "Longer.", "Longer still."]) await other.say(words);
  cpSync(other.log(), t.log());
  await t.say("Next.", { session: "main" });
  expect(wireText(t.last())).toMatch(/Restored[\s\S]*Longer still/);
  expect(t.last().raw).not.toContain("Mine");
  rmSync(t.log());
  expect((await t.say("Afresh.")).ledger.reason).toBe("start");
});

test("a session whose stored prompt is lost goes on, and says why it starts afresh", async () => {
  const t = await startAgent();
  await t.say("One.");
  for (const name of readdirSync(dirname(t.log()))) if (name.startsWith("blob")) rmSync(join(dirname(t.log()), name));
  await t.restart();
  expect((await t.say("Two.")).ledger).toEqual({ kind: "rebase", reason: "lost" });
  expect(wireText(t.last())).toMatch(/One\.[\s\S]*Two\./);
});

test("a writer that has lost its lock stores nothing", async () => {
  const t = await startAgent();
  await t.say("One.");
  t.model.script.push(() => appendFileSync(t.log(), '{"v":1,"at":1}\n'));
  await expect(t.say("Two.")).rejects.toMatchObject({ code: "lock-lost" });
  expect(readFileSync(t.log(), "utf8")).not.toContain("Two.");
});

test("a new process reads only the end of a long log, and sends the same bytes", async () => {
  const t = await startAgent({ ref: "local/qwen" });
  for (const words of [numbered(30_000, "Filler"), "/new One.", "Two."]) await t.say(words);
  const store = fileStore(t.state);
  let read = 0;
  const counting = {
    ...store,
    async read(key, cursor) {
      const found = await store.read(key, cursor);
      read += found.records.join("").length;
      return found;
    },
  };
  const next = async () => {
    const agent = await openAgent({ workspace: t.workspace, config: t.config, store: counting });
    return (await agent.renderRequest({ session: "main", message: "Three." })).body;
  };
  const quick = await next();
  expect(read).toBeLessThan(100_000);
  writeFileSync(t.log().replace(/l$/, ""), "a damaged checkpoint");
  expect(await next()).toBe(quick);
  expect(read).toBeGreaterThan(1_000_000);
});

test("only the owner can read the state, whatever the session is called", async () => {
  const t = await startAgent();
  const agent = await openAgent({ workspace: t.workspace, config: t.config });
  for (const session of ["main", "../../up", "گروه نانوایی ".repeat(40)]) {
    await agent.run({ session, message: "One." });
    await agent.run({ session, message: "Two." });
    expect(t.news()).toBe("Two.");
  }
  const root = join(process.env.HOME, ".proem");
  const paths = ["", ...readdirSync(root, { recursive: true })];
  expect(paths.filter((path) => /^sessions.*jsonl$/.test(path))).toHaveLength(3);
  expect(paths.filter((path) => statSync(join(root, path)).mode & 0o077)).toEqual([]);
});

test("a state folder that cannot be made is named", async () => {
  const t = await startAgent({ store: fileStore(join(put(join(folder(), "file"), ""), "sessions")) });
  await expect(t.say("One.")).rejects.toThrow(/Nothing can be stored in .*PROEM_STATE_DIR/);
});

test("turns that start together take turns, in memory too", async () => {
  const t = await startAgent({ store: memoryStore() });
  await Promise.all(["One.", "Two.", "Three."].map((words) => t.say(words)));
  expect(t.last().body.messages).toHaveLength(5);
  expect(readdirSync(t.state)).toEqual([]);
});

test("a stored session of format 1 opens, and is extended byte for byte", async () => {
  const fixture = (name) => readFileSync(new URL(`../fixtures/sessions/${name}`, import.meta.url), "utf8");
  const before = fixture("format-1.request.json").trimEnd();
  const stamp = { name: "stamp", description: "Stamps an order.", parameters: { type: "object" }, run: () => "" };
  setClock(1796115660000);
  const memory = "# Memory\n- Rye comes on Friday.\n- The oven needs a new seal.\n- Spelt comes on Monday.\n";
  const t = await startAgent({ tools: [stamp], files: { "MEMORY.md": memory } });
  put(join(t.state, "session%3amain%3amain.jsonl"), fixture("format-1.jsonl"));
  t.model.trust("signed-1");

  expect((await t.say("Next.", { session: "main", mode: "none", tools: ["stamp"], thinking: "low" })).ledger).toEqual({
    kind: "append",
  });
  // The limit on a reply is no part of the cached prefix.
  const unmarked = (raw) => raw.replaceAll(',"cache_control":{"type":"ephemeral"}', "").replace(/"max_tokens":\d+/, "");
  const start = unmarked(before).slice(0, unmarked(before).indexOf('],"tools":'));
  expect(start).toMatch(/signed-1.*tool_result.*context_update/);
  expect(unmarked(t.last().raw).slice(0, start.length)).toBe(start);
  expect(addedBy({ body: JSON.parse(before) }, t.last())).toHaveLength(2);
  expect(readFileSync(t.log(), "utf8").startsWith(fixture("format-1.jsonl"))).toBe(true);
});
