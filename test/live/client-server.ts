// What real clients ask for and the loopback model does not speak: whole replies, Bedrock, Vercel's gateway, and
// the signed reasoning of OpenRouter and of Gemini on Chat Completions.
import { once } from "node:events";
import { createServer } from "node:http";
import { text as bodyOf } from "node:stream/consumers";
import { crc32 } from "node:zlib";

const json = (value) => ["application/json", JSON.stringify(value)];
const events = (all) => ["text/event-stream", all.map((one) => `data: ${JSON.stringify(one)}\n\n`).join("")];
const functionCalls = (calls) =>
  calls.map(({ id, name, input }, index) => ({
    index,
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));

function anthropic({ text, calls, reasoning, signature }) {
  const content = [
    reasoning && { type: "thinking", thinking: reasoning, signature },
    text && { type: "text", text, citations: null },
    ...calls.map((call) => ({ type: "tool_use", ...call })),
  ];
  return json({ type: "message", role: "assistant", content: content.filter(Boolean) });
}

function responses({ text, calls, reasoning, signature }) {
  const output = [
    reasoning && { type: "reasoning", id: `rs_${signature}`, summary: [], encrypted_content: signature },
    text && { type: "message", role: "assistant", content: [{ type: "output_text", text, annotations: [] }] },
    ...functionCalls(calls).map((call) => ({ type: "function_call", call_id: call.id, ...call.function })),
  ];
  return json({ object: "response", output: output.filter(Boolean) });
}

function chat({ text = null, calls }) {
  const tool_calls = calls.length ? functionCalls(calls) : undefined;
  return json({ choices: [{ message: { role: "assistant", content: text, refusal: null, tool_calls } }] });
}

function openrouter({ text, calls, reasoning, signature, usage }) {
  const detail = (more) => ({
    reasoning_details: [{ type: "reasoning.text", format: "anthropic-claude-v1", index: 0, ...more }],
  });
  const deltas = [
    ...(reasoning ? [{ reasoning, ...detail({ text: reasoning }) }, detail({ signature })] : []),
    calls.length ? { tool_calls: functionCalls(calls) } : { content: text },
  ];
  return events([
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta: { role: "assistant", ...delta } }] })),
    {
      choices: [{ index: 0, delta: {}, finish_reason: calls.length ? "tool_calls" : "stop" }],
      usage: {
        prompt_tokens: usage.input,
        completion_tokens: usage.output,
        total_tokens: usage.input + usage.output,
        prompt_tokens_details: { cached_tokens: usage.cached },
      },
    },
  ]);
}

function gemini({ text, calls, signature }) {
  const extra_content = { google: { thought_signature: signature } };
  const tool_calls = functionCalls(calls).map((call) => ({ ...call, extra_content }));
  return events([{ choices: [{ index: 0, delta: { content: text, tool_calls }, finish_reason: "stop" }] }]);
}

/** The gateway streams the AI SDK's own parts. */
function gateway({ text, calls, reasoning, signature, usage }) {
  const streamed = (type, delta, providerMetadata) => [
    { type: `${type}-start`, id: type },
    { type: `${type}-delta`, id: type, delta, providerMetadata },
    { type: `${type}-end`, id: type },
  ];
  return events([
    ...(reasoning ? streamed("reasoning", reasoning, { anthropic: { signature } }) : []),
    ...(text ? streamed("text", text) : []),
    ...calls.map(({ id, name, input }) => ({
      type: "tool-call",
      toolCallId: id,
      toolName: name,
      input: JSON.stringify(input),
    })),
    {
      type: "finish",
      finishReason: calls.length ? { unified: "tool-calls", raw: "tool_use" } : { unified: "stop", raw: "end_turn" },
      usage: { inputTokens: { total: usage.input, cacheRead: usage.cached }, outputTokens: { total: usage.output } },
    },
  ]);
}

const integer = (value, size = 4) => Buffer.from(value.toString(16).padStart(size * 2, "0"), "hex");
const withChecksum = (...parts) => Buffer.concat([...parts, integer(crc32(Buffer.concat(parts)))]);

/** One message of an AWS event stream. */
function frame([type, value]) {
  const STRING = 7;
  const headers = Buffer.concat(
    Object.entries({ ":message-type": "event", ":event-type": type }).flatMap(([name, text]) => [
      integer(name.length, 1),
      Buffer.from(name),
      integer(STRING, 1),
      integer(text.length, 2),
      Buffer.from(text),
    ]),
  );
  const payload = Buffer.from(JSON.stringify(value));
  const prelude = withChecksum(integer(16 + headers.length + payload.length), integer(headers.length));
  return withChecksum(prelude, headers, payload);
}

function bedrock({ text, calls, reasoning, signature, usage }) {
  const blocks = [
    reasoning && { deltas: [{ reasoningContent: { text: reasoning } }, { reasoningContent: { signature } }] },
    text && { deltas: [{ text }] },
    ...calls.map(({ id, name, input }) => ({
      start: { toolUse: { toolUseId: id, name } },
      deltas: [{ toolUse: { input: JSON.stringify(input) } }],
    })),
  ].filter(Boolean);
  const counts = {
    inputTokens: usage.input - usage.cached,
    cacheReadInputTokens: usage.cached,
    outputTokens: usage.output,
    totalTokens: usage.input + usage.output,
  };
  const all = [
    ...blocks.flatMap(({ start, deltas }, contentBlockIndex) => [
      ...(start ? [["contentBlockStart", { contentBlockIndex, start }]] : []),
      ...deltas.map((delta) => ["contentBlockDelta", { contentBlockIndex, delta }]),
      ["contentBlockStop", { contentBlockIndex }],
    ]),
    ["messageStop", { stopReason: calls.length ? "tool_use" : "end_turn" }],
    ["metadata", { usage: counts }],
  ];
  return ["application/vnd.amazon.eventstream", Buffer.concat(all.map(frame))];
}

function replyFor({ url, body }) {
  if (url.endsWith("/converse-stream")) return bedrock;
  if (url.endsWith("/language-model")) return gateway;
  if (body.stream)
    return body.model.startsWith("~") ? openrouter : body.model.startsWith("gemini") ? gemini : undefined;
  return url.endsWith("/messages") ? anthropic : url.endsWith("/responses") ? responses : chat;
}

/** Stands before a loopback model, shares its `script` and `requests`, and hands it all that it does speak. */
export async function startClientServer(model) {
  const server = createServer(async (req, res) => {
    const raw = await bodyOf(req);
    const request = { url: req.url, headers: req.headers, raw, body: JSON.parse(raw) };
    const reply = replyFor(request);
    if (!reply) {
      const passed = await fetch(model.url + req.url, { method: "POST", body: raw });
      const headers = { "content-type": passed.headers.get("content-type"), "retry-after": "0" };
      return res.writeHead(passed.status, headers).end(await passed.text());
    }
    const n = model.requests.push(request);
    const next = model.script.shift();
    const answer = (typeof next === "function" ? next(request) : next) ?? { text: `Reply ${n}.` };
    if (answer.status) {
      res.writeHead(answer.status, { "content-type": "application/json", "retry-after": "0" });
      return res.end(JSON.stringify({ message: "Overloaded", error: { message: "Overloaded" } }));
    }
    const [type, content] = reply({
      ...answer,
      calls: (answer.calls ?? []).map((call, index) => ({ id: `call_${n}_${index}`, ...call })),
      signature: `signed-${n}`,
      usage: { input: Math.round(raw.length / 4), cached: 0, output: 10, ...answer.usage },
    });
    res.writeHead(200, { "content-type": type }).end(content);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}
