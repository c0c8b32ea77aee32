import { createParser } from "eventsource-parser";
import { parseJson } from "../text/json.js";
import type { StreamedReply } from "../wire/replies.js";
import { readerFor } from "../wire/replies.js";
import type { Json, Usage, Wire } from "../wire/wire.js";
import { listOf } from "../wire/wire.js";

/** A longer reply still passes, but is no longer read. */
const MAX_READ_BYTES = 32 * 1024 * 1024;

export interface Watcher {
  /** It ends before the client gets the reply's end, since the client's next request may follow at once. */
  onReply(reply: StreamedReply): Promise<void>;
  onEnd(usage?: Usage): void;
}

/** A response with the same status, headers and bytes, which are read as they pass. */
export function watched(response: Response, wire: Wire, { onReply, onEnd }: Watcher): Response {
  const source = response.body?.getReader();
  if (!source) return response;
  const reply: StreamedReply = { parts: [], totals: {} };
  const take = (text: string): void => {
    for (const event of listOf(parseJson(text))) readerFor(wire)(reply, event as Json);
  };
  const events = response.headers.get("content-type")?.includes("json")
    ? undefined
    : createParser({ onEvent: ({ data }) => take(data) });
  const length = Number(response.headers.get("content-length"));
  const decoder = new TextDecoder();
  let [bytes, whole, linked, ended] = [0, "", false, false];

  function read(chunk?: Uint8Array): void {
    bytes += chunk?.length ?? 0;
    if (bytes > MAX_READ_BYTES || (linked && !events)) return;
    const text = decoder.decode(chunk, { stream: Boolean(chunk) });
    if (events) events.feed(chunk ? text : "\n\n");
    else whole += text;
    if (!events && (!chunk || bytes === length)) take(whole);
  }
  function end(): void {
    const usage = wire.usage(reply.totals);
    if (!ended) onEnd(usage.input ? usage : undefined);
    ended = true;
  }

  const body = new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        const { value } = await source.read().catch((error) => {
          end();
          throw error;
        });
        try {
          read(value);
        } catch {
          // A reply in an unknown shape must reach the client all the same.
          bytes = Number.POSITIVE_INFINITY;
        }
        if (reply.done && !linked) {
          linked = true;
          await onReply(reply);
        }
        if (ended) return;
        if (value) return controller.enqueue(value);
        end();
        controller.close();
      },
      cancel(reason) {
        end();
        return source.cancel(reason);
      },
    },
    { highWaterMark: 0 },
  );
  return Object.defineProperties(new Response(body, response), {
    url: { value: response.url },
    redirected: { value: response.redirected },
  });
}
