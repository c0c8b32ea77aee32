import { setTimeout as sleep } from "node:timers/promises";
import type { LanguageModelV3Message, LanguageModelV3StreamPart, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { sha256 } from "../disk/hash.js";
import type { RequestRecord } from "../session/format.js";
import { merge } from "../text/values.js";
import { aiSdkWire } from "../wire/ai-sdk.js";
import type { Usage } from "../wire/wire.js";
import type { ModelConnection } from "./api.js";
import { apiNamed } from "./apis.js";
import { toModelError } from "./errors.js";
import { callOptions, type ModelRequest } from "./request.js";

const MAX_RETRIES = 4;
/** A provider that asks for a longer wait is treated as unavailable. */
const MAX_WAIT_MS = 120_000;

type AssistantContent = Extract<LanguageModelV3Message, { role: "assistant" }>["content"];

export type ModelEvent =
  | { type: "text" | "reasoning"; text: string }
  /** The request is being sent again, so any text that streamed from it is void. */
  | { type: "retry"; reason: string; waitMs: number };

export interface ModelReply {
  content: AssistantContent;
  /** Set where the limit on its length, or the provider's content filter, stopped it. */
  ended?: "length" | "filter";
  record: RequestRecord;
}

type Streamed = { type: "text" | "reasoning"; text: string; providerOptions?: SharedV3ProviderOptions };

async function collect(
  stream: ReadableStream<LanguageModelV3StreamPart>,
  emit: (event: ModelEvent) => void,
): Promise<Omit<ModelReply, "record"> & { usage: Usage }> {
  const content: AssistantContent = [];
  const open = new Map<string, Streamed>();
  for await (const part of stream) {
    if (part.type === "error") throw part.error;
    if (part.type === "tool-call") {
      const { toolCallId, toolName, input, providerMetadata } = part;
      content.push({
        type: "tool-call",
        toolCallId,
        toolName,
        input,
        providerOptions: providerMetadata,
      });
    } else if (part.type === "finish") {
      const { unified, raw } = part.finishReason;
      if (raw === undefined && (unified === "other" || unified === "error")) break;
      if (unified === "error" || raw === "model_context_window_exceeded")
        throw new Error(`the reply ended with ${raw}`);
      return {
        // An empty part can still carry a signature.
        content: content.filter((one) => one.type !== "text" || one.text || one.providerOptions?.google),
        usage: aiSdkWire.usage(part),
        ended: unified === "length" ? "length" : unified === "content-filter" ? "filter" : undefined,
      };
    } else if (/^(text|reasoning)-/.test(part.type) && "id" in part) {
      const type = part.type.startsWith("text") ? "text" : "reasoning";
      let streamed = open.get(type + part.id);
      if (!streamed || part.type.endsWith("start")) {
        streamed = { type, text: "" };
        open.set(type + part.id, streamed);
        content.push(streamed);
      }
      if ("providerMetadata" in part) streamed.providerOptions = merge(streamed.providerOptions, part.providerMetadata);
      if ("delta" in part && part.delta) {
        streamed.text += part.delta;
        emit({ type, text: part.delta });
      }
    }
  }
  throw new Error("the stream broke off before the reply was complete");
}

/** Streams one reply. After a temporary error it sends the same bytes again. */
export async function send(
  request: ModelRequest,
  connection: ModelConnection,
  emit: (event: ModelEvent) => void,
  signal?: AbortSignal,
): Promise<ModelReply> {
  const { model, thinking } = request;
  let body = "";
  const recording: typeof fetch = (url, init) => {
    body = String(init?.body);
    // A redirect would take the key, and the prompt, to an address that nobody chose.
    return (connection.fetch ?? fetch)(url, { ...init, redirect: "manual" });
  };
  const client = await apiNamed(model.api).connect(model, { ...connection, fetch: recording });
  // An error in the listener ends the request. It is no reason to pay for another.
  const own = new AbortController();
  const abortSignal = signal ? AbortSignal.any([signal, own.signal]) : own.signal;
  const tell = (event: ModelEvent): void => {
    try {
      emit(event);
    } catch (error) {
      own.abort(error);
      throw error;
    }
  };
  const options = { ...callOptions(request), abortSignal };
  for (let attempt = 0; ; attempt++) {
    try {
      const { usage, ...reply } = await collect((await client.doStream(options)).stream, tell);
      return { ...reply, record: { model, thinking, sha256: sha256(body), usage } };
    } catch (error) {
      abortSignal.throwIfAborted();
      const failure = toModelError(error, `${model.provider}/${model.id}`, connection);
      const waitMs = failure.retryAfterMs ?? 500 * 2 ** attempt;
      if (!body || failure.code !== "model-unavailable" || attempt === MAX_RETRIES) throw failure;
      if (waitMs > MAX_WAIT_MS) {
        failure.message += ` It asks for a wait of ${Math.ceil(waitMs / 1000)} s.`;
        throw failure;
      }
      emit({ type: "retry", reason: failure.message, waitMs });
      await sleep(waitMs, undefined, { signal }).catch(() => abortSignal.throwIfAborted());
    }
  }
}
