import type { LanguageModelV3CallOptions } from "@ai-sdk/provider";
import type { Renewed } from "../session/format.js";
import { unlessAborted } from "../text/abort.js";
import { ProemError } from "../text/notice.js";
import { merge } from "../text/values.js";
import type { ModelMessage } from "../wire/ai-sdk.js";
import { aiSdkWire } from "../wire/ai-sdk.js";
import { toModelError } from "./errors.js";
import type { ModelRequest } from "./request.js";
import { callOptions } from "./request.js";
import type { ModelRoute } from "./route.js";
import { clientFor } from "./route.js";

const TIMEOUT_MS = 20_000;

/** Claude takes no request that ends with its own reply. This follows the last mark, so it is never cached. */
const FILLER: ModelMessage = { role: "user", content: [{ type: "text", text: "." }] };

function renewalOptions(request: ModelRequest): LanguageModelV3CallOptions {
  const { layout, model } = request;
  const replied = layout.slots.at(-1)?.message?.role === "assistant";
  if (model.api === "openai-responses") {
    const options = callOptions({
      ...request,
      layout: { ...layout, slots: layout.slots.slice(0, replied ? -1 : undefined) },
    });
    return merge(options, { providerOptions: { openai: { promptCacheOptions: { prewarm: true } } } });
  }
  // The reply is written now in place of at the next turn. That makes a new entry, which can have the long life.
  const options = callOptions(request);
  return { ...options, maxOutputTokens: 0, prompt: [...options.prompt, ...(replied ? [FILLER] : [])] };
}

/** Sends the provider's request for no output, once. */
export async function renew(request: ModelRequest, { via }: ModelRoute, signal: AbortSignal): Promise<Renewed> {
  const { model } = request;
  const { client, connection } = await clientFor(model, via);
  // Node 20 collects an AbortSignal.timeout that only AbortSignal.any holds, and it then never fires.
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(new Error("There was no answer in time.")), TIMEOUT_MS).unref();
  const abortSignal = AbortSignal.any([signal, late.signal]);
  try {
    const reply = await unlessAborted(
      Promise.resolve(client.doGenerate?.({ ...renewalOptions(request), abortSignal })),
      abortSignal,
    );
    const usage = aiSdkWire.usage(reply);
    const reports = /cache/.test(JSON.stringify(reply?.usage.raw ?? {}));
    return { model, usage, missed: (reports && usage.cacheRead < usage.input / 2) || undefined };
  } catch (error) {
    const { message } = toModelError(error, `${model.provider}/${model.id}`, connection);
    throw new ProemError("warming-failed", `The cache could not be renewed. ${message}`);
  } finally {
    clearTimeout(timer);
  }
}
