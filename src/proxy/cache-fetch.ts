import { unlessAborted } from "../text/abort.js";
import type { Answer } from "./call.js";
import type { RelayOptions } from "./relay.js";
import { MAX_BODY_BYTES, Relay } from "./relay.js";
import { isRepairable } from "./request.js";
import type { ReplyWatcher } from "./watch.js";

export interface CacheFetchOptions extends RelayOptions {
  /** What sends the requests. Default: the global `fetch`, as it is now. */
  fetch?: typeof fetch;
}

/** A body whole, or where it is too large, a stream of all of it. */
async function readBody(
  body: ReadableStream<Uint8Array<ArrayBuffer>>,
): Promise<Uint8Array<ArrayBuffer> | ReadableStream> {
  const reader = body.getReader();
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  for (let size = 0; size <= MAX_BODY_BYTES; ) {
    const { value } = await reader.read();
    if (!value) return new Uint8Array(await new Blob(chunks).arrayBuffer());
    chunks.push(value);
    size += value.length;
  }
  return new ReadableStream({
    start(controller) {
      for (const chunk of chunks.splice(0)) controller.enqueue(chunk);
    },
    async pull(controller) {
      const { value } = await reader.read();
      if (value) controller.enqueue(value);
      else controller.close();
    },
    cancel: (reason) => reader.cancel(reason),
  });
}

/** A response with the same status, headers and bytes, which the watcher sees as they pass. */
function watched(response: Response, watcher?: ReplyWatcher): Response {
  const source = watcher && response.body?.getReader();
  if (!watcher || !source) return response;
  const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
    const { value } = await source.read().catch((error) => {
      watcher.end();
      throw error;
    });
    await watcher.take(value);
    if (value) return controller.enqueue(value);
    watcher.end();
    controller.close();
  };
  const cancel = (reason: unknown): Promise<void> => {
    watcher.end();
    return source.cancel(reason);
  };
  const { url, redirected } = response;
  return Object.defineProperties(new Response(new ReadableStream({ pull, cancel }, { highWaterMark: 0 }), response), {
    url: { value: url },
    redirected: { value: redirected },
  });
}

const answerOf = (response: Response): Answer & { response: Response } => ({
  response,
  status: response.status,
  headers: new Map(response.headers),
  text: () => response.clone().text(),
});

const renewer =
  (send: typeof fetch, url: URL, init: RequestInit) =>
  async (body: string, signal: AbortSignal): Promise<Answer> =>
    answerOf(await send(url.href, { ...init, method: "POST", body, signal }));

/** A `fetch` for any client of Anthropic's, OpenAI's or Gemini's API, which keeps that client's prompt cached. */
export function cacheFetch({ fetch: send = fetch, ...options }: CacheFetchOptions = {}): typeof fetch {
  const relay = new Relay(options);
  return async (input, init) => {
    relay.sweep();
    const request = typeof input === "object" && "url" in input ? input : undefined;
    const address = request?.url ?? String(input);
    const url = URL.canParse(address) && new URL(address);
    const headers = new Map(new Headers(init?.headers ?? request?.headers));
    const given = init?.body ?? request?.body;
    // Other kinds of body imply a content type, which would be lost.
    const isReadable =
      typeof given === "string"
        ? given.length <= MAX_BODY_BYTES
        : given instanceof ReadableStream || ArrayBuffer.isView(given) || given instanceof ArrayBuffer;
    if (!url || !given || !isReadable || !isRepairable(url, init?.method ?? request?.method ?? "GET", headers))
      return send(input, init);

    const body =
      typeof given === "string"
        ? given
        : await unlessAborted(
            readBody(new Response(given).body as ReadableStream),
            init?.signal ?? request?.signal ?? new AbortController().signal,
          );
    if (body instanceof ReadableStream) return send(input, { ...init, body, duplex: "half" } as RequestInit);
    const unsized = {
      ...init,
      headers: Object.fromEntries([...headers].filter(([name]) => name !== "content-length")),
    };
    const { answer, watcher } = await relay.forward({
      url,
      headers,
      body,
      send: async (changed) => answerOf(await send(input, changed ? { ...unsized, body: changed } : { ...init, body })),
      renew: renewer(send, url, { ...unsized, body: undefined, signal: undefined }),
    });
    return watched(answer.response, watcher);
  };
}
