import { describe, expect, test } from "vitest";
import { cacheFetch } from "../../src/fetch.js";
import { fileStore } from "../../src/index.js";
import { hit, isLong, isWarming, MINUTE, pass, tick } from "../cost/support.js";
import { numbered, setClock } from "../support/agent.js";
import { folder } from "../support/files.js";
import { LONG_MARK, MARK, text } from "../support/raw.js";
import { until } from "../support/server.js";
import { APIS, longReply, program, RULES, startFetch } from "./support.js";

const count = (raw, part) => raw.split(part).length - 1;

describe.each(
  Object.keys(APIS).flatMap((api) => [
    [api, false],
    [api, true],
  ]),
)("%s, streamed: %s", (api, stream) => {
  test("a changed system text goes as a note, also during a tool call", async () => {
    const t = await startFetch();
    const p = program(t, api, { stream, system: `The shop opens at six.\n${RULES}` });
    await p.say("One.");
    p.system = p.system.replace("six", "seven");
    await p.say("Two.");
    expect(t.news()).toContain("opens at seven");
    expect(hit(t.last())).toBeGreaterThan(0.9);
    await p.say("Three.", { duringCall: () => (p.system = `Rye is late.\n${p.system}`) });
    expect(t.news()).toMatch(/Done[\s\S]*Rye is late/);
    await p.say("Four.");
    expect(t.news()).not.toContain("context_update");
    expect(t.reports.map(({ sent, miss }) => [sent === "noted", miss]).slice(1)).toEqual(
      Array(4).fill([true, undefined]),
    );
    expect(t.reports.at(-1).usage).toMatchObject({ input: t.last().usage.input, cacheRead: t.last().usage.cached });
    expect(t.reports[1].saved).toBeGreaterThan(0);
    expect(t.notices).toEqual([]);
  });
});

test("Responses keeps its instructions, and follows replies that are given by their ids", async () => {
  const t = await startFetch();
  const input = [{ role: "user", content: "One." }];
  const ask = async (instructions) =>
    (
      await t.fetch(`${t.model.url}/v1/responses`, {
        method: "POST",
        body: JSON.stringify({ model: "gpt-5.5", instructions, input }),
      })
    ).json();
  const { output } = await ask(`It is Monday.\n${RULES}`);
  input.push({ type: "item_reference", id: output.at(-1).id }, { role: "user", content: "Two." });
  await ask(`It is Tuesday.\n${RULES}`);
  expect(t.last().body.instructions).toContain("Monday");
  expect(t.last().body.input.at(-1).content).toContain("Tuesday");
});

test("a restart keeps the prefix", async () => {
  const t = await startFetch({ store: fileStore(folder()) });
  const p = program(t);
  await p.say("One.");
  p.system += "Rye is late.";
  await p.say("Two.");
  t.restart();
  await p.say("Three.");
  expect(t.news()).toBeDefined();
  expect(count(t.last().raw, "Rye is late.")).toBe(1);
});

test("a request that is cached well already passes byte for byte", async () => {
  const t = await startFetch();
  const p = program(t, "anthropic", { system: [text(RULES, MARK)] });
  await p.say([text("One.", MARK)]);
  expect(t.last().raw).toBe(JSON.stringify({ ...JSON.parse(p.body()), messages: p.history.slice(0, 1) }));
  expect(t.reports).toMatchObject([{ sent: "unchanged", saved: 0 }]);
});

test("a regeneration, an edit and a reply that the client rewrote all keep the prefix", async () => {
  const t = await startFetch();
  const p = program(t);
  await p.say("One.");
  p.system += "Rye is late.\n";
  await p.say("Two.");
  p.system += "Spelt is late.\n";
  for (const message of ["Three.", "Three.", "Three, edited."]) {
    p.history.length = 4;
    await p.say(message);
    expect(t.news(t.model.requests.length - 2)).toContain("Spelt is late.");
    expect(count(t.last().raw, "Spelt is late.")).toBe(1);
  }
  p.history[5] = APIS.anthropic.reply("Cut short.");
  await p.say("Four.");
  expect(t.news()).toBeDefined();
});

test.each(["anthropic", "responses"])("%s: a message that trails each request costs only itself", async (api) => {
  const t = await startFetch();
  const p = program(t, api, { trailer: "No commands are running." });
  await p.say(numbered(600, "Line"));
  p.system += "Rye is late.";
  for (const message of ["Two.", "Three."]) {
    await p.say(message);
    expect(hit(t.last())).toBeGreaterThan(0.95);
  }
});

test("heartbeats with other tools have a head of their own, which is found after many turns", async () => {
  const t = await startFetch();
  const p = program(t);
  async function heartbeat(line) {
    const beat = program(t, "anthropic", { system: `${line}\n${p.system}`, tools: ["read"], history: [...p.history] });
    await beat.say("Check the oven.", { text: "HEARTBEAT_OK" });
    expect(t.last().body.tools.map(({ name }) => name)).toEqual(["read"]);
  }
  await p.say(numbered(1500, "Line"));
  await heartbeat("This is the first check.");
  expect(t.reports.at(-1).miss).toBe("the tools changed");
  for (let turn = 0; turn < 12; turn++) {
    await p.say(`Turn ${turn}.`);
    expect(hit(t.last())).toBeGreaterThan(0.95);
  }
  await heartbeat("This is the second check.");
  expect(hit(t.last())).toBeGreaterThan(0.9);
  expect(t.text()).toContain("second check");
});

test("another order of the tools is no change", async () => {
  const t = await startFetch();
  const p = program(t);
  await p.say("One.");
  p.tools.reverse();
  await p.say("Two.");
  expect(t.news()).toBeDefined();
});

test("another channel costs only its own block, and the way back costs nothing", async () => {
  const t = await startFetch();
  const on = (channel, rules = RULES) => [text(rules), text(numbered(8, channel))];
  const p = program(t, "anthropic", { system: on("Web") });
  await p.say("One.");
  p.system = on("Telegram", `${RULES}Rye is late.`);
  await p.say("Two.");
  expect(t.last().body.system[0].text).toBe(RULES);
  expect(t.text()).toContain("Rye is late.");
  expect(t.text()).not.toContain("Web");
  expect(hit(t.last())).toBeGreaterThan(0.9);
  p.system = on("Web", `${RULES}Rye is late.`);
  await p.say("Three.");
  expect(t.news(2)).toBeDefined();
  expect(t.text()).not.toContain("Telegram");
});

test("a passage that came in a note leaves with that note, and the earlier notes stay", async () => {
  const t = await startFetch();
  const p = program(t);
  await p.say("One.");
  p.system += "Rye is late.\n";
  await p.say("Two.");
  const usual = p.system;
  p.system += numbered(6, "Driving");
  await p.say("Three.");
  p.system = usual;
  await p.say("Four.");
  expect(t.text()).not.toContain("Driving");
  expect(t.news(2)).toBeDefined();
});

test("a turn that got no reply leaves the cache whole, on a model that takes system notes", async () => {
  const t = await startFetch();
  const p = program(t, "anthropic", { model: "claude-opus-5" });
  await p.say("One.");
  p.system += "Rye is late.\n";
  await p.say("Two.");
  p.system += "Spelt is late.\n";
  await p.say("Three.");
  p.history.pop();
  await p.say("Are you there?");
  expect(t.news(2)).toContain("Spelt is late.");
});

test("no more marks are paid for where the text never comes again", async () => {
  const t = await startFetch();
  const written = () =>
    t.model.requests
      .splice(0)
      .map(({ usage }) => usage.written > 0)
      .slice(3);
  setClock("2027-03-01T06:00:00Z");
  for (let job = 0; job < 5; job++) {
    pass(2 * MINUTE);
    await program(t).say(numbered(200, `Job ${job}`));
  }
  expect(hit(t.last())).toBeGreaterThan(0.5);
  expect(written()).toEqual([false, false]);
  const p = program(t, "anthropic", { key: "dummy-key-two" });
  for (let turn = 0; turn < 5; turn++) await Object.assign(p, { system: numbered(300, `Page ${turn}`) }).say("Go on.");
  expect(written()).toEqual([false, false]);
});

describe("signed reasoning", () => {
  async function startThinking() {
    const t = await startFetch();
    const p = program(t, "anthropic", {
      model: "claude-opus-5-5",
      system: `${numbered(5, "Old")}${RULES}`,
      more: { thinking: { type: "adaptive" } },
    });
    async function say(content) {
      p.history.push({ role: "user", content });
      p.history.push({
        role: "assistant",
        content: JSON.parse(await p.send({ reasoning: "Hm.", text: longReply() })).content,
      });
    }
    await say("One.");
    p.system += "Rye is late.";
    await say("Two.");
    await say("Three.");
    return { t, p, say };
  }

  test("stays while notes extend the prefix, and goes when the prefix must change", async () => {
    const { t, p, say } = await startThinking();
    expect(count(t.last().raw, '"signature"')).toBe(2);
    p.system = p.system.replace(numbered(5, "Old"), "");
    await say("Four.");
    await say("Five.");
    expect(count(t.last().raw, '"signature"')).toBe(1);
    expect(t.news()).toBeDefined();
  });

  test("does not hide the provider's own error, or fail when the store does", async () => {
    const { t, p, say } = await startThinking();
    t.model.expectRefusal(/bound to a different/);
    t.model.script.push(...Array(2).fill({ status: 400, error: "prompt is too long" }));
    p.history.push({ role: "user", content: "Four." });
    await expect(p.send()).rejects.toThrow("too long");
    t.send = cacheFetch({ store: { get: () => Promise.reject(new Error("Down.")) } });
    await say("Five.");
    expect(t.last().raw).not.toContain('"signature"');
  });

  test("is taken out after one refusal where the state was lost", async () => {
    const { t, say } = await startThinking();
    t.restart();
    t.model.expectRefusal(/bound to a different/);
    await say("Four.");
    await say("Five.");
    expect(t.model.refused).toHaveLength(1);
    expect(t.news()).toBeDefined();
  });
});

describe("on a clock", () => {
  async function startPaused(options, api, fields) {
    setClock("2027-03-01T06:00:00Z");
    const t = await startFetch(options);
    const p = program(t, api, fields);
    await p.say("One.");
    pass(MINUTE);
    await p.say("Two.");
    return { t, p };
  }

  test("pauses call for the long life, and a cache that has expired is a chance to fold the notes", async () => {
    const { t, p } = await startPaused();
    expect(isLong(t.last())).toBe(false);
    p.system += "Rye is late.";
    for (const message of ["Three.", "Four."]) {
      pass(20 * MINUTE);
      await p.say(message);
    }
    expect(t.reports[2].miss).toBe("the cache had expired");
    expect(t.text()).not.toContain("context_update");
    expect(hit(t.last())).toBeGreaterThan(0.9);
  });

  test.each([
    [{ cache_control: { type: "ephemeral", ttl: "5m" } }, false],
    [LONG_MARK, true],
  ])("a lifetime that the client chose stands", async (mark, long) => {
    const { t, p } = await startPaused({}, "anthropic", { system: [text(RULES, mark)] });
    pass(20 * MINUTE);
    await p.say("Three.");
    expect(t.model.requests.map(isLong)).toEqual([long, long, long]);
  });

  test.each([
    ["anthropic", 4],
    ["responses", 28],
  ])("%s is warmed when that is asked for", async (api, minutes) => {
    const { t, p } = await startPaused({ warm: true }, api, { stream: true });
    pass(minutes * MINUTE);
    await until(() => t.reports.length === 3);
    expect(t.last().headers["x-api-key"]).toBe(p.key);
    expect(t.reports[2]).toMatchObject({ sent: "renewal", saved: -t.reports[2].dollars });
    pass((minutes - 1) * MINUTE);
    await p.say("Three.");
    expect(hit(t.last())).toBeGreaterThan(0.9);
    expect(t.reports.at(-1).miss).toBeUndefined();
  });

  test("nothing is warmed by default, after one turn, or with a forced tool", async () => {
    const { t } = await startPaused();
    const { t: forced } = await startPaused({ warm: true }, "anthropic", { more: { tool_choice: { type: "any" } } });
    const once = await startFetch({ warm: true });
    await program(once).say("One.", { duringCall() {} });
    pass(4 * MINUTE);
    await tick();
    expect([t, forced, once].flatMap(({ model }) => model.requests.filter(isWarming))).toEqual([]);
  });

  test("a request that holds a withdrawn tool is not warmed", async () => {
    const { t, p } = await startPaused({ warm: true });
    p.tools = ["read"];
    await p.say("Three.");
    pass(4 * MINUTE);
    await tick();
    expect(t.model.requests.filter(isWarming).map(({ body }) => body.tools.length)).toEqual([1]);
  });

  test("a request that holds a withdrawn credential is not warmed", async () => {
    const { t, p } = await startPaused({ warm: true }, "anthropic", {
      system: `${RULES}The password: k9X7kQ2mZ41pL\n`,
    });
    for (const tools of [["read"], p.tools]) await Object.assign(p, { tools }).say("Go on.");
    await Object.assign(p, { system: RULES, tools: ["read"] }).say("Three.");
    pass(4 * MINUTE);
    await tick();
    expect(t.model.requests.slice(4).filter(({ raw }) => raw.includes("k9X7kQ2mZ41pL"))).toEqual([]);
  });

  test("state is gone after a day", async () => {
    const store = fileStore(folder());
    const keys = [];
    const spy = { ...store, lock: (key, work) => store.lock(key, work).finally(() => keys.push(key)) };
    const { t } = await startPaused({ store: spy });
    const stored = async () => (await Promise.all(keys.map(store.get))).filter(Boolean).length;
    expect(await stored()).toBeGreaterThan(0);
    pass(25 * 60 * MINUTE);
    await t.fetch(`${t.model.url}/v1/models`);
    await until(async () => !(await stored()));
  });
});
