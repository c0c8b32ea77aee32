// The proxy on a port. It uses Node's own streams, since web streams would take longer than all of the repair.

import { once } from "node:events";
import type { IncomingMessage, ClientRequest as SentRequest, ServerResponse } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import { findPlaces } from "../config/places.js";
import { type HttpServer, listenWith } from "../net/listen.js";
import { quickFileStore } from "../store/file-store.js";
import { messageOf, ProemError } from "../text/notice.js";
import type { Answer, Call, HeaderMap } from "./call.js";
import { MAX_BODY_BYTES, Relay, type RelayOptions } from "./relay.js";
import { isRepairable } from "./request.js";
import type { ReplyWatcher } from "./watch.js";

export interface ProxyOptions extends RelayOptions {
  /** Each request goes to its own path under this address. */
  upstream: string;
  /** 0 picks a free one. */
  port: number;
}

/** These concern one connection, and not the message. */
const HOP_BY_HOP = new Set(
  "host connection keep-alive proxy-authorization proxy-connection te transfer-encoding upgrade expect".split(" "),
);
const LOOPBACK = /^(localhost|127\.0\.0\.1)(:\d+)?$/i;
const SWEEP_MS = 60_000;

interface UpstreamAnswer extends Answer {
  message: IncomingMessage;
  /** Set once `text` has read the message. */
  body?: Promise<Buffer>;
}

const headersOf = ({ headers }: IncomingMessage): Map<string, string> =>
  new Map(Object.entries(headers).flatMap(([name, value]) => (HOP_BY_HOP.has(name) ? [] : [[name, String(value)]])));

function open(url: URL, method: string, headers: HeaderMap, signal?: AbortSignal): SentRequest {
  const { request } = process.getBuiltinModule(url.protocol === "https:" ? "node:https" : "node:http");
  // Once an answer has begun, an error shows in its body too.
  return request(url, { method, headers: Object.fromEntries(headers), signal }).on("error", () => undefined);
}

async function replyTo(sent: SentRequest): Promise<UpstreamAnswer> {
  const [message] = (await once(sent, "response")) as [IncomingMessage];
  const reply: UpstreamAnswer = {
    message,
    status: message.statusCode ?? 502,
    headers: headersOf(message),
    async text() {
      reply.body ??= buffer(message);
      return String(await reply.body);
    },
  };
  return reply;
}

let flushing: Promise<void> | undefined;

/** Only one request waits at a time, since each holds its parsed body meanwhile. */
function flushed(): Promise<void> | undefined {
  if (flushing) return undefined;
  flushing = setImmediate().finally(() => (flushing = undefined));
  return flushing;
}

const renewer =
  (url: URL, headers: HeaderMap): Call<UpstreamAnswer>["renew"] =>
  (text, signal) =>
    replyTo(open(url, "POST", headers, signal).end(text));

/** A request's body, or as much as shows that it is too large. The rest then waits to be read. */
function readBody(incoming: IncomingMessage): Promise<{ bytes: Buffer; isWhole: boolean }> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const finish = (isWhole: boolean): void => {
      incoming.off("data", take).off("end", end).off("error", reject).pause();
      resolve({ bytes: Buffer.concat(chunks.splice(0)), isWhole });
    };
    const end = (): void => finish(true);
    const take = (chunk: Buffer): void => {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_BODY_BYTES) finish(false);
    };
    incoming.on("data", take).on("end", end).on("error", reject);
  });
}

async function forward(
  relay: Relay,
  url: URL,
  incoming: IncomingMessage,
  start: (headers: HeaderMap) => SentRequest,
): Promise<{ answer: UpstreamAnswer; watcher?: ReplyWatcher }> {
  const headers = headersOf(incoming);
  const { bytes, isWhole = false } = isRepairable(url, incoming.method ?? "", headers) ? await readBody(incoming) : {};
  if (!bytes || !isWhole) {
    // Node frames the body of some methods only if it is told to.
    if (incoming.headers["transfer-encoding"]) headers.set("transfer-encoding", "chunked");
    const sent = start(headers);
    if (bytes) sent.write(bytes);
    return { answer: await replyTo(incoming.pipe(sent)) };
  }
  // The reply has to be read as it passes.
  headers.set("accept-encoding", "identity").delete("content-length");
  return relay.forward({
    url,
    headers,
    body: bytes,
    send: (changed) => replyTo(start(headers).end(changed ?? bytes)),
    flushed,
    renew: renewer(url, headers),
  });
}

async function pass(
  { message, status, body }: UpstreamAnswer,
  watcher: ReplyWatcher | undefined,
  outgoing: ServerResponse,
): Promise<void> {
  const headers = message.rawHeaders.filter((_, at, all) => !HOP_BY_HOP.has(all[at - (at % 2)]?.toLowerCase() ?? ""));
  outgoing.writeHead(status, message.statusMessage, headers);
  if (!message.readableLength) outgoing.flushHeaders();
  // The report can wait until the client has its reply.
  if (outgoing.destroyed) return watcher?.end();
  outgoing.once("close", () => watcher?.end());
  for await (const chunk of body ? [await body] : message) {
    await watcher?.take(chunk);
    if (!outgoing.write(chunk) && !outgoing.destroyed) await new Promise((resolve) => drained(outgoing, resolve));
  }
  await watcher?.take();
  outgoing.end();
}

/** Calls back once a client has caught up, or left. */
function drained(outgoing: ServerResponse, callback: (value?: unknown) => void): void {
  const done = (): void => callback(outgoing.off("drain", done).off("close", done));
  outgoing.on("drain", done).on("close", done);
}

function answerItself(outgoing: ServerResponse, status: number, value: object): void {
  outgoing.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
}

/** In a shape that the clients of all four APIs can read. */
const failure = (type: string, message: string): object => ({ type: "error", error: { type, message } });

function baseOf(upstream: string): string {
  const url = URL.canParse(upstream) ? new URL(upstream) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.search && !url.hash && !url.username)
    return url.href.replace(/\/+$/, "");
  throw new ProemError(
    "usage",
    "The upstream must be an address such as https://api.anthropic.com, with no key or query in it.",
  );
}

/** Starts `proem proxy`, which serves only programs on this machine. */
export async function startProxy({ upstream, port, ...options }: ProxyOptions): Promise<HttpServer> {
  const base = baseOf(upstream);
  const relay = new Relay({ store: quickFileStore(join(findPlaces(process.env).stateDir, "proxy")), ...options });
  const sweeping = setInterval(() => relay.sweep(), SWEEP_MS).unref();

  async function answer(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const { method = "GET", headers, url: path = "" } = incoming;
    // A page can reach a port on this machine, also under its own site's name.
    if (headers.origin || headers["sec-fetch-site"] || !LOOPBACK.test(headers.host ?? "") || !path.startsWith("/")) {
      const message =
        "Proem's proxy takes no request from a web page, or for another host than 127.0.0.1 or localhost.";
      return answerItself(outgoing, 403, failure("permission_error", message));
    }
    relay.sweep();
    if (method === "GET" && path === "/health") return answerItself(outgoing, 200, { status: "ok" });
    // Its dots are resolved first, so that it cannot climb out of the upstream's own path.
    const { pathname, search } = new URL(`http://localhost${path}`);
    const url = new URL(base + pathname + search);
    let sent: SentRequest | undefined;
    outgoing.once("close", () => outgoing.writableFinished || sent?.destroy());
    const { answer, watcher } = await forward(relay, url, incoming, (headers) => {
      if (outgoing.destroyed) throw new Error("the client has left");
      sent = open(url, method, headers);
      return sent;
    });
    await pass(answer, watcher, outgoing);
  }

  const listener = (incoming: IncomingMessage, outgoing: ServerResponse): void =>
    void answer(incoming, outgoing).catch((error) => {
      if (outgoing.headersSent || outgoing.destroyed) return outgoing.destroy();
      const message = `Proem's proxy could not reach ${base}: ${messageOf(error)}`;
      answerItself(outgoing, 502, failure("api_error", message));
      return options.onNotice?.({ level: "error", code: "upstream-unreachable", message });
    });
  const server = await listenWith(listener, "127.0.0.1", port);
  return { ...server, close: (flushMs) => server.close(flushMs).finally(() => clearInterval(sweeping)) };
}
