import { createServer } from "node:http";
import { text as bodyOf } from "node:stream/consumers";
import { apiAt, BY_PATH, providerFor } from "./providers/index.js";
import { expectRefusal, noteRefusal } from "./refusals.js";
import { sendReply } from "./replies/index.js";

/**
 * A loopback model that plays each provider in providers/, and records each request. It refuses what that provider
 * would. A refused request takes no answer, is listed in `refused` too, and fails the test unless `expectRefusal`
 * was called. Answers come from `script`, else `respond`. Each is an object, or a function of the request that gives one:
 *
 * - `text`, `reasoning`, and `call` or `calls`, each `{ name, input, id? }`
 * - `pieces`, the size of the chunks; `finish`, the reason for the end, in the API's own words
 * - `usage`, in place of the provider's own count; either way, the request gets what was reported as its `usage`
 * - `status` with `error` (a message) or `body` (a whole body, which may be ""), and `headers`
 * - `broken` or `hang`, after the text; `silent`, `keepAlive` or `endless`, for ever. The request's `sent` counts the
 *   characters of the reply so far, and `closed` is set when it is over.
 */
export async function startModel() {
  const model = { requests: [], refused: [], script: [], respond: () => undefined };
  const [caches, signatures] = [new Map(), new Map()];
  // Tests may empty `requests`, and ids must not repeat when they do.
  let serials = 0;

  /** A request as the providers see it. */
  function callOf({ headers, body }, api, path) {
    const serial = ++serials;
    const name = (api === "gemini" ? /models\/(.*):/.exec(path)?.[1] : body.model) ?? "";
    const call = { api, path, headers, body, serial, model: name };
    return {
      ...call,
      provider: providerFor(call),
      /** This model's cache on this route, or a part of it. */
      store(part = "") {
        const key = [path.split("/")[1], name, part].join(" ");
        return caches.get(key) ?? caches.set(key, new Map()).get(key);
      },
      sign(issuer, record = {}) {
        signatures.set(`signed-${serial}`, { ...record, issuer });
        return `signed-${serial}`;
      },
      issued(issuer, signature) {
        const record = signatures.get(signature);
        return record && (record.issuer ?? issuer) === issuer ? record : undefined;
      },
    };
  }

  const server = createServer(async (req, res) => {
    const raw = await bodyOf(req).catch(() => "");
    const [path] = req.url.split("?");
    const api = apiAt(path);
    if (!raw || !api) return res.writeHead(404).end("{}");
    const request = { url: req.url, headers: req.headers, raw, body: JSON.parse(raw), at: performance.now() };
    Object.assign(request, { sent: 0, closed: res.destroyed });
    res.on("close", () => Object.assign(request, { closed: true }));
    const n = model.requests.push(request);
    const call = callOf(request, api, path);

    const { blocks, refusal } = examine(call);
    if (refusal) {
      model.refused.push(Object.assign(request, { refusal: refusal.message }));
      noteRefusal(model, refusal.message);
      return sendError(res, { status: refusal.status, body: call.provider.error(refusal, call) });
    }
    const next = model.script.shift() ?? model.respond;
    const answer = (typeof next === "function" ? await next(request) : next) ?? { text: `Reply ${n}.` };
    if (answer.silent) return;
    if (answer.status) return sendError(res, "body" in answer ? answer : plainError(answer, api));
    const reply = replyTo(call, blocks, answer);
    const { input, cached, written, output } = reply.usage;
    request.usage = { input, cached, written, output };
    await sendReply(res, call, reply, request);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  server.unref();
  const url = `http://127.0.0.1:${server.address().port}`;
  const provider = (api, path = "") => ({ api, baseUrl: url + path, apiKey: "dummy-key-for-tests" });
  const vendors = () => Object.keys(BY_PATH).map((name) => [name, provider("openai-completions", `/${name}/v1`)]);
  return Object.assign(model, {
    url,
    /** A config whose default model is `ref`. Its providers are those below, and each vendor that has a path. */
    config: (ref = MODELS.anthropic, defaults = {}, rest = {}) => ({
      models: {
        providers: {
          anthropic: provider("anthropic-messages"),
          openai: provider("openai-responses", "/v1"),
          chat: provider("openai-chat", "/v1"),
          local: provider("openai-completions", "/v1"),
          google: provider("google-generative-ai"),
          ...Object.fromEntries(vendors()),
          ollama: provider("ollama", "/ollama"),
        },
      },
      agents: { defaults: { model: ref, ...defaults } },
      ...rest,
    }),
    /** Says that this test causes one or more refusals whose message matches. It fails if none does. */
    expectRefusal: (pattern) => void expectRefusal(model, pattern),
    /** Takes a signature that this model did not make, such as one in a fixture. */
    trust: (signature) => void signatures.set(signature, {}),
    close() {
      server.closeAllConnections();
      server.close();
    },
  });
}

function examine(call) {
  try {
    const blocks = call.provider.blocks(call);
    const [first] = call.provider.rules(call, blocks);
    return { blocks, refusal: first && { status: 400, ...(typeof first === "string" ? { message: first } : first) } };
  } catch (error) {
    return { refusal: { status: 400, message: `The body is not in this API's shape: ${error.message}` } };
  }
}

function replyTo(call, blocks, answer) {
  const { provider, serial } = call;
  const calls = (answer.calls ?? (answer.call ? [answer.call] : [])).map((one, index) => ({
    ...one,
    id: one.id ?? provider.callId?.(serial, index) ?? `call_${serial}_${index}`,
    ownId: one.id,
  }));
  const reply = { ...answer, serial, calls };
  Object.assign(reply, provider.reply?.(call, blocks, reply));
  const counted = provider.usage(call, blocks);
  // An answer's own counts of input are not mixed with the cache's, since they might not add up.
  const own = ["input", "cached", "written"].some((name) => answer.usage?.[name] !== undefined);
  const base = own ? { input: counted.input, cached: 0, written: 0 } : counted;
  return { ...reply, usage: { ...base, output: reply.warm ? 0 : 10, ...answer.usage } };
}

/** An error that each API's client can read, and may retry at once. A whole `body` gets no such header. */
function plainError({ status, error: message = "Overloaded", headers }, api) {
  const error = { type: "api_error", status: "ERROR", code: status, message };
  const body = api === "ollama" ? { error: message } : { type: "error", error };
  return { status, body, headers: { "retry-after": "0", ...headers } };
}

function sendError(res, { status, body, headers }) {
  res.writeHead(status, { "content-type": "application/json", ...headers });
  res.end(typeof body === "string" ? body : JSON.stringify(body));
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
