import { hash, timingSafeEqual } from "node:crypto";
import { getRequestListener } from "@hono/node-server";
import { ProemError } from "../text/notice.js";
import { type HttpServer, listenWith } from "./listen.js";

/** Serves a handler over HTTP. A request's signal aborts when its client leaves. */
export const listen = (
  handler: (request: Request) => Promise<Response>,
  host: string,
  port: number,
): Promise<HttpServer> =>
  listenWith(getRequestListener(handler, { overrideGlobalObjects: false, hostname: "localhost" }), host, port);

const digest = (text: string): Buffer => hash("sha256", text, "buffer");

export function hasToken({ headers }: Request, token: string): boolean {
  const given = /^Bearer +(.+)$/i.exec(headers.get("authorization") ?? "")?.[1] ?? "";
  return timingSafeEqual(digest(given), digest(token));
}

/** Refuses a bearer token that no header can carry. `source` names where it was set. */
export function checkToken(token: string, source: string): void {
  if (!/^[ -~]+$/.test(token))
    throw new ProemError("bad-config", `${source} cannot be sent in a header. Use printable ASCII characters only.`);
}
