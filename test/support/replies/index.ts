// Sends one reply in the form of an API. Each form has `whole`, and `stream`, which gives a `body` and its `end`.
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { anthropic } from "./anthropic.js";
import { chat } from "./chat.js";
import { gemini } from "./gemini.js";
import { ollama } from "./ollama.js";
import { responses } from "./responses.js";

const FORMS = { anthropic, chat, responses, gemini, ollama };
const ENDLESS = "And so on. ".repeat(100);

function wantsStream({ api, path, body }) {
  if (api === "gemini") return path.endsWith(":streamGenerateContent");
  return body.stream ?? api === "ollama";
}

/** A whole reply in the shape of a stream, so that it too can break off, or go on for ever. */
function unstreamed(value) {
  const json = JSON.stringify(value);
  const at = json.indexOf(ENDLESS);
  const half = json.length >> 1;
  return at < 0 ? { body: [json.slice(0, half)], end: [json.slice(half)] } : { body: [json.slice(0, at), ENDLESS] };
}

const drained = (res) =>
  new Promise<void>((resolve) => {
    const go = () => {
      res.off("drain", go).off("close", go);
      resolve();
    };
    res.on("drain", go).on("close", go);
  });

export async function sendReply(res, call, reply, request) {
  const [form, streamed] = [FORMS[call.api], wantsStream(call)];
  const write = (text) => {
    request.sent += text.length;
    return res.write(text);
  };
  const type = streamed ? (form.type ?? "text/event-stream") : "application/json";
  res.writeHead(200, { "content-type": type, ...reply.headers }).flushHeaders();
  while (reply.keepAlive && !request.closed) {
    write(streamed ? (form.ping ?? ": keep-alive\n\n") : "\n");
    await sleep(20, undefined, { ref: false });
  }
  if (request.closed) return;

  const shown = reply.endless ? { ...reply, text: ENDLESS, pieces: undefined } : reply;
  const { body, end } = streamed ? form.stream(shown, call) : unstreamed(form.whole(shown, call));
  for (const text of body) {
    write(text);
    while (reply.endless && text.includes(ENDLESS)) {
      if (request.closed) return;
      await (write(text) ? nextTurn() : drained(res));
    }
  }
  if (!reply.broken && !reply.hang) end.forEach(write);
  if (!reply.hang) res.end();
}
