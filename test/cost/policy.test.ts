import fc from "fast-check";
import { expect, test } from "vitest";
import { advance, applyEntry, EMPTY_LEDGER, planRenewal, renewalAt } from "../../src/ledger/index.js";
import { cheapest, send, sizesOf } from "./hindsight.js";

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];

const TERMS = {
  Anthropic: { read: 0.1, write: 1.25, ttlMs: 5 * MINUTE, long: { write: 2, ttlMs: HOUR, byRenewal: true } },
  OpenAI: { read: 0.1, write: 1.25, ttlMs: 30 * MINUTE, atLeast: true, long: { write: 2.5, ttlMs: 12 * HOUR } },
};

/** 500 conversations of 1 to 40 turns, a quarter in each kind of rhythm. */
function conversations() {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed: 15, numRuns: 60_000 });
  const random = () => numbers.pop() / 2 ** 31;
  /** Each order of size is as likely as the next. */
  const between = (least, most) => least * (most / least) ** random();
  const rhythms = [
    // A program on a timer.
    (usual) => () => usual * between(0.95, 1.05),
    // A person with a pace of their own.
    (usual) => () => usual * between(1 / 5, 5),
    // Bursts with breaks.
    (usual) => () => (random() < 0.75 ? between(10 * SECOND, 3 * MINUTE) : 5 * MINUTE + usual * between(1, 8)),
    // No pattern at all.
    () => () => between(10 * SECOND, 24 * HOUR),
  ];
  return Array.from({ length: 500 }, (_, index) => {
    const pause = rhythms[index % 4](between(20 * SECOND, 4 * HOUR));
    let at = 0;
    const turns = Array.from({ length: 1 + Math.floor(random() * 40) }, () => {
      at += Math.round(pause());
      return { at, asked: between(10, 1000), reply: between(20, 1000) };
    });
    return { head: between(2000, 30_000), turns };
  });
}

/** What the ledger's choices cost. A process that renews stays up after the last turn too. */
function billOf(cache, conversation, renews) {
  const sizes = sizesOf(cache, conversation);
  const block = {
    id: "prompt",
    kind: "section",
    section: "all",
    placement: "stable",
    text: "x".repeat(conversation.head),
  };
  const head = { blocks: [block], tools: [] };
  let [ledger, entries, bill] = [EMPTY_LEDGER, [], 0];
  const pay = (entry, tokens) => {
    const { price, entries: left } = send(cache, entries, entry.at, tokens, entry.sent.long);
    [ledger, entries, bill] = [applyEntry(ledger, entry), left, bill + price];
  };
  for (const [index, { at }] of conversation.turns.entries()) {
    const add = [{ kind: "external", hash: `${index}` }];
    const historyChars = () => sizes[index].request - conversation.head;
    pay(advance(ledger, { head, now: at, cache, add, historyChars, renews }).entry, sizes[index].request);
    const end = renews ? (conversation.turns[index + 1]?.at ?? Infinity) : 0;
    for (let now = renewalAt(ledger, cache); now < end; now = renewalAt(ledger, cache)) {
      const sent = planRenewal(ledger, cache, { now });
      if (!sent) break;
      pay({ at: now, sent }, sizes[index].renewal);
    }
    expect(ledger.renewals * cache.read).toBeLessThanOrEqual(index ? cache.write - cache.read : 0);
  }
  return bill;
}

test("on random rhythms, the bill is as close to the best in hindsight as docs/benchmarks.md says", () => {
  const all = conversations();
  const compare = (terms, renewsFrom) => {
    const ratios = all.map((one) => billOf(terms, one, renewsFrom < Infinity) / cheapest(terms, one, renewsFrom));
    expect(Math.min(...ratios)).toBeGreaterThan(0.999);
    return [ratios.reduce((sum, ratio) => sum + ratio) / ratios.length, Math.max(...ratios)].map((n) => n.toFixed(2));
  };
  // The mean and the worst: always short; auto; with warming; and where hindsight may warm after one turn too.
  const figures = (terms) =>
    [compare({ ...terms, retention: "short" }, Infinity), ...[Infinity, 2, 1].map((from) => compare(terms, from))].map(
      (pair) => pair.join(" / "),
    );
  expect.soft(figures(TERMS.Anthropic)).toEqual(["1.92 / 7.70", "1.19 / 2.34", "1.28 / 2.18", "1.35 / 2.23"]);
  expect.soft(figures(TERMS.OpenAI)).toEqual(["1.91 / 6.98", "1.19 / 2.33", "1.25 / 2.86", "1.29 / 3.11"]);
});
