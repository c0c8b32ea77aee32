import { isUtf8 } from "node:buffer";
import { unlessAborted } from "../text/abort.js";
import { parseJson } from "../text/json.js";
import { isRecord } from "../text/values.js";
import type { Failure } from "./errors.js";
import { failureOf, RequestError } from "./errors.js";
import { loggable } from "./log.js";

/** What a handler has besides its request. */
export interface Exchange {
  /** Aborts when the client leaves, or a shutdown runs out of time. */
  signal: AbortSignal;
  /** Headers for the response, whether it succeeds or fails. */
  headers: Record<string, string>;
  /** Fields for this request's line in the log. */
  logged: Record<string, unknown>;
  /** Keeps the request open for work that goes on after the response has begun. */
  waitUntil(work: Promise<unknown>): void;
}

export type RequestHandler = (request: Request, exchange: Exchange) => Promise<Response>;

export function json(body: unknown, { headers }: Exchange, status = 200): Response {
  const bytes = Buffer.from(JSON.stringify(body));
  return new Response(bytes, {
    status,
    headers: { ...headers, "content-type": "application/json", "content-length": `${bytes.length}` },
  });
}

/** An error in OpenAI's shape, which also goes into the request's log line. */
function recordFailure(thrown: unknown, { signal, logged }: Exchange): Failure {
  const { status, error } = failureOf(signal.aborted ? signal.reason : thrown);
  // A refusal's message may quote the request.
  Object.assign(logged, { status, code: error.code, error: status >= 500 ? loggable(error.message) : undefined });
  return { status, error };
}

export function failed(thrown: unknown, exchange: Exchange): Response {
  const { status, error } = recordFailure(thrown, exchange);
  const { headers } = exchange;
  if (status === 401) headers["www-authenticate"] = "Bearer";
  if (status === 429 || status === 503) headers["retry-after"] = "1";
  // The model has had its retries already, and an error in the config is not temporary.
  if ([500, 502, 504].includes(status)) headers["x-should-retry"] = "false";
  return json({ error }, exchange, status);
}

const STREAM_HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-cache",
  "transfer-encoding": "chunked",
  "x-accel-buffering": "no",
};

/** A response of server-sent events. It begins with the first, so work that fails before that has a true status. */
export function eventStream(
  exchange: Exchange,
  work: (send: (data: string) => void) => Promise<void>,
): Promise<Response> {
  return new Promise((resolve, reject) => {
    let stream: ReadableStreamDefaultController | undefined;
    let gone = false;
    const send = (data: string): void => {
      if (!stream) {
        const body = new ReadableStream({
          start(controller) {
            stream = controller;
          },
          cancel() {
            gone = true;
          },
        });
        resolve(new Response(body, { headers: { ...exchange.headers, ...STREAM_HEADERS } }));
      }
      if (!gone) stream?.enqueue(Buffer.from(`data: ${data}\n\n`));
    };
    const fail = (thrown: unknown): void =>
      stream ? send(JSON.stringify({ error: recordFailure(thrown, exchange).error })) : reject(thrown);
    exchange.waitUntil(
      work(send)
        .catch(fail)
        .then(() => gone || stream?.close()),
    );
  });
}

async function readBytes({ body, headers }: Request, maxBytes: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  const limit = (bytes: number): void => {
    if (bytes <= maxBytes) return;
    throw new RequestError(
      "body-too-large",
      `The body is over ${maxBytes} bytes. Send less, or raise serve.maxBodyBytes.`,
    );
  };
  try {
    limit(Number(headers.get("content-length")));
    for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
      size += chunk.length;
      limit(size);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    // The rest is read and dropped, since a client that is still writing would not see the answer on a closed socket.
    body?.pipeTo(new WritableStream()).catch(() => undefined);
    throw error;
  }
}

export async function readJson(
  request: Request,
  { signal }: Exchange,
  maxBytes: number,
): Promise<Record<string, unknown>> {
  const bytes = await unlessAborted(readBytes(request, maxBytes), signal);
  const body = isUtf8(bytes) ? parseJson(new TextDecoder().decode(bytes)) : undefined;
  if (isRecord(body)) return body;
  throw new RequestError("bad-request", "The body must be a JSON object in UTF-8.");
}

export interface Endpoint {
  method: "GET" | "POST" | "DELETE";
  /** One that ends in a slash takes a name after it. */
  path: string;
  answer(request: Request, exchange: Exchange, rest: string): Promise<Response> | Response;
}
