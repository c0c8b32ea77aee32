import type { Agent, ConverseRequest, ConverseResult, Usage } from "../index.js";
import type { ChatRequest } from "./chat-request.js";
import type { Exchange } from "./http.js";
import { eventStream, json } from "./http.js";

/** Proxies cut a connection that is silent for a minute or so, and a tool can take longer. */
const KEEP_ALIVE_MS = 15_000;

const usageOf = ({ input, output, cacheRead, cacheWrite }: Usage): object => ({
  prompt_tokens: input,
  completion_tokens: output,
  total_tokens: input + output,
  prompt_tokens_details: { cached_tokens: cacheRead, cache_write_tokens: cacheWrite },
});

function finishReason({ ended }: ConverseResult): string {
  if (ended === "filter") return "content_filter";
  return ended ? "length" : "stop";
}

/** What Proem adds to OpenAI's fields. */
function proemField({ session, history, ledger, cost, reply, notices }: ConverseResult): object {
  return { session, history, ledger, cost, reply, notices };
}

/** Answers `POST /v1/chat/completions` with one turn. */
export async function complete(converse: Agent["converse"], chat: ChatRequest, exchange: Exchange): Promise<Response> {
  const { signal, headers, logged } = exchange;
  const { stream, ignored, model, facts, messages } = chat;
  const common = {
    id: `chatcmpl-${crypto.randomUUID()}`,
    object: stream ? "chat.completion.chunk" : "chat.completion",
    created: Math.floor(Date.now() / 1000),
    model,
  };
  if (ignored.length) headers["x-proem-ignored"] = ignored.join(", ");

  async function turn({ onEvent, onText }: Pick<ConverseRequest, "onEvent" | "onText">): Promise<ConverseResult> {
    const result = await converse({
      ...facts,
      messages,
      signal,
      onText,
      onSession(session, history) {
        Object.assign(logged, { session, history });
        if (/^[ -~]+$/.test(session)) headers["x-proem-session"] = session;
      },
      onEvent(event) {
        // OpenAI's clients repeat a failed request by themselves, which would run the tool again.
        if (event.type === "tool-call") headers["x-should-retry"] = "false";
        onEvent?.(event);
      },
    });
    Object.assign(logged, { ledger: result.ledger, usage: result.usage, cost: result.cost });
    return result;
  }

  if (!stream) {
    let reasoning = "";
    const result = await turn({
      onEvent(event) {
        if (event.type === "reasoning") reasoning += event.text;
        if (event.type === "retry") reasoning = "";
      },
    });
    const message = {
      role: "assistant",
      content: result.content,
      refusal: null,
      reasoning_content: reasoning || undefined,
    };
    const choices = [{ index: 0, message, logprobs: null, finish_reason: finishReason(result) }];
    return json(
      {
        ...common,
        choices,
        proem: proemField(result),
        usage: usageOf(result.usage),
      },
      exchange,
    );
  }

  return eventStream(exchange, async (send) => {
    let first: object | undefined = { role: "assistant", content: "" };
    const chunk = (delta: object, reason: string | null = null, proem?: object): void => {
      const choices = [{ index: 0, delta: { ...first, ...delta }, finish_reason: reason }];
      send(JSON.stringify({ ...common, choices, proem }));
      first = undefined;
    };
    const keepAlive = setInterval(() => chunk({}), KEEP_ALIVE_MS);
    const result = await turn({
      onText: (content) => chunk({ content }),
      onEvent: (event) => event.type === "reasoning" && chunk({ reasoning_content: event.text }),
    }).finally(() => clearInterval(keepAlive));
    chunk({}, finishReason(result), proemField(result));
    if (chat.includeUsage) send(JSON.stringify({ ...common, choices: [], usage: usageOf(result.usage) }));
    send("[DONE]");
  });
}
