import { messageOf, ProemError } from "../text/notice.js";
import type { CacheFetchOptions } from "./cache-fetch.js";
import { cacheFetch } from "./cache-fetch.js";
import { isRepairable } from "./request.js";

export interface ProxyOptions extends CacheFetchOptions {
  /** Each request goes to its own path under this address. */
  upstream: string;
}

/** These concern one connection, and not the message. */
const HOP_BY_HOP = [
  "host",
  "connection",
  "keep-alive",
  "proxy-authorization",
  "proxy-connection",
  "te",
  "trailer",
  "transfer-encoding",
  "upgrade",
  "expect",
];
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** In a shape that the clients of all four APIs can read. */
const failure = (status: number, type: string, message: string): Response =>
  Response.json({ type: "error", error: { type, code: status, message } }, { status });

function baseOf(upstream: string): string {
  const url = URL.canParse(upstream) ? new URL(upstream) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.search && !url.hash && !url.username)
    return url.href.replace(/\/+$/, "");
  throw new ProemError(
    "usage",
    "The upstream must be an address such as https://api.anthropic.com, with no key or query in it.",
  );
}

/** The handler of `proem proxy`. It serves only programs on this machine. */
export function proxyHandler({ upstream, ...options }: ProxyOptions): (request: Request) => Promise<Response> {
  const base = baseOf(upstream);
  const send = cacheFetch(options);
  return async (request) => {
    const { method, signal } = request;
    const { hostname, pathname, search } = new URL(request.url);
    // A page can reach a port on this machine, also under its own site's name.
    if (request.headers.has("origin") || request.headers.has("sec-fetch-site") || !LOOPBACK.test(hostname))
      return failure(
        403,
        "permission_error",
        "Proem's proxy takes no request from a web page, or by another name than 127.0.0.1 or localhost.",
      );
    if (method === "GET" && pathname === "/health") return Response.json({ status: "ok" });

    const url = new URL(base + pathname + search);
    const headers = new Headers(request.headers);
    for (const name of HOP_BY_HOP) headers.delete(name);
    // A reply has to be read as it passes.
    if (isRepairable(url, method, headers)) headers.set("accept-encoding", "identity");
    try {
      return await send(url, {
        method,
        headers,
        body: request.body,
        signal,
        redirect: "manual",
        duplex: "half",
      } as RequestInit);
    } catch (error) {
      return failure(502, "api_error", `Proem's proxy could not reach ${url.host}: ${messageOf(error)}`);
    }
  };
}
