import { randomBytes } from "node:crypto";
import { once, setMaxListeners } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { loadSetup, type SetupOptions } from "../config/setup.js";
import { defaultStore } from "../runtimes/core.js";
import type { TurnFacts } from "../runtimes/options.js";
import { codeOf, messageOf, ProemError } from "../text/notice.js";
import { durationMs } from "../text/values.js";
import { openAgents } from "./agents.js";
import { failureOf, RequestError } from "./errors.js";
import { sendFailure } from "./http.js";
import { type Log, loggable } from "./log.js";
import { checkStore, probe, router } from "./routes.js";
import { authorize, checkToken } from "./token.js";
import { webhookOf } from "./webhook.js";

/** Longer than a load balancer's usual minute, so that it never reuses a connection just as the server closes it. */
const KEEP_ALIVE_MS = 75_000;
/** How long a shutdown lets a client take to read the end of its answer. */
const FLUSH_MS = 5000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface ServeOptions extends SetupOptions {
  listen?: string;
  port?: number;
  /** The facts of a request that gives none of its own. */
  defaults: TurnFacts;
  log: Log;
  /** Gets a token that the server made up, before it listens. */
  onToken(token: string): void;
}

export interface Running {
  /** Takes no more work, and settles when that which is running has finished or `serve.shutdownTimeout` has passed. */
  close(): Promise<void>;
  /** Makes a shutdown stop the turns that it is waiting for. */
  hurry(): void;
}

async function listenOn(server: Server, host: string, port: number): Promise<string> {
  try {
    await once(server.listen({ host, port, backlog: 1024 }), "listening");
  } catch (error) {
    const cause = codeOf(error) === "EADDRINUSE" ? "it is in use" : messageOf(error);
    throw new ProemError(
      "cannot-listen",
      `Cannot listen on port ${port} of ${host}: ${cause}. Change --port or --listen.`,
    );
  }
  const { address, family, port: chosen } = server.address() as AddressInfo;
  return `http://${family === "IPv6" ? `[${address}]` : address}:${chosen}`;
}

/** Serves the config's agents, and runs their heartbeats and jobs. */
export async function startServer({ listen, port, defaults, log, onToken, ...where }: ServeOptions): Promise<Running> {
  const setup = await loadSetup(where);
  for (const { level, code, message } of setup.notices) if (level !== "info") log(level, "notice", { code, message });
  const settings = setup.config.serve ?? {};
  const { maxBodyBytes = 4 * 1024 * 1024, maxConcurrentTurns = 256, shutdownTimeout = "2m" } = settings;
  const given = setup.env.PROEM_TOKEN?.trim();
  const token = given || randomBytes(24).toString("base64url");
  checkToken(token, "PROEM_TOKEN");

  const hurry = new AbortController();
  setMaxListeners(0, hurry.signal);
  const store = await defaultStore(setup);
  const webhook = webhookOf(setup, store, log, hurry.signal);
  await checkStore(store).catch((error) => {
    // An outage or a full disk passes, and the health check reports it until then.
    if (failureOf(error).status !== 503) throw error;
    log("error", "store-unavailable", { error: messageOf(error) });
  });
  const agents = await openAgents(setup, store, webhook?.send, log);
  const answer = router({ agents, store, defaults, maxBodyBytes, maxConcurrentTurns, log });
  const shuttingDown = new RequestError("shutting-down", "The server is shutting down. Try again.");
  const requests = new Map<Promise<unknown>, AbortController>();
  let closing = false;

  async function handle(req: IncomingMessage, res: ServerResponse, stop: AbortController): Promise<void> {
    const [startedAt, logged] = [performance.now(), { method: req.method, status: 200 }];
    const closed = new Promise((resolve) => res.once("close", resolve)).then(() => {
      if (!res.writableEnded) stop.abort(new RequestError("disconnected", "The client closed the connection."));
    });
    try {
      const exchange = { req, res, signal: stop.signal, logged };
      const isProbe = settings.openHealth && req.url === "/health" && !req.headers.authorization;
      if (!isProbe) authorize(req.headers.authorization, token);
      if (closing) throw shuttingDown;
      await (isProbe ? probe(store, exchange) : answer(exchange));
    } catch (thrown) {
      const failure = failureOf(stop.signal.aborted ? stop.signal.reason : thrown);
      const { status, error } = failure;
      // A refusal's message may quote the request.
      Object.assign(logged, { status, code: error.code, error: status >= 500 ? loggable(error.message) : undefined });
      if (closing && !res.headersSent) res.setHeader("connection", "close");
      sendFailure(res, failure);
    }
    log(logged.status >= 500 ? "error" : "info", "request", {
      ...logged,
      ms: Math.round(performance.now() - startedAt),
    });
    if (closing) await Promise.race([closed, sleep(FLUSH_MS)]);
  }

  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (req, res) => {
    const stop = new AbortController();
    const handled = handle(req, res, stop).finally(() => requests.delete(handled));
    requests.set(handled, stop);
  });
  const url = await listenOn(server, listen ?? settings.host ?? "127.0.0.1", port ?? settings.port ?? 8787);
  if (!given) onToken(token);
  webhook?.openOutboxes(agents.keys());
  const { model, harness } = defaults;
  const schedulers = Promise.all(
    [...agents.values()].map((agent) => agent.startScheduler({ ...(model && { model }), ...(harness && { harness }) })),
  );
  log("info", "listening", { url, agents: [...agents.keys()] });

  async function drain(): Promise<void> {
    await Promise.all((await schedulers).map((stop) => stop()));
    await Promise.all(requests.keys());
    await Promise.all([...agents.values()].map((agent) => agent.idle()));
    await webhook?.closeOutboxes();
  }

  return {
    hurry: () => hurry.abort(),
    async close() {
      closing = true;
      server.close();
      log("info", "stopping", { requests: requests.size });
      const timer = setTimeout(() => hurry.abort(), Math.min(durationMs(shutdownTimeout), LONGEST_TIMER_MS));
      await Promise.race([drain(), once(hurry.signal, "abort")]);
      clearTimeout(timer);
      for (const stop of requests.values()) stop.abort(shuttingDown);
      await Promise.all([...requests.keys(), ...[...agents.values()].map((agent) => agent.close())]);
      await webhook?.closeOutboxes();
      server.closeAllConnections();
      await store.close?.();
      log("info", "stopped", { interrupted: hurry.signal.aborted });
    },
  };
}
