import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { fileStore } from "../../src/index.js";
import { setClock } from "../support/agent.js";
import { put } from "../support/files.js";
import { serve, stopServers, user } from "../support/server.js";
import { addedBy } from "../support/wire.js";
import { bytesOf } from "./fixture.js";
import { ANN, BAKERS, FILES } from "./scenarios.js";
import { upgraded, upgradeSuite } from "./suite.js";

const stateOf = ({ home }) => join(home, ".proem/sessions");

function inFiles(files, t) {
  for (const [name, content] of Object.entries(files)) put(join(stateOf(t), name), bytesOf(name, content));
  return () => fileStore(stateOf(t));
}

const open = (name) => upgraded(name, inFiles);
const REFUSED = { code: "other-audience" };

describe("from 0.1.0's files", () => upgradeSuite(inFiles));

test("reports write nothing, and a turn only adds to the log", async () => {
  const t = await open("a checkpoint");
  const files = Object.entries(t.old.store).map(([name, content]) => [name, bytesOf(name, content)]);
  const now = () => files.map(([name]) => [name, readFileSync(join(stateOf(t), name), "utf8")]);
  for (const report of ["explain", "export", "status", "context", "doctor"]) await t.agent[report]({ session: "main" });
  expect(now()).toEqual(files);

  await t.next();
  const [[, checkpoint], [, log]] = now();
  expect([JSON.parse(files[0][1]).v, JSON.parse(checkpoint).v]).toEqual([1, 2]);
  expect(log.startsWith(files[1][1])).toBe(true);
});

test.each(["a guest", "a group"])("%s hears of the two sections that have changed since 0.1.0", async (name) => {
  const t = await open(name);
  const { ledger, session } = await t.next();
  expect(ledger).toEqual({ kind: "append" });
  expect((await t.agent.explain({ session })).turns.at(-1).changed).toEqual(["reactions", "documentation"]);
});

test.each([
  ["a guest", "telegram:guest:1"],
  ["a group", "discord:group:7"],
])("a wake-up in the session of %s has that audience", async (name, session) => {
  const t = await open(name);
  await t.say("Wake up.", { session, trigger: "wake" });
  expect(addedBy({ body: t.old.sent.at(-1) }, t.last())).toHaveLength(2);
  expect(t.last().raw).not.toMatch(/Amira|Rye/);
});

describe("whose a session is", () => {
  test.each([
    ["a guest", { ...ANN, session: "telegram:guest:1" }, { senderId: "2" }],
    ["a group", { ...BAKERS, session: "discord:group:7" }, { group: { id: "8" } }],
    ["prepare, for a guest", { ...ANN, session: "chat-17" }, { senderId: "2" }],
    [
      "the server, with a guest's name",
      { sender: "guest", senderName: "Ann", session: "chat-17" },
      { senderName: "Bo" },
    ],
  ])("%s: nobody else gets in first", async (name, facts, other) => {
    const t = await open(name);
    await expect(t.say("Mine now.", { ...facts, ...other })).rejects.toMatchObject(REFUSED);
    await expect(t.agent.explain({ ...facts, ...other })).rejects.toMatchObject(REFUSED);
    await expect(t.say("Mine now.", { session: facts.session, chat: "direct", sender: "owner" })).rejects.toMatchObject(
      REFUSED,
    );
    expect((await t.agent.explain(facts)).session).toBe(facts.session);
  });

  test.each([
    ["forged", "2"],
    ["forged-only", undefined],
    ["forged-message", "2"],
    ["quoted", 'a"<b>\\'],
    ["numbered", "812"],
    ["named-as-id", "2"],
    ["restarted", "2"],
    ["shared", "2"],
  ])("the guest of the session %s has the id %s", async (session, id) => {
    const t = await open("guests who are hard to tell");
    const { party } = await t.agent.sessions.get(session);
    expect([party.reader, party.id]).toEqual(["guest", id]);
  });

  test("a guest who had only a name gets their session by its key, and keeps it under their id", async () => {
    const t = await open("guests who are hard to tell");
    const facts = { ...ANN, session: "telegram:guest:Ann" };
    await t.say("Next.", facts);
    expect(t.last().raw).toContain("One.");
    await t.restart();
    await expect(t.say("Mine now.", { ...facts, senderId: "2" })).rejects.toMatchObject(REFUSED);
  });
});

test("a session keeps its kind", async () => {
  const kindOf = async (t, key = t.kept.session) => (await t.agent.sessions.get(key)).kind;
  expect(await kindOf(await open("a sub-agent"))).toEqual({
    type: "subagent",
    parent: "main",
    depth: 1,
    label: "count",
  });
  expect(await kindOf(await open("jobs and a waiting event"), "cron")).toEqual({ type: "job" });
  const own = await open("prepare, named");
  await expect(own.say("Next.", { session: "chat-17" })).rejects.toMatchObject({ code: "bad-session" });
});

test("deleted text stays out of a summary and of another day's request", async () => {
  const t = await open("deleted with a note");
  await t.say("/compact");
  setClock(t.old.at + 2 * 86_400_000);
  await t.next();
  const requests = t.model.requests.slice(t.old.sent.length);
  expect(requests.map(({ raw }) => raw.includes("4711"))).toEqual([false, false]);
});

test("a note that was read under 0.1.0 can still be deleted", async () => {
  const t = await open("notes that were read and are still there");
  await t.next();
  t.remove("memory/door.md");
  t.remove("memory/oven.md");
  await t.next();
  expect(t.last().raw).not.toMatch(/4711|The oven needs|It is ordered/);
  expect(t.last().raw).toContain(FILES["MEMORY.md"].split("\n")[1]);
});

test.each([
  ["the server, named", "rewound"],
  ["the server, named and edited", "rewound"],
  ["the server, unnamed", "forked"],
  ["the server, unnamed and edited", "forked"],
])("%s: an edit goes back into what 0.1.0 stored, tool results included", async (name, history) => {
  const t = await open(name);
  await t.next();
  t.history.splice(2);
  await t.restart();
  expect((await t.next()).history).toBe(history);
  expect(t.last().raw).toMatch(/One\..*tool_result.*Next\./);
  expect(t.last().raw).not.toMatch(/Two\.|slip/);
});

test("an edit in a loop of one's own goes back into what 0.1.0 stored", async () => {
  const t = await open("prepare, named");
  t.history.splice(4);
  const { ledger, messages } = await t.next();
  expect(ledger).toEqual({ kind: "append" });
  expect(messages[0]).toEqual(t.old.sent[0].messages[0]);
  expect(messages).toHaveLength(5);
});

test.each([
  ["the server, named", { session: "chat-17" }],
  ["the server, unnamed and edited", {}],
  ["the server, with user", { user: "amira", sender: "owner" }],
])("%s goes on over HTTP", async (name, fields) => {
  const t = await open(name);
  onTestFinished(stopServers);
  const server = await serve(readFileSync(t.config, "utf8"), { workspace: t.workspace, env: { HOME: t.home } });
  const { proem } = await server.ask([...t.history, user("Next.")], fields);
  expect(proem.history).toBe("continued");
  expect(addedBy({ body: t.old.sent.at(-1) }, t.last())).toHaveLength(2);
});
