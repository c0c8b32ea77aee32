import type { IncomingMessage } from "node:http";

function toResponse(message: IncomingMessage): Response {
  const status = message.statusCode ?? 500;
  const headers = Object.entries(message.headers).map(([name, value]): [string, string] => [name, String(value)]);
  const { Readable } = process.getBuiltinModule("node:stream");
  const body = [204, 205, 304].includes(status) ? null : (Readable.toWeb(message) as ReadableStream);
  return new Response(body, { status, statusText: message.statusMessage, headers });
}

/**
 * Enough of `fetch` to post to a model. Node's own is slow to load and keeps copies of each body; this sends the request
 * first, so that the loading overlaps the model's work. It follows no redirect.
 */
export const quickFetch: typeof fetch = (input, { method, headers, body, signal } = {}) =>
  new Promise((resolve, reject) => {
    const url = new URL(String(input));
    const { request } = process.getBuiltinModule(url.protocol === "https:" ? "node:https" : "node:http");
    const options = {
      method,
      headers: headers as Record<string, string>,
      signal: signal ?? undefined,
    };
    const sent = request(url, options, (message) => resolve(Promise.resolve(message).then(toResponse)));
    sent.on("error", reject);
    sent.end(body, () => Response);
  });
