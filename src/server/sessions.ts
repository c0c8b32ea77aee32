import * as z from "zod/mini";
import type { Agent, TurnFacts } from "../index.js";
import { stated } from "../text/values.js";
import { RequestError } from "./errors.js";
import { id, name, parseFields } from "./fields.js";
import { type Endpoint, json, readJson } from "./http.js";

const who = { model: z.optional(name), user: z.optional(id) };
const listing = z.strictObject({
  ...who,
  limit: z.optional(z.string().check(z.regex(/^[1-9]\d*$/, "expected a number"))),
});
const pruning = z.strictObject({ ...who, older_than: z.optional(name), dry_run: z.optional(z.boolean()) });

const queryOf = <Schema extends z.ZodMiniObject>(schema: Schema, { url, headers }: Request): z.infer<Schema> =>
  parseFields(schema, Object.fromEntries(new URL(url).searchParams), headers);

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new RequestError("bad-request", "The path is not percent-encoded. Encode the key or the id.");
  }
}

/** The endpoints that manage sessions and users. With `user`, a request reaches only that user's sessions. */
export function sessionRoutes(
  agents: readonly Agent[],
  agentFor: (model?: string) => Agent,
  maxBodyBytes: number,
): Endpoint[] {
  function scope(request: Request): [Agent, TurnFacts] {
    const { model, user } = queryOf(z.strictObject(who), request);
    return [agentFor(model), user === undefined ? {} : { user: { id: user } }];
  }
  return [
    {
      method: "GET",
      path: "/v1/sessions",
      async answer(request, exchange) {
        const { model, user, limit = 100 } = queryOf(listing, request);
        const data = await agentFor(model).sessions.list(stated({ user, limit: Number(limit) }));
        return json({ object: "list", data }, exchange);
      },
    },
    {
      method: "POST",
      path: "/v1/sessions/prune",
      async answer(request, exchange) {
        const body = await readJson(request, exchange, maxBodyBytes);
        const { model, user, older_than: olderThan, dry_run: dryRun } = parseFields(pruning, body, request.headers);
        return json({ deleted: await agentFor(model).sessions.prune(stated({ user, olderThan, dryRun })) }, exchange);
      },
    },
    {
      method: "GET",
      path: "/v1/sessions/",
      async answer(request, exchange, key) {
        const [agent, facts] = scope(request);
        return json({ object: "list", data: await agent.sessions.messages(decoded(key), facts) }, exchange);
      },
    },
    {
      method: "DELETE",
      path: "/v1/sessions/",
      async answer(request, exchange, key) {
        const [agent, facts] = scope(request);
        if (await agent.sessions.delete(decoded(key), facts)) return json({ deleted: [decoded(key)] }, exchange);
        throw new RequestError("unknown-session", "There is no such session.");
      },
    },
    {
      method: "DELETE",
      path: "/v1/users/",
      async answer(request, exchange, user) {
        const { model } = queryOf(z.strictObject({ model: who.model }), request);
        const all = await Promise.all((model ? [agentFor(model)] : agents).map((agent) => agent.forget(decoded(user))));
        return json(
          { deleted: all.flatMap(({ sessions }) => sessions), files: all.flatMap(({ files }) => files) },
          exchange,
        );
      },
    },
  ];
}
