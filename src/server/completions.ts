import type { ServerResponse } from "node:http";
import type { AgentCore } from "../runtimes/core.js";
import type { Usage } from "../session/record.js";
import type { Notice } from "../text/notice.js";
import type { ChatRequest } from "./chat-request.js";
import { type Continuity, converse } from "./conversation.js";
import { type Exchange, sendEvent, sendJson } from "./http.js";
import { contentOf, ReplyText } from "./reply-text.js";

/** Proxies cut a connection that is silent for a minute or so, and a tool can take longer. */
const KEEP_ALIVE_MS = 15_000;

const usageOf = ({ input, output, cacheRead, cacheWrite }: Usage): object => ({
  prompt_tokens: input,
  completion_tokens: output,
  total_tokens: input + output,
  prompt_tokens_details: { cached_tokens: cacheRead, cache_write_tokens: cacheWrite },
});

const ignoredNotice = (names: string[]): Notice => ({
  level: "warning",
  code: "ignored-fields",
  message: `These fields have no effect: ${names.join(", ")}.`,
  fix: "The agent's config decides. It takes temperature and maxTokens under params.",
  names,
});

/** Writes the chunks of a stream. Nothing goes out before the first, so a turn that fails early has a true status. */
function chunkWriter(res: ServerResponse, common: object): (delta: object, end?: string, more?: object) => void {
  let role: string | undefined = "assistant";
  return (delta, end, more) => {
    const choices = [{ index: 0, delta: { role, ...(role && { content: "" }), ...delta }, finish_reason: end ?? null }];
    sendEvent(res, { ...common, choices, ...more });
    role = undefined;
  };
}

/** Answers `POST /v1/chat/completions` with one turn, and gives its notices. */
export async function complete(
  core: AgentCore,
  request: ChatRequest,
  { res, signal, logged }: Exchange,
): Promise<Notice[]> {
  const { stream, ignored, model } = request;
  const common = {
    id: `chatcmpl-${crypto.randomUUID()}`,
    object: stream ? "chat.completion.chunk" : "chat.completion",
    created: Math.floor(Date.now() / 1000),
    model,
  };
  const chunk = chunkWriter(res, common);
  const text = new ReplyText((content) => chunk({ content }));
  let history: Continuity | undefined;
  let [content, reasoning] = ["", ""];
  const setHeader = (name: string, value: string): unknown => res.headersSent || res.setHeader(name, value);
  if (ignored.length) setHeader("x-proem-ignored", ignored.join(", "));

  const keepAlive = stream ? setInterval(() => chunk({}), KEEP_ALIVE_MS) : undefined;
  const result = await converse(core, request, {
    signal,
    onSession(session, continuity) {
      history = continuity;
      Object.assign(logged, { session, history });
      if (/^[ -~]+$/.test(session)) setHeader("x-proem-session", session);
    },
    onEvent(event) {
      // OpenAI's clients repeat a failed request by themselves, which would run the tool again.
      if (event.type === "tool-call") setHeader("x-should-retry", "false");
      if (event.type === "reasoning") reasoning += event.text;
      if (event.type === "retry") reasoning = "";
      if (stream && event.type === "reasoning") chunk({ reasoning_content: event.text });
      else if (stream) text.push(event);
    },
    content(finished) {
      if (finished && stream) text.end(finished.reply);
      content = finished && !stream ? contentOf(finished.reply) : text.sent;
      return content;
    },
  }).finally(() => clearInterval(keepAlive));

  const { session, ledger, reply } = result;
  Object.assign(logged, { ledger, usage: result.usage });
  const notices = [...result.notices, ...(ignored.length ? [ignoredNotice(ignored)] : [])];
  const proem = { session, history, ledger, reply, notices };
  const end = notices.some(({ code }) => code === "reply-cut" || code === "step-limit") ? "length" : "stop";
  const usage = usageOf(result.usage);
  if (stream) {
    chunk({}, end, { proem });
    if (request.includeUsage) sendEvent(res, { ...common, choices: [], usage });
    res.end("data: [DONE]\n\n");
  } else {
    const message = { role: "assistant", content, refusal: null, reasoning_content: reasoning || undefined };
    sendJson(res, 200, {
      ...common,
      choices: [{ index: 0, message, logprobs: null, finish_reason: end }],
      usage,
      proem,
    });
  }
  return notices;
}
