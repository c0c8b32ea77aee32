import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { streamText, wrapLanguageModel } from "ai";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { proemMiddleware } from "../src/ai-sdk.js";
import { openAgent } from "../src/index.js";
import { startAgent } from "./support/agent.js";
import { folder } from "./support/files.js";
import { MODELS, startModel } from "./support/model.js";
import { assistant, serve, stopServers, system, user } from "./support/server.js";
import { allIn, call } from "./users/support.js";

afterAll(stopServers);

const OWNER = "«owner»";
const markersIn = (text) => [...new Set(text.match(/«[^»]*»/g))];

/** How a program describes a stranger, rightly or with a slip. */
const DESCRIPTIONS = {
  stated: (id) => ({ sender: "guest", senderId: id }),
  user: (id) => ({ user: { id, files: { "USER.md": `This is «${id}».` } } }),
  userWithNoId: () => ({ user: { id: undefined } }),
  byList: (id) => ({ senderId: id }),
  noId: () => ({ sender: "guest" }),
  sameName: () => ({ sender: "guest", senderName: "Ann" }),
  nameAlone: () => ({ senderName: "Ann" }),
  undefinedSender: (id) => ({ sender: undefined, senderId: id }),
  nullSender: (id) => ({ sender: null, senderId: id }),
  misspelt: () => ({ sendr: "guest" }),
  otherWords: () => ({ isOwner: false }),
  group: (id) => ({ chat: "group", group: { id } }),
  groupWithNoId: () => ({ chat: "group", group: { name: "Friends" } }),
};

const person = fc.record({
  entry: fc.constantFrom("run", "prepare", "middleware", "server"),
  described: fc.constantFrom("stated", "noId", "user", ...Object.keys(DESCRIPTIONS)),
  // A key that several people are given by mistake can be caught only where they have ids.
  key: fc.constantFrom("none", "none", "own", "shared"),
  marked: fc.constantFrom("instructions", "extraContext", "messageId", "context", "words"),
  // A history with a greeting that the program made up, which Proem never saw being said.
  canned: fc.boolean(),
  turns: fc.array(fc.record({ words: fc.constantFrom("Hi", "Yes"), later: fc.boolean() }), {
    minLength: 1,
    maxLength: 3,
  }),
});

test("whoever speaks at once, through any entry and with any slip, gets nobody else's text", async () => {
  const model = await startModel();
  // Every reply reads alike, so its count of tokens says which request it answers.
  model.respond = (request) => ({ text: "Hello!", usage: { output: model.requests.indexOf(request) + 1 } });
  const sent = (number) => model.requests[number - 1].raw;
  const workspace = folder({ "AGENTS.md": "Be brief.", "MEMORY.md": `Remember ${OWNER}.` });
  const config = model.config(MODELS.local, {}, { commands: { ownerAllowFrom: ["111"] } });
  const [agent, server] = await Promise.all([openAgent({ workspace, config }), serve(config, { workspace })]);
  const inner = createOpenAICompatible({ name: "local", baseURL: `${model.url}/v1`, includeUsage: true })("qwen");
  const wrapped = wrapLanguageModel({ model: inner, middleware: proemMiddleware(agent) });

  /** Each gives the text that went to the model. */
  const ENTRIES = {
    run: async (facts, messages) =>
      sent((await agent.run({ ...facts, message: messages.at(-1).content })).usage.output),
    prepare: async (facts, messages) => JSON.stringify(await agent.prepare({ ...facts, messages })),
    middleware: (proem, messages) =>
      new Promise((resolve, reject) => {
        const onError = ({ error }) => reject(error);
        const onFinish = ({ usage }) => resolve(sent(usage.outputTokens));
        streamText({ model: wrapped, messages, providerOptions: { proem }, onError, onFinish }).consumeStream();
      }),
    async server({ instructions, messageId, ...facts }, messages) {
      const fields = Object.entries(facts).map(([name, value]) => [name.replace(/[A-Z]/g, "_$&").toLowerCase(), value]);
      const text = [instructions, messageId].filter(Boolean).join(" ");
      const { usage } = await server.ask([...(text ? [system(text)] : []), ...messages], Object.fromEntries(fields));
      return sent(usage.completion_tokens);
    },
  };

  let [serial, round] = [0, 0];
  const outcomes = { answered: 0, refused: 0 };
  async function play({ entry, described, key, marked, canned, turns }) {
    const id = `p${serial++}`;
    const who = DESCRIPTIONS[described](id);
    const hasId = Boolean(who.senderId ?? who.group?.id ?? who.user?.id);
    const session = key === "none" ? undefined : key === "shared" && hasId ? `shared-${round}` : id;
    const messages = canned ? [user("Hi"), assistant("Hello!")] : [];
    for (const [index, { words, later }] of turns.entries()) {
      const marker = `«${id}»${later ? " It is later." : ""}`;
      messages.push(user(marked === "words" && index ? `${words} ${marker}` : words));
      const told = marked === "context" ? { cart: marker } : marker;
      const facts = { ...who, session, channel: "web", ...(marked !== "words" && { [marked]: told }) };
      const text = await ENTRIES[entry](facts, [...messages]).catch((error) => {
        expect(error.code).toMatch(/^(bad|other)[-_](facts|request|audience|session)$/);
      });
      outcomes[text ? "answered" : "refused"]++;
      expect(markersIn(text ?? "").filter((one) => one !== `«${id}»`)).toEqual([]);
      messages.push(assistant("Hello!"));
    }
  }

  await fc.assert(
    fc.asyncProperty(fc.array(person, { minLength: 10, maxLength: 14 }), async (people) => {
      round++;
      const [owners] = await Promise.all([ENTRIES.run({}, [user("Hi")]), ...people.map(play)]);
      expect(markersIn(owners)).toEqual([OWNER]);
    }),
    { seed: 12, numRuns: 25, endOnFailure: true },
  );
  // Refusing everyone would pass the checks above.
  expect(outcomes.answered).toBeGreaterThan(outcomes.refused);
  expect(outcomes.refused).toBeGreaterThan(50);
  await agent.close();
  model.close();
});

/** These would be one person if an id were taken for a path, a pattern or a part of a key. */
const IDS = ["ann", "Ann", "ann:", "./ann", "an%", "user:ann"];

const action = fc.record({
  who: fc.nat(IDS.length - 1),
  does: fc.constantFrom("save", "save", "search", "get", "tools", "converse", "forget"),
  named: fc.boolean(),
});

test("a user's memory tools reach only their own text, and nothing of it outlasts being forgotten", async () => {
  const t = await startAgent({ ref: MODELS.local, files: { "MEMORY.md": `The card is ${OWNER}.` } });
  // The model makes the call that the message spells out.
  t.model.respond = ({ body }) => {
    const { role, content } = body.messages.at(-1);
    return role === "user" ? JSON.parse(content.split("\n").at(-1)) : { text: "Done." };
  };
  /** For each user, the markers that were saved since they were last forgotten. */
  const saved = IDS.map(() => []);
  const counts = { serial: 0, found: 0, forgotten: 0 };
  const search = call("memory_search", { query: "card", maxResults: 50 });

  async function act({ who, does, named }) {
    const facts = { user: { id: IDS[who] }, session: named ? `chat-${who}` : undefined };
    if (does === "forget") {
      await t.agent.forget(IDS[who]);
      const gone = saved[who].splice(0);
      counts.forgotten += gone.length;
      return expect(markersIn(allIn(t.state)).filter((one) => gone.includes(one))).toEqual([]);
    }
    if (does === "tools") {
      const found = await (await t.agent.tools(facts)).memory_search.execute(search.call.input);
      counts.found += saved[who].length;
      return expect(markersIn(found).sort()).toEqual(saved[who].toSorted());
    }
    if (does === "save") saved[who].push(`«${counts.serial++}»`);
    const calls = {
      save: call("memory_save", { text: `The card is ${saved[who].at(-1)}.` }),
      get: call("memory_get", { path: "MEMORY.md" }),
    };
    const message = JSON.stringify({ ...(calls[does] ?? search), who });
    if (does === "converse") await t.agent.converse({ user: facts.user, messages: [user(message)] });
    else await t.say(message, facts);
    const { raw } = t.model.requests.findLast((request) => request.raw.includes(`who\\":${who}`));
    expect(markersIn(raw).sort()).toEqual(saved[who].toSorted());
  }

  await fc.assert(
    fc.asyncProperty(fc.array(action, { minLength: 15, maxLength: 25 }), async (actions) => {
      const play = async (_, who) => {
        for (const one of actions) if (one.who === who) await act(one);
      };
      await Promise.all(IDS.map(play));
      await t.restart();
    }),
    { seed: 18, numRuns: 12, endOnFailure: true },
  );
  expect(Math.min(counts.found, counts.forgotten)).toBeGreaterThan(10);
});
