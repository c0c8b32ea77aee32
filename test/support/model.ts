import { createServer } from "node:http";
import { text as bodyOf } from "node:stream/consumers";
import { streamFor } from "./streams.js";

/**
 * A loopback model that speaks all four APIs and records each request. Answers come from `script`, else `respond`:
 * `{ text }`, `{ call }` or `{ calls }`, `{ reasoning }`, `{ usage }`, `{ status, error, headers }`, `{ broken }` or
 * `{ hang }` after the text, or a function of the request that gives one of those.
 */
export async function startModel() {
  const model = { requests: [], script: [], respond: () => undefined };
  const server = createServer(async (req, res) => {
    const raw = await bodyOf(req).catch(() => "");
    const stream = streamFor(req.url);
    if (!raw || !stream) return res.writeHead(404).end("{}");
    const request = { url: req.url, headers: req.headers, raw, body: JSON.parse(raw), at: performance.now() };
    const n = model.requests.push(request);
    const next = model.script.shift() ?? model.respond;
    const answer = (typeof next === "function" ? await next(request) : next) ?? { text: `Reply ${n}.` };
    if (answer.status) {
      res.writeHead(answer.status, { "content-type": "application/json", "retry-after": "0", ...answer.headers });
      const error = { type: "api_error", status: "ERROR", code: answer.status, message: answer.error ?? "Overloaded" };
      return res.end(JSON.stringify({ type: "error", error }));
    }
    const usage = { input: Math.round(raw.length / 4), cached: 0, output: 10, ...answer.usage };
    const events = stream(n, { ...answer, calls: answer.calls ?? (answer.call ? [answer.call] : []), usage });
    const unfinished = answer.broken || answer.hang;
    res.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of unfinished ? events.slice(0, events[0].type === "message_start" ? -2 : -1) : events) {
      res.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    }
    if (!answer.hang) res.end();
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  server.unref();
  const url = `http://127.0.0.1:${server.address().port}`;
  const provider = (api, path = "") => ({ api, baseUrl: url + path, apiKey: "dummy-key-for-tests" });
  return Object.assign(model, {
    url,
    /** A config whose default model is `ref`. Its providers are anthropic, openai, chat, local and google. */
    config: (ref = MODELS.anthropic, defaults = {}, rest = {}) => ({
      models: {
        providers: {
          anthropic: provider("anthropic-messages"),
          openai: provider("openai-responses", "/v1"),
          chat: provider("openai-chat", "/v1"),
          local: provider("openai-completions", "/v1"),
          google: provider("google-generative-ai"),
        },
      },
      agents: { defaults: { model: ref, ...defaults } },
      ...rest,
    }),
    close() {
      server.closeAllConnections();
      server.close();
    },
  });
}

/** One model for each API, and for each way of carrying an update. */
export const MODELS = {
  anthropic: "anthropic/claude-sonnet-4-6",
  anthropicWithSystemNotes: "anthropic/claude-opus-5",
  responses: "openai/gpt-5.5",
  chat: "chat/gpt-4.1",
  local: "local/qwen",
  gemini: "google/gemini-3-pro",
};
