import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { cacheFetch } from "../../dist/fetch.js";
import { startLiteLlm } from "../litellm.mjs";
import { freePort, listening, startProxy, TOKEN } from "../subjects.mjs";
import { cleanEnv, mapValues, median, peakMemory, printTable, ROOT, sample, until } from "../support.mjs";
import { writer } from "../workspace.mjs";

const MODEL = "claude-sonnet-4-6";
const STREAMS = 200;
/** A size in bytes, and how many requests are timed at it. */
const SIZES = { "10 kB": [1e4, 300], "100 kB": [1e5, 300], "1 MB": [1e6, 30], "10 MB": [1e7, 9] };
const { sentence, document } = writer();

const event = (type, data) => `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;

/** A model that reads nothing and answers at once, so that only the way to it and back is timed. `hold` delays each reply's end. */
async function startUpstream() {
  const upstream = { hold: undefined, open: 0 };
  let serial = 0;
  const server = createServer(async (request, response) => {
    await once(request.resume(), "end");
    upstream.askedAt = performance.now();
    const usage = { input_tokens: 100, cache_read_input_tokens: 20_000, output_tokens: 50 };
    const delta = (text) => event("content_block_delta", { index: 0, delta: { type: "text_delta", text } });
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(
      event("message_start", {
        message: { id: "msg_1", type: "message", role: "assistant", model: MODEL, content: [], usage },
      }) +
        event("content_block_start", { index: 0, content_block: { type: "text", text: "" } }) +
        delta(`${serial++} ${sentence(30)}`),
    );
    upstream.open++;
    if (upstream.hold) await upstream.hold;
    upstream.open--;
    response.end(
      event("content_block_stop", { index: 0 }) +
        event("message_delta", { delta: { stop_reason: "end_turn" }, usage }) +
        event("message_stop"),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(upstream, { url: `http://127.0.0.1:${server.address().port}` });
}

/** A conversation of about `bytes`, of which up to 40 kB is system text. It gives a function that times one more turn. */
function conversation(upstream, [url, send, edits], bytes) {
  const rules = document("Rules", Math.min(bytes * 0.4, 40_000) / 100);
  const messages = [];
  for (let size = rules.length; size < bytes; size += JSON.stringify(messages.slice(-2)).length)
    messages.push({ role: "user", content: sentence(20) }, { role: "assistant", content: sentence(120) });
  let turns = 0;
  return async () => {
    // It goes back to its first turn now and then, so that it stays near its size.
    if (turns % 10 === 1 && turns > 1) messages.length -= 20;
    turns++;
    messages.push({ role: "user", content: `Turn ${turns}.` });
    const system = edits ? `The time is ${turns}.\n${rules}` : rules;
    const body = JSON.stringify({ model: MODEL, max_tokens: 1000, stream: true, system, messages });
    const headers = {
      "content-type": "application/json",
      "x-api-key": `sk-${TOKEN}`,
      "anthropic-version": "2023-06-01",
    };
    const start = performance.now();
    const text = await (await send(`${url}/v1/messages`, { method: "POST", headers, body })).text();
    const times = { there: upstream.askedAt - start, whole: performance.now() - start };
    const reply = /"text_delta", ?"text": ?"(.+?)"/.exec(text);
    if (!reply) throw new Error(`${url} answered: ${text.slice(0, 300)}`);
    messages.push({ role: "assistant", content: reply[1] });
    return times;
  };
}

export async function proxy(subjects) {
  const upstream = await startUpstream();
  const own = await startProxy(upstream);
  const port = await freePort();
  const bare = await listening(
    "forwarder",
    [process.execPath, join(ROOT, "bench/forwarder.mjs"), upstream.url, port],
    cleanEnv(),
    port,
    "/",
  );
  const peer = subjects.length > 1 && (await startLiteLlm(upstream.url, MODEL));
  const ways = {
    direct: [upstream.url, fetch],
    "`proem proxy`": [own.url, fetch],
    "`proem proxy`, with a new note each time": [own.url, fetch, true],
    "`cacheFetch`": [upstream.url, cacheFetch()],
    "`cacheFetch`, with a new note each time": [upstream.url, cacheFetch(), true],
    "A bare Node forwarder": [bare.url, fetch],
    ...(peer && { LiteLLM: [peer.url, fetch] }),
  };
  const tables = { there: {}, whole: {} };
  for (const [size, [bytes, rounds]] of Object.entries(SIZES)) {
    const samples = await sample(
      mapValues(ways, (way) => conversation(upstream, way, bytes)),
      rounds,
    );
    for (const [part, rows] of Object.entries(tables)) {
      const { direct, ...others } = mapValues(samples, (all) => median(all.map((times) => times[part])));
      for (const [name, ms] of Object.entries(others)) rows[name] = { ...rows[name], [size]: ms - direct };
    }
  }
  printTable("Time added before the model has the request, ms", tables.there);
  printTable("Time added up to the end of the reply, ms", tables.whole);
  bare.stop();
  own.stop();
  if (peer) peer.stop();

  const loaded = await startProxy(upstream);
  const all = Array.from({ length: STREAMS }, () => conversation(upstream, [loaded.url, fetch, true], 1e5));
  let errors = 0;
  for (let round = 0; round < 5; round++) {
    upstream.hold = until("every stream", () => upstream.open === STREAMS);
    errors += (await Promise.allSettled(all.map((turn) => turn()))).filter(
      ({ status }) => status === "rejected",
    ).length;
  }
  printTable("The proxy under load", {
    [`${STREAMS} streams of 100 kB at once, 5 turns each`]: {
      Errors: errors,
      "Peak memory, MB": peakMemory(loaded.pid),
    },
  });
  loaded.stop();
}
