import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, messageOf, ProemError } from "../text/notice.js";

/** Longer than a load balancer's usual minute, so that it never reuses a connection just as the server closes it. */
const KEEP_ALIVE_MS = 75_000;

export interface HttpServer {
  url: string;
  /** Takes no new connection. */
  stop(): void;
  /** Ends every connection, once the clients have read their answers or `flushMs` has passed. */
  close(flushMs?: number): Promise<void>;
}

export async function listenWith(answer: RequestListener, host: string, port: number): Promise<HttpServer> {
  const unsent = new Set<Promise<unknown>>();
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (incoming, outgoing) => {
    const sent = new Promise((resolve) => outgoing.once("close", resolve)).finally(() => unsent.delete(sent));
    unsent.add(sent);
    void answer(incoming, outgoing);
  });
  try {
    await once(server.listen({ host, port, backlog: 1024 }), "listening");
  } catch (error) {
    const cause = codeOf(error) === "EADDRINUSE" ? "it is in use" : messageOf(error);
    throw new ProemError(
      "cannot-listen",
      `Cannot listen on port ${port} of ${host}: ${cause}. Choose another port or address.`,
    );
  }
  const { address, family, port: chosen } = server.address() as AddressInfo;
  return {
    url: `http://${family === "IPv6" ? `[${address}]` : address}:${chosen}`,
    stop: () => void server.close(),
    async close(flushMs) {
      server.close();
      if (flushMs) await Promise.race([Promise.all(unsent), sleep(flushMs, undefined, { ref: false })]);
      server.closeAllConnections();
    },
  };
}
