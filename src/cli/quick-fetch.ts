import type { IncomingMessage } from "node:http";

/** These concern one connection, and not the reply. */
const HOP_BY_HOP = ["connection", "keep-alive"];

function toResponse(message: IncomingMessage): Response {
  const status = message.statusCode ?? 500;
  const headers = Object.entries(message.headersDistinct).flatMap(([name, values = []]) =>
    HOP_BY_HOP.includes(name) ? [] : values.map((value): [string, string] => [name, value]),
  );
  const { Readable } = process.getBuiltinModule("node:stream");
  const body = [204, 205, 304].includes(status) ? null : (Readable.toWeb(message) as ReadableStream);
  return new Response(body, { status, statusText: message.statusMessage, headers });
}

/**
 * Enough of `fetch` to post to a model. Node's own is slow to load and keeps copies of each body; this sends the request
 * first, so that the loading overlaps the model's work. It follows no redirect, adds no header and unpacks no reply.
 */
export const quickFetch: typeof fetch = (input, { method, headers = {}, body, signal } = {}) =>
  new Promise((resolve, reject) => {
    const url = new URL(String(input));
    const { request } = process.getBuiltinModule(url.protocol === "https:" ? "node:https" : "node:http");
    const options = {
      method,
      headers:
        Symbol.iterator in headers ? Object.fromEntries(headers as Headers) : (headers as Record<string, string>),
      signal: signal ?? undefined,
    };
    const sent = request(url, options, (message) => resolve(Promise.resolve(message).then(toResponse)));
    sent.on("error", reject);
    if (typeof body === "object" && body && "getReader" in body)
      process
        .getBuiltinModule("node:stream")
        .pipeline(body as AsyncIterable<Uint8Array>, sent, (error) => error && reject(error));
    else sent.end(body, () => Response);
  });
