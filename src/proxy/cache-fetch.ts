import type { RelayOptions } from "./relay.js";
import { Relay } from "./relay.js";
import { isRepairable } from "./request.js";

/** A larger body passes as it is. */
export const MAX_BODY_BYTES = 32 * 1024 * 1024;

export interface CacheFetchOptions extends RelayOptions {
  /** What sends the requests. Default: the global `fetch`. */
  fetch?: typeof fetch;
}

/** A body whole, or where it is too large, a stream of all of it. */
async function readBody(
  body: ReadableStream<Uint8Array>,
): Promise<Uint8Array<ArrayBuffer> | ReadableStream<Uint8Array>> {
  const reader = body.getReader();
  const chunks: Uint8Array[] = [];
  for (let size = 0; size <= MAX_BODY_BYTES; ) {
    const { value } = await reader.read();
    if (value) size += chunks[chunks.push(value) - 1]?.length ?? 0;
    else {
      const whole = new Uint8Array(size);
      chunks.reduce((at, chunk) => (whole.set(chunk, at) ?? at) + chunk.length, 0);
      return whole;
    }
  }
  return new ReadableStream({
    async pull(controller) {
      const value = chunks.shift() ?? (await reader.read()).value;
      if (value) controller.enqueue(value);
      else controller.close();
    },
    cancel: (reason) => reader.cancel(reason),
  });
}

function textOf(bytes: Uint8Array): string | undefined {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** A `fetch` for any client of Anthropic's, OpenAI's or Gemini's API, which keeps that client's prompt cached. */
export function cacheFetch({
  fetch: upstream = (...args) => fetch(...args),
  ...options
}: CacheFetchOptions = {}): typeof fetch {
  const relay = new Relay(options);
  return async (input, init) => {
    relay.sweep();
    const request = input instanceof Request ? input : undefined;
    const address = request?.url ?? String(input);
    const headers = new Headers(init?.headers ?? request?.headers);
    const given = init?.body ?? request?.body;
    const url = URL.canParse(address) && new URL(address);
    const isReadable = typeof given === "string" ? given.length <= MAX_BODY_BYTES : !(given instanceof FormData);
    if (!url || !given || !isReadable || !isRepairable(url, init?.method ?? request?.method ?? "GET", headers))
      return upstream(input, init);

    const body =
      typeof given === "string"
        ? given
        : await readBody(given instanceof ReadableStream ? given : (new Response(given).body as ReadableStream));
    const text = typeof body === "string" ? body : body instanceof Uint8Array ? textOf(body) : undefined;
    if (text === undefined) return upstream(input, { ...init, body, duplex: "half" } as RequestInit);
    const unsized = new Headers(headers);
    unsized.delete("content-length");
    return relay.forward({
      url,
      headers,
      text,
      send: (changed, signal) =>
        upstream(input, {
          ...init,
          ...(changed ? { headers: unsized, body: changed } : { body }),
          ...(signal && { signal }),
        }),
    });
  };
}
