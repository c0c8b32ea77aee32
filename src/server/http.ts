import { isUtf8 } from "node:buffer";
import type { IncomingMessage, ServerResponse } from "node:http";
import { parseJson } from "../text/json.js";
import { isRecord } from "../text/values.js";
import { type Failure, RequestError } from "./errors.js";

export interface Exchange {
  req: IncomingMessage;
  res: ServerResponse;
  /** Aborts when the client leaves, or a shutdown runs out of time. */
  signal: AbortSignal;
  /** Fields for this request's line in the log. */
  logged: Record<string, unknown>;
}

export function sendJson(res: ServerResponse, status: number, body: unknown): void {
  res.statusCode = status;
  res.setHeader("content-type", "application/json").end(JSON.stringify(body));
}

export function sendEvent(res: ServerResponse, data: unknown): void {
  if (!res.headersSent)
    res.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-cache", "x-accel-buffering": "no" });
  res.write(`data: ${JSON.stringify(data)}\n\n`);
}

export function sendFailure(res: ServerResponse, { status, error }: Failure): void {
  if (res.headersSent) {
    sendEvent(res, { error });
    res.end();
    return;
  }
  if (status === 401) res.setHeader("www-authenticate", "Bearer");
  if (status === 429 || status === 503) res.setHeader("retry-after", "1");
  // The model has had its retries already, and a fault in the config does not pass by itself.
  if (status === 500 || status === 502) res.setHeader("x-should-retry", "false");
  sendJson(res, status, { error });
}

export async function readJson({ req, signal }: Exchange, maxBytes: number): Promise<Record<string, unknown>> {
  const bytes = await new Promise<Buffer>((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    // The rest is read and dropped, since a client that is still writing would not see the answer on a closed socket.
    const refuse = (): void => {
      chunks.length = 0;
      const message = `The body is over ${maxBytes} bytes. Send less, or raise serve.maxBodyBytes.`;
      reject(new RequestError("body-too-large", message));
      req.off("data", take).resume();
    };
    const take = (chunk: Buffer): void => {
      size += chunk.length;
      if (size > maxBytes) refuse();
      else chunks.push(chunk);
    };
    req.on("data", take).once("end", () => resolve(Buffer.concat(chunks.splice(0))));
    signal.addEventListener("abort", () => reject(signal.reason));
    if (Number(req.headers["content-length"]) > maxBytes) refuse();
  });
  const body = isUtf8(bytes) ? parseJson(new TextDecoder().decode(bytes)) : undefined;
  if (isRecord(body)) return body;
  throw new RequestError("bad-request", "The body must be a JSON object in UTF-8.");
}
