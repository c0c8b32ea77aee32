import { type Agent, coreOf } from "../agent/agent.js";
import type { TurnFacts } from "../runtimes/options.js";
import { overDefaults } from "../runtimes/speaker.js";
import type { Store } from "../session/store.js";
import { literal } from "../text/quote.js";
import { parseChatRequest } from "./chat-request.js";
import { complete } from "./completions.js";
import { RequestError } from "./errors.js";
import { type Exchange, readJson, sendJson } from "./http.js";
import type { Log } from "./log.js";
import { render } from "./render.js";

export interface Service {
  /** The default agent is the first. */
  agents: Map<string, Agent>;
  store: Store;
  defaults: TurnFacts;
  maxBodyBytes: number;
  maxConcurrentTurns: number;
  log: Log;
}

interface Route {
  method: "GET" | "POST";
  /** One that ends in a slash takes a name after it. */
  path: string;
  answer(exchange: Exchange, rest: string): Promise<void> | void;
}

/** Throws unless the store can be read and written. */
export async function checkStore(store: Store): Promise<void> {
  await store.get("health");
  await store.check?.();
}

/** Answers a load balancer that cannot send the token. The cause of a fault names the database, so it is left out. */
export async function probe(store: Store, { res, logged }: Exchange): Promise<void> {
  const status = await checkStore(store).then(
    () => 200,
    () => 503,
  );
  Object.assign(logged, { path: "/health", status });
  sendJson(res, status, { status: status === 200 ? "ok" : "unavailable" });
}

/** Gives a function that answers any request which has the token. */
export function router(service: Service): (exchange: Exchange) => Promise<void> {
  const { agents, store, defaults, maxBodyBytes, maxConcurrentTurns, log } = service;
  const created = Math.floor(Date.now() / 1000);
  const modelOf = ({ id }: Agent): object => ({ id, object: "model", created, owned_by: "proem" });
  const noticed = new Set<string>();
  let turns = 0;

  function agentFor(model = [...agents.keys()][0] ?? ""): Agent {
    const agent = agents.get(model.toLowerCase());
    if (agent) return agent;
    const message = `There is no agent ${literal(model)}. Set model to one of: ${[...agents.keys()].join(", ")}.`;
    throw new RequestError("model-not-found", message, "model");
  }

  async function chat(exchange: Exchange): Promise<void> {
    const request = parseChatRequest(await readJson(exchange, maxBodyBytes), exchange.req.headers);
    const agent = agentFor(request.model);
    request.facts = overDefaults((await coreOf(agent).sources()).setup.config, defaults, request.facts);
    exchange.logged.agent = agent.id;
    if (turns >= maxConcurrentTurns) {
      const message = `The limit on turns at once is ${maxConcurrentTurns}. Try again, or raise serve.maxConcurrentTurns.`;
      throw new RequestError("too-many-turns", message);
    }
    turns++;
    const notices = await complete(coreOf(agent), request, exchange).finally(() => turns--);
    // A front end shows no notices, so the operator hears of each once. Its message may quote a file.
    for (const { level, code, path, fix } of notices) {
      const key = `${agent.id} ${code} ${path}`;
      if (level !== "info" && !noticed.has(key)) log(level, "notice", { agent: agent.id, code, path, fix });
      noticed.add(key);
    }
  }

  const routes: Route[] = [
    { method: "POST", path: "/v1/chat/completions", answer: chat },
    {
      method: "GET",
      path: "/v1/models",
      answer: ({ res }) => sendJson(res, 200, { object: "list", data: [...agents.values()].map(modelOf) }),
    },
    { method: "GET", path: "/v1/models/", answer: ({ res }, id) => sendJson(res, 200, modelOf(agentFor(id))) },
    {
      method: "POST",
      path: "/v1/render",
      async answer(exchange) {
        const body = await readJson(exchange, maxBodyBytes);
        sendJson(exchange.res, 200, await render(agentFor, body, exchange.req.headers, defaults));
      },
    },
    {
      method: "GET",
      path: "/health",
      async answer({ res }) {
        await checkStore(store);
        sendJson(res, 200, { status: "ok", turns });
      },
    },
  ];

  return async (exchange) => {
    const { req, res, logged } = exchange;
    const [target = "", query] = (req.url ?? "").split("?");
    const wanted = target.replace(/\/$/, "");
    const route = routes.find(({ path }) => (path.endsWith("/") ? wanted.startsWith(path) : wanted === path));
    if (!route) {
      const known = routes.flatMap(({ method, path }) => (path.endsWith("/") ? [] : `${method} ${path}`));
      throw new RequestError("not-found", `There is no such endpoint. Use one of: ${known.join(", ")}.`);
    }
    logged.path = route.path;
    if ((req.method === "HEAD" ? "GET" : req.method) !== route.method) {
      res.setHeader("allow", route.method);
      throw new RequestError("method-not-allowed", `${route.path} takes ${route.method}.`);
    }
    // "?sender=guest" must not be served as the owner.
    if (query && route.method === "POST")
      throw new RequestError("bad-request", `${route.path} takes no query. Put the fields in the body.`);
    await route.answer(exchange, wanted.slice(route.path.length));
  };
}
