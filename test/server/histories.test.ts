import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { folder, put } from "../support/files.js";
import { MODELS, startModel } from "../support/model.js";
import {
  assistant,
  chatWith,
  holdNext,
  serve,
  stopServers,
  streamedText,
  system,
  until,
  user,
} from "../support/server.js";
import { addedBy, wireText } from "../support/wire.js";

const model = await startModel();
const workspace = folder({ "AGENTS.md": "Be brief.", "a.txt": "FILE-A", "b.txt": "FILE-B" });
// Two processes on one state folder, so that nothing can rest on what one of them remembers.
let [server, other]: Awaited<ReturnType<typeof serve>>[] = [];
const last = () => model.requests.at(-1);
const read = (path) => ({ call: { name: "read", input: { path } } });

beforeAll(async () => {
  [server, other] = await Promise.all(
    [1, 2].map(() => serve(model.config(MODELS.anthropic), { workspace, args: ["--sender", "owner"] })),
  );
});
beforeEach(() => {
  model.script.length = 0;
  model.respond = () => undefined;
});
afterAll(stopServers);

let serial = 0;
const facts = [];
const KINDS = {
  "a session": () => ({ session: `s${serial++}` }),
  "a user": () => ({ user: `u${serial++}` }),
  neither: () => ({}),
};

describe.each(Object.entries(KINDS))("a whole history, with %s", (kind, naming) => {
  const rewound = kind === "a session" ? "rewound" : "forked";

  test("extends the last request through tool calls, reasoning, edits to files and new system messages", async () => {
    const chat = chatWith(server, naming(), [system("It is 10:00.")]);
    const first = model.requests.length;
    model.script.push({ ...read("a.txt"), reasoning: "Let me look." });
    const { proem } = await chat.say("Read a.txt");
    facts.push(`Fact ${serial++}.`);
    put(join(workspace, "MEMORY.md"), facts.join("\n"));
    await chat.say("And then?", other);
    // With no id, other system messages may be another person's.
    if (kind !== "neither") chat.messages[0] = system("It is 10:05.");
    chat.messages.at(-1).content += "\r\n";
    expect((await chat.say("And now?")).proem).toMatchObject({ session: proem.session, history: "continued" });
    const sent = model.requests.slice(first);
    expect(sent.slice(1).map((request, index) => Boolean(addedBy(sent[index], request)))).toEqual([true, true, true]);
    expect(wireText(last())).toContain(chat.messages[0].content);
  });

  test("a regenerated or edited turn drops what it replaces, and keeps earlier tool results", async () => {
    const fields = naming();
    const chat = chatWith(server, fields);
    model.script.push(read("a.txt"), undefined, read("b.txt"));
    await chat.say("Read a.txt");
    const { text } = await chat.say("Read b.txt");
    expect((await other.ask(chat.messages.slice(0, 3), fields)).proem.history).toBe(rewound);
    expect(wireText(last())).toContain("FILE-A");
    expect(wireText(last())).not.toMatch(new RegExp(`FILE-B|${text}`));
    await server.ask([...chat.messages.slice(0, 2), user("Never mind")], fields);
    expect(wireText(last())).not.toContain("Read b.txt");
    // The branch that was left is still whole.
    await chat.say("Back to the first branch");
    expect(wireText(last())).toMatch(/FILE-A[\s\S]*FILE-B/);
    expect(wireText(last())).not.toContain("Never mind");
  });

  test("an edit in the middle, or to the first message, replaces the old words", async () => {
    const fields = naming();
    const chat = chatWith(server, fields);
    for (const text of ["Oldest words", "Second", "Third"]) await chat.say(text);
    const old = chat.messages[3].content;
    chat.messages[3] = assistant("A better answer");
    await chat.say("Fourth");
    expect(wireText(last())).toMatch(/Oldest words[\s\S]*A better answer\nThird[\s\S]*Fourth/);
    expect(wireText(last())).not.toContain(old);
    await server.ask("Newest words", fields);
    expect(wireText(last())).not.toContain("Oldest words");
  });

  test("a history from elsewhere is taken in, and is warm from then on", async () => {
    const chat = chatWith(server, naming(), [assistant("Welcome!"), user("One"), user("Two"), assistant("Three")]);
    expect((await chat.say("Four")).proem.history).toBe("imported");
    const before = last();
    expect(before.body.messages.map(({ role }) => role)).toEqual(["user", "assistant", "user", "assistant", "user"]);
    await chat.say("Five", other);
    expect(addedBy(before, last())).toHaveLength(2);
  });

  test("a silent reply may be kept or dropped", async () => {
    const chat = chatWith(server, naming());
    model.script.push({ text: "NO_REPLY" }, { text: "NO_REPLY" });
    await chat.say(`Chatter ${serial++}`);
    await chat.say("More chatter");
    chat.messages.pop();
    const before = last();
    await chat.say("A question");
    expect(addedBy(before, last()).map(({ text }) => text)).toEqual(["NO_REPLY", "A question"]);
  });

  test("a streamed reply with narration is known when it comes back", async () => {
    const fields = naming();
    model.script.push({ ...read("a.txt"), text: "Looking." }, { text: `Found ${serial++}.` });
    const text = await streamedText(server.stream("Look", fields));
    expect(text).toMatch(/^Looking\.\n\nFound \d+\.$/);
    expect((await other.ask([user("Look"), assistant(text), user("Thanks")], fields)).proem.history).toBe("continued");
  });

  test("a turn that failed half-way leaves nothing in the next", async () => {
    const chat = chatWith(server, naming());
    await chat.say("Hello");
    model.script.push(read("b.txt"), { status: 400 });
    await expect(chat.say("Doomed")).rejects.toMatchObject({ status: 502 });
    chat.messages.pop();
    await chat.say("Something else");
    expect(wireText(last())).not.toMatch(/Doomed|FILE-B/);
  });

  test("a client that leaves stops its turn, and can go on from the part that it got", async () => {
    const fields = naming();
    const words = `Once upon time ${serial++}`;
    model.script.push(read("a.txt"), { text: words, hang: true });
    const stopped = server.logs("request").filter(({ status }) => status === 499).length;
    let text = "";
    for await (const chunk of await server.stream("A story", fields)) {
      text += chunk.choices[0].delta.content;
      if (text === words) break;
    }
    await until(() => server.logs("request").filter(({ status }) => status === 499).length > stopped);
    const before = last();
    await server.ask([user("A story"), assistant(text), user("Shorter")], fields);
    expect(addedBy(before, last())).toHaveLength(2);
  });

  test("goes on after compaction, and can be rewound to before it", async () => {
    const fields = naming();
    const chat = chatWith(server, fields);
    model.script.push(read("a.txt"), undefined, { text: "THE-SUMMARY" });
    for (const text of ["Read a.txt", "/compact", "Go on"]) await chat.say(text);
    expect(wireText(last())).toContain("THE-SUMMARY");
    expect(wireText(last())).not.toContain("FILE-A");
    await server.ask([...chat.messages.slice(0, 2), user("Instead")], fields);
    expect(wireText(last())).toContain("FILE-A");
    expect(wireText(last())).not.toContain("THE-SUMMARY");
  });
});

test("a session header continues a client that sends only its new message, even the same words twice", async () => {
  const options = { headers: { "x-proem-session": "bot:42" } };
  await server.ask("Yes", {}, options);
  const before = last();
  const { response } = await other.client.chat.completions
    .create({ model: "main", messages: [user("Yes")] }, options)
    .withResponse();
  expect(addedBy(before, last()).map(({ role }) => role)).toEqual(["assistant", "user"]);
  expect(response.headers.get("x-proem-session")).toBe("bot:42");
});

test.each([0, 2])("the session that a reply names can be sent back, with the messages from %i on", async (from) => {
  model.script.push(read("a.txt"));
  const { proem, text } = await server.ask("Read a.txt");
  const before = last();
  await server.ask([user("Read a.txt"), assistant(text), user("And?")].slice(from), { session: proem.session });
  expect(addedBy(before, last())).toHaveLength(2);
});

test("a lone message begins a new conversation, whatever its user", async () => {
  await server.ask("I am called Lone.", { user: "lone" });
  const { proem } = await other.ask("Who am I?", { user: "lone" });
  expect(last().raw).not.toContain("Lone");
  expect(proem.notices.find(({ code }) => code === "new-conversation").fix).toContain("X-Proem-Session");
});

test("with no id, a history that reads alike never leads to another's system messages", async () => {
  model.respond = () => ({ text: "Good day!" });
  await server.ask([system("CARD-1111"), user("Hi")]);
  const { proem } = await server.ask([system("CARD-2222"), user("Hi"), assistant("Good day!"), user("My card?")]);
  expect(last().raw).not.toContain("CARD-1111");
  expect(proem.notices.map(({ code }) => code)).toContain("history-imported");
});

test("a rewound session keeps its prefix", async () => {
  const chat = chatWith(server, { session: "rewound" });
  for (const text of ["One", "Two"]) await chat.say(text);
  const { proem } = await server.ask(chat.messages.slice(0, 3), { session: "rewound" });
  expect(proem.ledger).toEqual({ kind: "keep" });
  expect(last().raw).toBe(model.requests.at(-2).raw);
});

test("a regenerated turn with no session sends the very same bytes", async () => {
  const chat = chatWith(server);
  model.script.push({ text: "Thought through.", reasoning: "Hmm." });
  await chat.say("One");
  put(join(workspace, "MEMORY.md"), [...facts, "A later fact."].join("\n"));
  for (const text of ["Two", "Three"]) await chat.say(text);
  const before = last();
  await other.ask(chat.messages.slice(0, -1));
  expect(last().raw).toBe(before.raw);
});

describe("conversations that begin with the same words and get the same reply", () => {
  test("both stay warm, and neither waits for the other", async () => {
    const fields = { user: "twins" };
    const [a, b] = [1, 2].map(() => chatWith(server, fields));
    model.script.push({ text: "Hello!" }, { text: "Hello!" });
    await a.say("Hi");
    await b.say("Hi");
    const opening = last();
    const held = holdNext(model);
    const slow = a.say("About apples");
    await held.reached;
    expect((await b.say("About bees")).proem.history).toBe("continued");
    expect(addedBy(opening, last()).map(({ text }) => text)).toEqual(["Hello!", "About bees"]);
    held.release();
    expect((await slow).proem.history).toBe("continued");
  });

  test("never get each other's system messages, however many there are", async () => {
    const chats = Array.from({ length: 20 }, (_, n) => chatWith(server, { user: "crowd" }, [system(`CUSTOMER-${n}.`)]));
    model.respond = () => ({ text: "Hello!" });
    for (const chat of chats) await chat.say("Hi");
    for (const n of [0, 19]) {
      chats[n].messages[0].content += " It is later.";
      await chats[n].say("Who am I?");
      expect([...new Set(wireText(last()).match(/CUSTOMER-\d+/g))]).toEqual([`CUSTOMER-${n}`]);
    }
  });

  test("never get each other's tool results", async () => {
    const fields = { user: "readers" };
    const [a, b] = [1, 2].map(() => chatWith(server, fields));
    model.script.push(read("a.txt"), { text: "Done." }, read("b.txt"), { text: "Done." });
    await a.say("Read any file");
    await b.say("Read any file");
    await a.say("What was in it?");
    expect(wireText(last())).not.toContain("FILE-B");
  });
});

test("whatever clients do at once, the model gets each one's own history and nothing else", async () => {
  const move = fc.record({
    kind: fc.constantFrom("say", "say", "say", "regenerate", "rewind", "edit"),
    word: fc.constantFrom("a", "b"),
    replica: fc.nat(1),
  });
  const client = fc.record({
    named: fc.boolean(),
    told: fc.nat(1),
    moves: fc.array(move, { minLength: 2, maxLength: 5 }),
  });
  const wordsOf = (text) => text.match(/«[^»]*»/g) ?? [];
  // The reply is a digest of all the words that the model got, so equal histories get equal replies.
  const digest = (words) => `«${words.join("").replace(/[«»]/g, "").replace(/(.)./g, "$1")}.${words.length}»`;
  const seen = new Set();
  model.respond = (request) => {
    seen.add(wordsOf(wireText(request)).join());
    return { text: digest(wordsOf(wireText(request))) };
  };

  async function play({ named, told, moves }, sharedUser) {
    const fields = { user: sharedUser, ...(named && { session: `p${serial++}` }) };
    let history = [];
    for (const { kind, word, replica } of moves) {
      // One message under a session's name is the next one, until the client has sent a longer history.
      const move = history.length < 4 ? "say" : kind;
      if (move === "regenerate") history.pop();
      else history = [...history.slice(0, move === "rewind" ? -4 : undefined), user(`«${word}»`)];
      if (move === "edit") history[2] = user(`«${word}${word}»`);
      if (named && history.length === 1 && move === "rewind") fields.session = `p${serial++}`;
      const messages = [system(`«${told}»`), ...history];
      const { text } = await [server, other][replica].ask(messages, fields);
      const words = messages.map(({ content }) => content);
      expect(text).toBe(digest(words));
      expect(seen).toContain(words.join());
      history.push(assistant(text));
    }
  }
  await fc.assert(
    fc.asyncProperty(fc.array(client, { minLength: 2, maxLength: 4 }), async (clients) => {
      const sharedUser = `p${serial++}`;
      await Promise.all(clients.map((one) => play(one, sharedUser)));
    }),
    { seed: 8, numRuns: 15 },
  );
});
