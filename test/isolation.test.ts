import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { streamText, wrapLanguageModel } from "ai";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { proemMiddleware } from "../src/ai-sdk.js";
import { openAgent } from "../src/index.js";
import { folder } from "./support/files.js";
import { MODELS, startModel } from "./support/model.js";
import { assistant, serve, stopServers, system, user } from "./support/server.js";

afterAll(stopServers);

const OWNER = "«owner»";
const markersIn = (text) => [...new Set(text.match(/«[^»]*»/g))];

/** How a program describes a stranger, rightly or with a slip. */
const DESCRIPTIONS = {
  stated: (id) => ({ sender: "guest", senderId: id }),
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
  described: fc.constantFrom("stated", "noId", ...Object.keys(DESCRIPTIONS)),
  // A key that several people are given by mistake can be caught only where they have ids.
  key: fc.constantFrom("none", "none", "own", "shared"),
  marked: fc.constantFrom("instructions", "extraContext", "messageId", "words"),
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
    const hasId = Boolean(who.senderId ?? who.group?.id);
    const session = key === "none" ? undefined : key === "shared" && hasId ? `shared-${round}` : id;
    const messages = canned ? [user("Hi"), assistant("Hello!")] : [];
    for (const [index, { words, later }] of turns.entries()) {
      const marker = `«${id}»${later ? " It is later." : ""}`;
      messages.push(user(marked === "words" && index ? `${words} ${marker}` : words));
      const facts = { ...who, session, channel: "web", ...(marked !== "words" && { [marked]: marker }) };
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
