import { unescape as decode } from "node:querystring";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { proemMiddleware } from "../../src/ai-sdk.js";
import { openAgent } from "../../src/index.js";
import { setClock } from "../support/agent.js";
import { folder } from "../support/files.js";
import { addedBy, wireBlocks } from "../support/wire.js";
import { placeholders, readFixture } from "./fixture.js";
import { startPlayer } from "./player.js";
import { SCENARIOS } from "./scenarios.js";

const INSTALLED = fileURLToPath(new URL("../..", import.meta.url)).slice(0, -1);
const today = {
  openAgent,
  proemMiddleware,
  converse: (t, messages, facts) => t.agent.converse({ ...facts, messages }),
};

/** What the files of 0.1.0's store stand for, as `[key, records]` and `[key, document]`. */
export function contentsOf(files) {
  const keyed = (ending, convert) =>
    Object.entries(files).flatMap(([name, content]) => {
      const base = name.slice(0, -ending.length);
      return name.endsWith(ending) ? [[files[`${base}.key`] ?? decode(base), convert(content)]] : [];
    });
  return {
    logs: keyed(".jsonl", (records) => records.map((record) => JSON.stringify(record))),
    documents: keyed(".json", (document) => JSON.stringify(document)),
  };
}

/**
 * Today's agent, a second after 0.1.0 played a scenario. `load` puts the files of that store somewhere, and gives a
 * function that opens them.
 */
export async function upgraded(name, load) {
  const workspace = folder();
  const old = readFixture(name, placeholders(workspace, INSTALLED));
  const t = await startPlayer(today, SCENARIOS[name], workspace);
  onTestFinished(() => t.close());
  for (const [path, text] of Object.entries(old.files)) t.write(path, text);
  t.kept = old.kept;
  t.model.requests.push(...old.sent.map((body) => ({ body, raw: JSON.stringify(body) })));
  for (const signature of JSON.stringify(old).match(/signed-\d+/g) ?? []) t.model.trust(signature);
  const open = await load(old.store, t);
  setClock(old.at + 1000);
  const restart = () => t.open(Object.assign(t, { store: open() }).store);
  await restart();
  const next = () => SCENARIOS[name].next(t);
  return Object.assign(t, { old, restart, next, last: () => t.model.requests.at(-1) });
}

/** Every request that 0.1.0 stored is exported with the bytes that it had, and `explain` accounts for each. */
async function checkReports({ agent, old }) {
  const exported = [];
  for (const [key, lines] of contentsOf(old.store).logs) {
    const session = key.replace("session:main:", "");
    const records = lines.map((line) => JSON.parse(line));
    let [turn, request] = [0, 0];
    for (const record of records) {
      if (record.turn) [turn, request] = [turn + 1, 0];
      if (!record.request) continue;
      const { body, layers, exact } = await agent.export({ session, turn, request: ++request });
      expect(exact).toBe(true);
      exported.push(layers ? JSON.stringify(layers) : body);
    }
    const rows = (await agent.explain({ session })).turns.filter((row) => row.turn <= turn && row.reason);
    const reasons = records.flatMap(({ rebase, request }) => (rebase && !request?.extra?.length ? rebase.reason : []));
    expect(rows.slice(0, reasons.length).map(({ reason }) => reason)).toEqual(reasons);
    expect((await agent.sessions.get(session)).turns).toBeGreaterThanOrEqual(turn);
  }
  expect(exported).toEqual(old.hashed.map((sent) => JSON.stringify(sent)));
}

/** A body without the two settings that now come from the catalogue, and the wording of the one note that is new. */
const promptBytes = (raw) =>
  raw
    .replace(/"max_tokens":\d+,/, "")
    .replace(',"display":"summarized"', "")
    .replace(/(?<=<context_update>)[^<]*(?=Oats come)/g, "");

const NOTES = /<(context_update|turn_context)>[\s\S]*?<\/\1>\n*/g;

/** The conversation in a request, without Proem's notes and without the reasoning that a rebase drops. */
const conversation = (body) =>
  wireBlocks(body).flatMap(({ role, text }) =>
    /^(tools|system)$/.test(role) || text.includes('"signature"') ? [] : `${role}: ${text.replace(NOTES, "")}`,
  );

/** Each checks the first request after the upgrade against 0.1.0's last, and the one that it would have sent next. */
const OUTCOMES = {
  extends(first, last, theirs) {
    expect(addedBy({ body: last }, { body: first })).toBeDefined();
    expect(conversation(first)).toEqual(conversation(theirs));
  },
  "starts afresh"(first, _, theirs) {
    expect(conversation(first)).toEqual(conversation(theirs));
  },
  forgets(first, _, theirs, { secret = "4711" }) {
    expect(JSON.stringify(theirs)).toContain(secret);
    expect(JSON.stringify(first)).not.toContain(secret);
    const kept = conversation(theirs).map((text) =>
      text.includes(secret) ? expect.stringContaining("[deleted]") : text,
    );
    expect(conversation(first)).toEqual(kept);
  },
};

/** Opens every scenario from one kind of store. */
export function upgradeSuite(load) {
  test.each(Object.keys(SCENARIOS))("%s goes on", async (name) => {
    const t = await upgraded(name, load);
    const { sent, next, store } = t.old;
    await checkReports(t);
    await t.next();
    await t.restart();
    await t.next();

    const requests = t.model.requests.slice(sent.length);
    const { outcome } = SCENARIOS[name];
    if (outcome === "hears") {
      const [cron, chat] = requests;
      expect(promptBytes(cron.raw)).toBe(promptBytes(JSON.stringify(next[0])));
      expect([addedBy({ body: sent.at(-1) }, chat)?.length > 0, conversation(chat.body)]).toEqual([
        true,
        conversation(next[1]),
      ]);
    } else if (outcome) {
      OUTCOMES[outcome](requests[0].body, sent.at(-1), next[0], SCENARIOS[name]);
      expect(addedBy(...requests)?.map(({ text }) => text.replace(NOTES, ""))).toEqual([expect.any(String), "Next."]);
    } else {
      expect(requests.map(({ raw }) => promptBytes(raw))).toEqual(
        next.map((body) => promptBytes(JSON.stringify(body))),
      );
    }

    await t.restart();
    await checkReports(t);
    const added = [];
    for (const [key, before] of contentsOf(store).logs) {
      const { records } = await t.store.read(key, 0);
      expect(records.slice(0, before.length)).toEqual(before);
      added.push(...records.slice(before.length).map((record) => JSON.parse(record).v));
    }
    expect([...new Set(added)]).toEqual(outcome === "starts afresh" ? [] : [2]);
  });

  test("jobs fire when they are due, each in its own session", async () => {
    const t = await upgraded("jobs and a waiting event", load);
    const { sent, at } = t.old;
    setClock(at + 7_200_000);
    await t.agent.startScheduler();
    await expect.poll(() => t.outcomes, { timeout: 30_000 }).toHaveLength(2);
    await t.agent.idle();
    expect(t.outcomes.map(({ session, channel, error }) => [session, channel, error])).toEqual([
      ["main", "telegram", undefined],
      ["main", "telegram", undefined],
    ]);
    const requests = t.model.requests.slice(sent.length);
    const inMain = requests.find(({ raw }) => raw.includes("One."));
    expect(conversation(inMain.body)).toEqual(expect.arrayContaining(conversation(sent.at(-1))));
    expect(wireBlocks(inMain.body).at(-1).text).toMatch(
      /Event: The oven is hot\.[\s\S]*Event: A scheduled job .*: Feed the starter\./,
    );
    expect(requests.map(({ body }) => conversation(body))).toContainEqual(["user: Count the flour."]);

    await t.restart();
    const { jobs } = JSON.parse(await t.store.get("agenda:main"));
    expect(jobs.map(({ runs, nextAt }) => [runs.length, runs[0].status, nextAt > Date.now()])).toEqual([
      [1, "ok", true],
      [1, "ok", true],
    ]);
  });
}
