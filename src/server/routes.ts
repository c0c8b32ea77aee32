import type { Agent, ConverseRequest, ConverseResult, Store, TurnFacts } from "../index.js";
import { literal } from "../text/quote.js";
import { ignoredNotice, parseChatRequest } from "./chat-request.js";
import { complete } from "./completions.js";
import { RequestError } from "./errors.js";
import type { Endpoint, Exchange, RequestHandler } from "./http.js";
import { json, readJson } from "./http.js";
import { log } from "./log.js";
import { render } from "./render.js";
import { sessionRoutes } from "./sessions.js";

export interface Service {
  /** The default agent is the first. */
  agents: Map<string, Agent>;
  store: Store;
  defaults: TurnFacts;
  maxBodyBytes: number;
  maxConcurrentTurns: number;
}

/** Throws unless the store can be read and written. */
export async function checkStore(store: Store): Promise<void> {
  await store.get("health");
  await store.check?.();
}

/** Answers a load balancer that cannot send the token. The cause of a failure names the database, so it is left out. */
export async function probe(store: Store, exchange: Exchange): Promise<Response> {
  const status = await checkStore(store).then(
    () => 200,
    () => 503,
  );
  Object.assign(exchange.logged, { path: "/health", status });
  return json({ status: status === 200 ? "ok" : "unavailable" }, exchange, status);
}

/** Gives a handler for any request which has the token. */
export function router(service: Service): RequestHandler {
  const { agents, store, defaults, maxBodyBytes, maxConcurrentTurns } = service;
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

  async function converse(agent: Agent, request: ConverseRequest, ignored: string[]): Promise<ConverseResult> {
    if (turns >= maxConcurrentTurns) {
      const message = `The limit on turns at once is ${maxConcurrentTurns}. Try again, or raise serve.maxConcurrentTurns.`;
      throw new RequestError("too-many-turns", message);
    }
    turns++;
    const result = await agent.converse(request).finally(() => turns--);
    if (ignored.length) result.notices.push(ignoredNotice(ignored));
    // A front end shows no notices, so the operator hears of each once. Its message may quote a file.
    for (const { level, code, path, fix } of result.notices) {
      const key = `${agent.id} ${code} ${path}`;
      if (level !== "info" && !noticed.has(key)) log(level, "notice", { agent: agent.id, code, path, fix });
      noticed.add(key);
    }
    return result;
  }

  async function chat(request: Request, exchange: Exchange): Promise<Response> {
    const asked = parseChatRequest(await readJson(request, exchange, maxBodyBytes), request.headers);
    const agent = agentFor(asked.model);
    const facts = await agent.withDefaults(defaults, asked.facts);
    exchange.logged.agent = agent.id;
    return complete((turn) => converse(agent, turn, asked.ignored), { ...asked, facts }, exchange);
  }

  const routes: Endpoint[] = [
    { method: "POST", path: "/v1/chat/completions", answer: chat },
    {
      method: "GET",
      path: "/v1/models",
      answer: (_, exchange) => json({ object: "list", data: [...agents.values()].map(modelOf) }, exchange),
    },
    {
      method: "GET",
      path: "/v1/models/",
      answer: (_, exchange, id) => json(modelOf(agentFor(id)), exchange),
    },
    {
      method: "POST",
      path: "/v1/render",
      async answer(request, exchange) {
        const body = await readJson(request, exchange, maxBodyBytes);
        return json(await render(agentFor, body, request.headers, defaults), exchange);
      },
    },
    ...sessionRoutes([...agents.values()], agentFor, maxBodyBytes),
    {
      method: "GET",
      path: "/health",
      async answer(_, exchange) {
        await checkStore(store);
        return json({ status: "ok", turns }, exchange);
      },
    },
  ];

  return async (request, exchange) => {
    const { pathname, search } = new URL(request.url);
    const wanted = pathname.replace(/\/$/, "");
    const method = request.method === "HEAD" ? "GET" : request.method;
    const atPath = routes.filter(({ path }) => (path.endsWith("/") ? wanted.startsWith(path) : wanted === path));
    const route = atPath.find((one) => one.method === method) ?? atPath[0];
    if (!route) {
      const known = routes.flatMap(({ method, path }) => (path.endsWith("/") ? [] : `${method} ${path}`));
      throw new RequestError("not-found", `There is no such endpoint. Use one of: ${known.join(", ")}.`);
    }
    exchange.logged.path = route.path;
    if (method !== route.method) {
      exchange.headers.allow = atPath.map((one) => one.method).join(", ");
      throw new RequestError("method-not-allowed", `${route.path} takes ${exchange.headers.allow}.`);
    }
    // "?sender=guest" must not be served as the owner.
    if (search && route.method === "POST")
      throw new RequestError("bad-request", `${route.path} takes no query. Put the fields in the body.`);
    return route.answer(request, exchange, wanted.slice(route.path.length));
  };
}
