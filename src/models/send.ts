import { setTimeout as sleep } from "node:timers/promises";
import type { LanguageModelV3CallOptions } from "@ai-sdk/provider";
import { sha256 } from "../disk/hash.js";
import type { RequestRecord } from "../session/format.js";
import { unlessAborted } from "../text/abort.js";
import type { Notice } from "../text/notice.js";
import { loadTokenCounter } from "../tokens/count.js";
import { messageText } from "../wire/ai-sdk.js";
import type { Usage } from "../wire/wire.js";
import { toModelError } from "./errors.js";
import { Watchdog } from "./limits.js";
import { callOptions, type ModelRequest } from "./request.js";
import type { ModelRoute } from "./route.js";
import { clientFor } from "./route.js";
import type { CollectedReply, ModelEvent } from "./stream.js";
import { collect } from "./stream.js";

const MAX_RETRIES = 4;
/** A provider that asks for a longer wait is treated as unavailable. */
const MAX_WAIT_MS = 120_000;

export interface ModelReply extends Pick<CollectedReply, "content" | "ended"> {
  record: RequestRecord;
  notices: Notice[];
}

/** Some servers drop the start of a request that is too long, and only their count shows it. */
async function cutNotices({ prompt }: LanguageModelV3CallOptions, { input }: Usage, ref: string): Promise<Notice[]> {
  const texts = prompt.map((message) => messageText(message, false));
  // Few texts have six characters to a token, so the tokenizer is seldom needed.
  if (!input || input * 6 > texts.reduce((sum, text) => sum + text.length, 0)) return [];
  const sent = (await loadTokenCounter())(texts.join("\n"));
  if (input > sent * 0.7) return [];
  const message = `${ref} counted ${input} tokens, and about ${sent} were sent, so its server may have dropped part of the request.`;
  return [
    {
      level: "warning",
      code: "prompt-cut",
      message,
      fix: "Raise the server's window, or set the model's contextWindow to it.",
    },
  ];
}

/** Streams one reply. After a temporary error it sends the same bytes again. */
export async function send(
  request: ModelRequest,
  { via, limits }: ModelRoute,
  emit: (event: ModelEvent) => void,
  signal?: AbortSignal,
): Promise<ModelReply> {
  const { model, thinking } = request;
  const ref = `${model.provider}/${model.id}`;
  let body = "";
  const { client, connection } = await clientFor(model, via, (sent) => {
    body = sent;
  });
  // A limit, or a fault in the listener, ends the request. Neither is a reason to pay for another.
  const own = new AbortController();
  const abortSignal = signal ? AbortSignal.any([signal, own.signal]) : own.signal;
  const tell = (event: ModelEvent): void => {
    abortSignal.throwIfAborted();
    try {
      emit(event);
    } catch (error) {
      own.abort(error);
      throw error;
    }
  };
  const options = callOptions(request);
  if (!connection) body = JSON.stringify(options);

  async function attempt(): Promise<CollectedReply> {
    const watchdog = new Watchdog(limits, ref, (reason) => own.abort(reason));
    const streamed = async (): Promise<CollectedReply> => {
      const { stream } = await client.doStream({ ...options, abortSignal });
      return collect(stream, tell, (chars) => {
        watchdog.saw(chars);
        abortSignal.throwIfAborted();
      });
    };
    // A caller's model may take no notice of the signal.
    return unlessAborted(streamed(), abortSignal).finally(() => watchdog.end());
  }

  for (let tries = 0; ; tries++) {
    try {
      const { usage, ...reply } = await attempt();
      return {
        ...reply,
        record: { model, thinking, sha256: sha256(body), usage },
        notices: await cutNotices(options, usage, ref),
      };
    } catch (error) {
      abortSignal.throwIfAborted();
      const failure = toModelError(error, ref, connection);
      const waitMs = failure.retryAfterMs ?? 500 * 2 ** tries;
      if (!body || failure.code !== "model-unavailable" || tries === MAX_RETRIES) throw failure;
      if (waitMs > MAX_WAIT_MS) {
        failure.message += ` It asks for a wait of ${Math.ceil(waitMs / 1000)} s.`;
        throw failure;
      }
      emit({ type: "retry", reason: failure.message, waitMs });
      await sleep(waitMs, undefined, { signal }).catch(() => abortSignal.throwIfAborted());
    }
  }
}
