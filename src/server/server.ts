import { randomBytes } from "node:crypto";
import { once, setMaxListeners } from "node:events";
import type { SetupOptions, TurnFacts } from "../index.js";
import { loadSettings } from "../index.js";
import { checkToken, hasToken, listen } from "../net/http.js";
import { messageOf } from "../text/notice.js";
import { durationMs } from "../text/values.js";
import { openAgents } from "./agents.js";
import { failureOf, RequestError } from "./errors.js";
import type { Exchange } from "./http.js";
import { failed } from "./http.js";
import { log } from "./log.js";
import { checkStore, probe, router } from "./routes.js";
import { webhookOf } from "./webhook.js";

/** How long a shutdown lets a client take to read the end of its answer. */
const FLUSH_MS = 5000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface ServeOptions extends SetupOptions {
  listen?: string;
  port?: number;
  /** The facts of a request that gives none of its own. */
  defaults: TurnFacts;
  /** Gets the token, where PROEM_TOKEN is not set and the server made one up. */
  onToken(token: string): void;
}

export interface Running {
  /** Takes no more work, and settles when that which is running has finished or `serve.shutdownTimeout` has passed. */
  close(): Promise<void>;
  /** Makes a shutdown stop the turns that it is waiting for. */
  hurry(): void;
}

/** Serves the config's agents, and runs their heartbeats and jobs. */
export async function startServer(options: ServeOptions): Promise<Running> {
  const { listen: host, port, defaults, onToken, ...where } = options;
  const setup = await loadSettings(where);
  for (const { level, code, message } of setup.notices) if (level !== "info") log(level, "notice", { code, message });
  const settings = setup.config.serve ?? {};
  const { maxBodyBytes = 4 * 1024 * 1024, maxConcurrentTurns = 256, shutdownTimeout = "2m" } = settings;
  const given = setup.env.PROEM_TOKEN?.trim();
  const token = given || randomBytes(24).toString("base64url");
  checkToken(token, "PROEM_TOKEN");

  const hurry = new AbortController();
  setMaxListeners(0, hurry.signal);
  const store = await setup.openStore();
  const webhook = webhookOf(setup, store, hurry.signal);
  await checkStore(store).catch((error) => {
    // An outage or a full disk is temporary, and the health check reports it.
    if (failureOf(error).status !== 503) throw error;
    log("error", "store-unavailable", { error: messageOf(error) });
  });
  const agents = await openAgents(setup, { ...where, store }, webhook?.send);
  const answer = router({ agents, store, defaults, maxBodyBytes, maxConcurrentTurns });
  const shuttingDown = new RequestError("shutting-down", "The server is shutting down. Try again.");
  const requests = new Map<Promise<unknown>, AbortController>();
  let closing = false;

  async function respond(request: Request, exchange: Exchange): Promise<Response> {
    const isProbe =
      settings.openHealth && new URL(request.url).pathname === "/health" && !request.headers.has("authorization");
    try {
      if (!isProbe && !hasToken(request, token))
        throw new RequestError("invalid-api-key", 'Send the server\'s token as "Authorization: Bearer TOKEN".');
      if (closing) throw shuttingDown;
      return await (isProbe ? probe(store, exchange) : answer(request, exchange));
    } catch (error) {
      if (closing) exchange.headers.connection = "close";
      return failed(error, exchange);
    }
  }

  function handle(request: Request): Promise<Response> {
    const startedAt = performance.now();
    const logged = { method: request.method, status: 200 };
    const stop = new AbortController();
    const rest: Promise<unknown>[] = [];
    request.signal.addEventListener("abort", () =>
      stop.abort(new RequestError("disconnected", "The client closed the connection.")),
    );
    const response = respond(request, {
      signal: stop.signal,
      headers: {},
      logged,
      waitUntil: (work) => rest.push(work),
    });
    const handled = response.then(async () => {
      await Promise.all(rest);
      requests.delete(handled);
      log(logged.status >= 500 ? "error" : "info", "request", {
        ...logged,
        ms: Math.round(performance.now() - startedAt),
      });
    });
    requests.set(handled, stop);
    return response;
  }

  const listener = await listen(handle, host ?? settings.host ?? "127.0.0.1", port ?? settings.port ?? 8787);
  if (!given) onToken(token);
  webhook?.openOutboxes(agents);
  const { model, harness } = defaults;
  const schedulers = Promise.all([...agents.values()].map((agent) => agent.startScheduler({ model, harness })));
  log("info", "listening", { url: listener.url, agents: [...agents.keys()] });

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
      listener.stop();
      log("info", "stopping", { requests: requests.size });
      const timer = setTimeout(() => hurry.abort(), Math.min(durationMs(shutdownTimeout), LONGEST_TIMER_MS));
      await Promise.race([drain(), once(hurry.signal, "abort")]);
      clearTimeout(timer);
      for (const stop of requests.values()) stop.abort(shuttingDown);
      await Promise.all([...requests.keys(), ...[...agents.values()].map((agent) => agent.close())]);
      await webhook?.closeOutboxes();
      await listener.close(FLUSH_MS);
      await store.close?.();
      log("info", "stopped", { interrupted: hurry.signal.aborted });
    },
  };
}
