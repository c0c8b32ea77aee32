import { describe, expect, test, vi } from "vitest";
import { setClock, startAgent } from "../support/agent.js";

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });

function expectExtends(before, after) {
  expect(after.system).toBe(before.system);
  expect(after.messages.slice(0, before.messages.length)).toEqual(before.messages);
}

const STEPS = {
  OpenAI: [
    {
      role: "assistant",
      content: null,
      tool_calls: [{ id: "1", type: "function", function: { name: "x", arguments: "{}" } }],
    },
    { role: "tool", tool_call_id: "1", content: "<context_update>" },
  ],
  Anthropic: [
    assistant([{ type: "tool_use", id: "1", name: "x", input: {} }]),
    user([{ type: "tool_result", tool_use_id: "1", content: "<context_update>" }]),
  ],
  Responses: [
    { type: "function_call", call_id: "1", name: "x", arguments: "{}" },
    { type: "function_call_output", call_id: "1", output: "<context_update>" },
  ],
};

describe.each([["app"], [undefined]])("with the session %s", (session) => {
  async function start() {
    setClock("2027-03-01T09:00:00Z");
    const t = await startAgent();
    return Object.assign(t, { prepare: (messages, facts) => t.agent.prepare({ session, messages, ...facts }) });
  }

  test("a change arrives in the next user turn, and stays there", async () => {
    const t = await start();
    const messages = [{ role: "system", content: "You sell bread." }, user("One.")];
    const first = await t.prepare(messages);
    expect(first.system).toMatch(/runs a bakery[\s\S]*You sell bread/);
    t.add("USER.md", "Amira has moved.");
    messages.push(assistant("Yes."), user("Two."));
    const own = structuredClone(messages);
    const second = await t.prepare(messages);
    expect(messages).toEqual(own);
    expectExtends(first, second);
    expect(second.messages[2].content).toMatch(/^<context_update>[\s\S]*has moved[\s\S]*<\/context_update>\n\nTwo\.$/);
    await t.restart();
    const third = await t.prepare([...messages, assistant("Yes."), user("Three."), user("And four.")]);
    expectExtends(second, third);
    expect(third.messages.slice(-2)).toEqual([user("Three."), user("And four.")]);
  });

  test("a retry gets the same bytes, unless a file or the date has changed", async () => {
    const t = await start();
    const again = () => t.prepare([user("One.")], { sender: "owner", senderName: "Amira" });
    const first = await again();
    expect(await again()).toEqual({ ...first, ledger: { kind: "keep" } });
    t.add("USER.md", "Amira has moved.");
    expect((await again()).messages[0].content).toMatch(/has moved[\s\S]*One\.$/);
    vi.setSystemTime(new Date("2027-03-02T09:00:00Z"));
    expect((await again()).messages[0].content.match(/2027-03-\d+|Amira/g)).toEqual(["2027-03-02", "Amira"]);
  });

  test.each(Object.entries(STEPS))("in %s's shape, a change waits until the tool steps are over", async (_, step) => {
    const t = await start();
    const first = await t.prepare([user("One.")]);
    t.add("USER.md", "Amira has moved.");
    const stepped = await t.prepare([user("One."), ...step]);
    expectExtends(first, stepped);
    expect(JSON.stringify(stepped.messages)).not.toMatch(/has moved|<context_update>/);
    expect(await t.prepare([user("One."), ...step])).toEqual(stepped);
    const next = await t.prepare([user("One."), ...step, assistant("Done."), user("Two.")]);
    expectExtends(stepped, next);
    expect(next.messages.at(-1).content).toContain("has moved");
  });

  test.each(Object.entries(STEPS))("in %s's shape, a handoff governs the very next request", async (_, step) => {
    const t = await start();
    const ask = (rules, more, tools?) =>
      t.prepare([{ role: "system", content: rules }, user("One."), ...more], { tools });
    const first = await ask("You sort requests.", []);
    const handed = await ask("You handle refunds.", step);
    if (session) {
      expectExtends(first, handed);
      expect(handed.messages.map(({ role }) => role)).toEqual(["user", ...step.map(({ role }) => role), "user"]);
      expect(JSON.stringify(handed.messages.at(-1))).toMatch(/now reads.*You handle refunds/);
    } else expect(handed.system).toMatch(/^(?![\s\S]*You sort)[\s\S]*You handle refunds/);
    expectExtends(handed, await ask("You handle refunds.", [...step, ...step]));
    const armed = await ask("You handle refunds.", [...step, ...step, ...step], ["exec"]);
    expect([armed.ledger.kind, armed.system.includes("`exec`")]).toEqual(["rebase", true]);
  });

  test("an edited or rewound history keeps its prefix, and is told again what it lost", async () => {
    const t = await start();
    const thought = assistant([
      { type: "thinking", thinking: "Hm.", signature: "s" },
      { type: "text", text: "Yes." },
    ]);
    const opening = [user("One."), thought, user("Two.")];
    await t.prepare(opening.slice(0, 1));
    await t.prepare(opening);
    t.add("USER.md", "Amira has moved.");
    const before = await t.prepare([...opening, assistant("Yes."), user("Three.")]);
    expect(before.messages[1]).toEqual(thought);
    for (const messages of [[...opening, assistant("Yes."), user("Three, edited.")], opening]) {
      const after = await t.prepare(messages);
      expect(after.ledger).toEqual({ kind: "append" });
      expect(after.system).toBe(before.system);
      expect(after.messages.slice(0, 2)).toEqual(before.messages.slice(0, 2));
      expect(JSON.stringify(after.messages).match(/has moved/g)).toHaveLength(1);
    }
  });

  test("a message is the same after a trip through a database, or with a cache mark", async () => {
    const t = await start();
    const picture = user([{ type: "image", image: new Uint8Array(2e6) }]);
    await t.prepare([user([{ type: "text", text: "One.", cache_control: {} }]), assistant("Yes."), picture]);
    const stored = [{ content: "One.", role: "user" }, { ...assistant("Yes."), refusal: null }, picture];
    const { ledger, messages } = await t.prepare([...stored, assistant("Nice."), user("Three.")]);
    expect(ledger).toEqual({ kind: "keep" });
    expect(messages[2].content[0].text).toMatch(/Today is/);
    expect(messages[2].content[1].image).toBe(picture.content[0].image);
  });

  test("a slow tool step keeps the cache warm", async () => {
    const t = await start();
    const messages = [user("One.")];
    for (const more of [[], STEPS.OpenAI, STEPS.OpenAI]) {
      messages.push(...more);
      await t.prepare(messages);
      vi.setSystemTime(Date.now() + 4 * 60_000);
    }
    t.add("USER.md", "Amira has moved.");
    expect((await t.prepare([...messages, assistant("Done."), user("Two.")])).ledger).toEqual({ kind: "append" });
  });
});

test("without keys, conversations that begin alike stay apart and warm, and leave main alone", async () => {
  setClock("2027-03-01T09:00:00Z");
  const t = await startAgent();
  await t.say("Mine.");
  const chats = ["Rye?", "Spelt?"].map((topic) => ({ topic, messages: [user("Hi.")] }));
  for (const round of [0, 1, 2, 3]) {
    if (round) t.add("USER.md", `Amira is in round ${round}.`);
    for (const chat of chats) {
      const prepared = await t.agent.prepare({ messages: chat.messages });
      if (chat.last) expectExtends(chat.last, prepared);
      chat.last = prepared;
      chat.messages.push(assistant("Hello."), user(chat.topic));
    }
  }
  await t.say("Mine again.");
  expect(t.added()).toHaveLength(2);
});

test("a session is either Proem's or the caller's", async () => {
  const t = await startAgent();
  await t.say("One.");
  await t.agent.prepare({ session: "app", messages: [user("One.")] });
  await expect(t.agent.prepare({ session: "main", messages: [user("One.")] })).rejects.toThrow(/another session key/);
  await expect(t.say("Two.", { session: "app" })).rejects.toThrow(/another session key/);
});

test.each([[undefined], [[]], [[null]], [[assistant("Hello.")]], [[{ role: "user", parts: [{ text: "Hi." }] }]]])(
  "%j is refused as messages",
  async (messages) => {
    const { agent } = await startAgent();
    await expect(agent.prepare({ messages })).rejects.toMatchObject({ code: "no-message" });
  },
);
