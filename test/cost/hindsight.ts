// A provider's cache in numbers, and the cheapest way through a conversation for one who knows every pause in advance.
// A conversation is { head, turns }, and each turn is { at, asked, reply }. Sizes are in tokens.

const lifeOf = (terms, long) => (long ? terms.long : terms);

/** One request of `tokens`: its price, and the entries that it leaves. It reads the longest entry, which renews it. */
export function send(terms, entries, at, tokens, long) {
  const live = entries.filter(({ until }) => until > at);
  const hit = live.at(-1);
  const cached = hit?.tokens ?? 0;
  const { write, ttlMs } = lifeOf(terms, long);
  const all = [
    ...live.slice(0, -1),
    ...(hit ? [{ ...hit, until: at + hit.ttlMs }] : []),
    ...(tokens > cached ? [{ tokens, ttlMs, until: at + ttlMs }] : []),
  ];
  return {
    price: cached * terms.read + (tokens - cached) * write,
    // An entry that a longer one outlives is never read again.
    entries: all.filter(({ until }, index) => all.slice(index + 1).every((longer) => longer.until < until)),
  };
}

/** For each turn, the size of its request, and of a renewal after it. Only Claude's renewal takes the reply in. */
export function sizesOf(terms, { head, turns }) {
  let total = head;
  return turns.map(({ asked, reply }) => {
    total += asked + reply;
    return { request: total - reply, renewal: total - (terms.long.byRenewal ? 0 : reply) };
  });
}

/** Renews at the last instant, as often as it takes to reach `end`. */
function bridge(terms, way, end, tokens, long) {
  let { price, entries } = way;
  while (entries.at(-1).until <= end && price < way.price + 3 * tokens) {
    const sent = send(terms, entries, entries.at(-1).until - 1, tokens, long);
    [price, entries] = [price + sent.price, sent.entries];
  }
  return { price, entries };
}

/** It may renew once the conversation has had `renewsFrom` turns. */
export function cheapest(terms, conversation, renewsFrom) {
  const sizes = sizesOf(terms, conversation);
  let ways = [{ price: 0, entries: [] }];
  for (const [index, { at }] of conversation.turns.entries()) {
    const renewed = (way) => [false, true].map((long) => bridge(terms, way, at, sizes[index - 1].renewal, long));
    const best = new Map();
    for (const way of [...ways, ...(index >= renewsFrom ? ways.flatMap(renewed) : [])]) {
      for (const long of [false, true]) {
        const { price, entries } = send(terms, way.entries, at, sizes[index].request, long);
        const key = JSON.stringify(entries);
        if (!(best.get(key)?.price <= way.price + price)) best.set(key, { price: way.price + price, entries });
      }
    }
    // A wider search gives the same figures.
    ways = [...best.values()].sort((a, b) => a.price - b.price).slice(0, 24);
  }
  return ways[0].price;
}
