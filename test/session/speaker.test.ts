import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { streamText, wrapLanguageModel } from "ai";
import { afterAll, describe, expect, test } from "vitest";
import { proemMiddleware } from "../../src/ai-sdk.js";
import { openAgent } from "../../src/index.js";
import { FILES, startAgent } from "../support/agent.js";
import { proem } from "../support/cli.js";
import { folder, put } from "../support/files.js";
import { startModel } from "../support/model.js";
import { serve, stopServers, system, user } from "../support/server.js";

const PRIVATE = /Fact number|runs a bakery/;
const withOwners = (ownerAllowFrom) => (config) => Object.assign(config, { commands: { ownerAllowFrom } });
const guest = (senderId) => ({ sender: "guest", senderId });

afterAll(stopServers);

describe("the list of owners", () => {
  test.each([
    [["111"], { senderId: "111" }, true],
    [[111], { senderId: 111 }, true],
    [["111"], { senderId: "999" }, false],
    [["Telegram:111"], { senderId: "111", channel: "telegram" }, true],
    [["telegram:111"], { senderId: "111", channel: "discord" }, false],
    [["111", "*"], { senderId: "*" }, false],
    [["111"], guest("111"), false],
  ])("%j takes %j for the owner: %s", async (owners, facts, isOwner) => {
    const t = await startAgent({ tune: withOwners(owners) });
    await t.say("My own secret.");
    await t.say("Hello.", facts);
    const { raw } = t.last();
    expect([PRIVATE.test(raw), raw.includes("My own secret"), raw.includes('"exec"')]).toEqual(Array(3).fill(isOwner));
  });

  test.each([
    [[], { senderId: "999" }],
    [["*"], { senderId: "999" }],
    [[], { senderName: "Ann" }],
    [["111"], { senderName: "111" }],
    [["111"], { account: "111" }],
  ])("%j cannot judge %j, which then needs sender", async (owners, facts) => {
    const t = await startAgent({ tune: withOwners(owners) });
    await t.say("Hello.");
    for (const session of [undefined, "main"])
      await expect(t.say("Hello.", { ...facts, session })).rejects.toThrow(/Add sender: "guest" or "owner"/);
    expect(t.model.requests).toHaveLength(1);
  });

  test("decides on the command line too", async () => {
    const config = put(`${folder()}/proem.json`, { commands: { ownerAllowFrom: ["111"] } });
    const render = (id) => proem(["render", "--workspace", folder(FILES), "--config", config, "--sender-id", id]);
    expect((await render("111")).stdout).toMatch(PRIVATE);
    expect((await render("999")).stdout).toContain("talking with a guest");
  });
});

test.each([
  [{ sendr: "guest" }, /no fact sendr. Did you mean sender\?/],
  [{ sender_id: "9" }, /Did you mean senderId\?/],
  [{ isOwner: false }, /Use sender/],
  [{ audience: "guest" }, /Use sender and chat/],
  [{ groupId: "5" }, /group: \{ id \}/],
  [{ chat: "group", group: { idd: "5" } }, /Did you mean group.id\?/],
  [{ sender: null }, /sender is null/],
  [{ senderId: null }, /senderId must be/],
  [{ sender: "guest", senderId: "" }, /senderId must be/],
])("%j is refused by every call", async (facts, message) => {
  const { agent, model } = await startAgent();
  for (const call of [
    () => agent.run({ ...facts, message: "Hello." }),
    () => agent.prepare({ ...facts, messages: [user("Hello.")] }),
    () => agent.searchMemory("fact", facts),
    ...["render", "renderRequest", "skills", "context", "status", "explain", "export", "doctor"].map(
      (name) => () => agent[name](facts),
    ),
    async () => proemMiddleware(agent, facts),
  ])
    await expect(call()).rejects.toThrow(message);
  expect(model.requests).toEqual([]);
});

test("who speaks is refused as an option of the agent", async () => {
  await expect(openAgent({ workspace: folder(FILES), sender: "guest" })).rejects.toThrow(/Pass it with each call/);
});

describe("a session", () => {
  test.each([
    [guest("ann"), "talking with a guest"],
    [{ chat: "group", group: { id: "g1", name: "Bakers" } }, "Bakers"],
  ])("of %j keeps its audience for a turn that omits it", async (facts, told) => {
    const t = await startAgent();
    await t.say("One.", { ...facts, session: "chat" });
    await t.say("Two.", { session: "chat" });
    expect(t.news()).toMatch(/Two\.$/);
    expect(t.last().raw).toContain(told);
    expect(t.last().raw).not.toMatch(PRIVATE);
    expect((await t.agent.render({ session: "chat" })).text).not.toMatch(PRIVATE);
    expect((await t.say("Three.", { ...facts, session: "chat" })).ledger).toEqual({ kind: "keep" });
  });

  test.each([
    [guest("ann"), guest("bob")],
    [guest("ann"), { senderId: "bob" }],
    [guest("ann"), { sender: "guest" }],
    [guest("ann"), { senderName: "ann" }],
    [guest("ann"), { sender: "owner" }],
    [guest("ann"), { chat: "group", group: { id: "ann" } }],
    [{ sender: "guest" }, guest("bob")],
    [
      { sender: "guest", senderName: "Ann" },
      { sender: "guest", senderName: "Bob" },
    ],
    [
      { chat: "group", group: { id: "1" } },
      { chat: "group", group: { id: "2" } },
    ],
    [{ chat: "group", group: { id: "1" } }, { chat: "direct" }],
  ])("of %j refuses %j", async (first, second) => {
    const t = await startAgent();
    await t.say("One.", { ...first, session: "run" });
    await t.agent.prepare({ ...first, session: "own", messages: [user("One.")] });
    for (const call of [
      () => t.say("Two.", { ...second, session: "run" }),
      () => t.say("/new", { ...second, session: "run" }),
      () => t.agent.export({ ...second, session: "run" }),
      () => t.agent.prepare({ ...second, session: "own", messages: [user("One.")] }),
    ])
      await expect(call()).rejects.toMatchObject({ code: "other-audience" });
  });

  test.each([
    [{ sender: "guest" }, /Add senderId/],
    [{ sender: "guest", senderName: "Ann" }, /Add senderId/],
    [{ chat: "group", group: { name: "Bakers" } }, /Add group: \{ id \}/],
  ])("is not found for %j, which has no id", async (facts, message) => {
    const t = await startAgent();
    await expect(t.say("Hello.", facts)).rejects.toThrow(message);
  });

  test("is not shared by two guests named Ann", async () => {
    const t = await startAgent();
    await t.say("My card is 1234.", { ...guest("1"), senderName: "Ann" });
    await t.say("Hello.", { ...guest("2"), senderName: "Ann" });
    expect(t.last().raw).not.toContain("1234.");
  });

  test("named main is the owner's even while it is empty", async () => {
    const t = await startAgent();
    await expect(t.say("Hello.", { ...guest("1"), session: "main" })).rejects.toMatchObject({ code: "wider-audience" });
  });
});

test("a member of a group is a guest unless something says otherwise", async () => {
  const t = await startAgent({ tune: withOwners(["111"]) });
  const status = async (facts) => (await t.say("/status", { chat: "group", group: { id: "1" }, ...facts })).text;
  expect(await status({})).toMatch(/Only the owner/);
  expect(await status({ senderId: "111" })).toMatch(/^Time/);
});

test("without a key, guests who open alike never get each other's text", async () => {
  const { agent } = await startAgent();
  for (const turns of [["Hi"], ["Hi", "Hello!", "Yes"], ["Hi", "Hello!", "Yes", "Sure.", "More"]]) {
    for (const n of [1, 2, 3, 4, 5, 6]) {
      const said = turns.map((content, index) => ({ role: index % 2 ? "assistant" : "user", content }));
      const [own, ...facts] = [
        [system(`CARD-${n}`)],
        { extraContext: `CARD-${n}` },
        { senderName: `CARD-${n}` },
        { messageId: `CARD-${n}` },
      ];
      const request = n < 3 ? { messages: [...own, ...said] } : { ...facts[n % 3], messages: said };
      const prepared = await agent.prepare({ sender: "guest", ...request });
      expect([...new Set(JSON.stringify(prepared).match(/CARD-\d/g))]).toEqual([`CARD-${n}`]);
    }
  }
});

describe("the middleware", () => {
  async function start(options, setup) {
    const t = await startAgent(setup);
    const inner = createOpenAICompatible({ name: "local", baseURL: `${t.model.url}/v1` })("qwen");
    const model = wrapLanguageModel({ model: inner, middleware: proemMiddleware(t.agent, options) });
    return async (proem) => {
      let failure: Error;
      const onError = ({ error }) => {
        failure = error;
      };
      await streamText({ model, prompt: "Hi", providerOptions: { proem }, onError }).consumeStream();
      if (failure) throw failure;
      return t.last().raw;
    };
  }

  test("keeps its sender where a call passes undefined", async () => {
    const call = await start({ sender: "guest" });
    expect(await call({ sender: undefined })).not.toMatch(PRIVATE);
  });

  test("with private files and nobody stated refuses, and shows how", async () => {
    const call = await start();
    await expect(call()).rejects.toThrow(/USER.md, MEMORY.md.*proemMiddleware\(agent, \{ sender: "guest" \}\)/);
    expect(await call({ sender: "owner", session: "mine" })).toMatch(PRIVATE);
    await expect(call({ session: "mine" })).rejects.toThrow(/who is speaking/);
  });

  test("with no private file needs nobody stated", async () => {
    const call = await start({}, { files: { "USER.md": "", "MEMORY.md": "" } });
    expect(await call()).toContain("Rule number 3");
  });

  test("made for the owner still asks the list about a sender's id", async () => {
    const call = await start({ sender: "owner" }, { tune: withOwners(["111"]) });
    expect(await call({ senderId: "999" })).not.toMatch(PRIVATE);
  });
});

test("the server refuses a user until it is told who speaks, and follows the list of owners", async () => {
  const model = await startModel();
  const config = model.config(undefined, {}, { commands: { ownerAllowFrom: ["111"] } });
  const [bare, forGuests] = await Promise.all(
    [[], ["--sender", "guest"]].map((args) => serve(config, { workspace: folder(FILES), args })),
  );
  await expect(bare.ask("Hi", { user: "111" })).rejects.toMatchObject({
    status: 400,
    message: expect.stringContaining("--sender"),
  });
  await forGuests.ask("Hi", { user: "ann" });
  await bare.ask("Hi", { sender_id: 999 });
  await bare.ask("Hi", { sender_id: 111 });
  expect(model.requests.map(({ raw }) => PRIVATE.test(raw))).toEqual([false, false, true]);
  model.close();
});

test("a key that Proem makes for one audience is not begun by another", async () => {
  const t = await startAgent();
  await expect(t.say("Hi.", { session: "telegram:guest:555" })).rejects.toThrow(/Add sender/);
  for (const session of ["main", "cron", "subagent"])
    await expect(t.say("Hi.", { session, ...guest("7") })).rejects.toMatchObject({ code: "wider-audience" });
  expect(t.model.requests).toEqual([]);
});
