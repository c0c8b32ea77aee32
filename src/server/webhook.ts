import { setTimeout as sleep } from "node:timers/promises";
import { workspaceSuffix } from "../disk/scope.js";
import type { Settings, Store } from "../index.js";
import { checkToken } from "../net/http.js";
import type { Post } from "../net/posts.js";
import { unlessAborted } from "../text/abort.js";
import { codeOf, ProemError } from "../text/notice.js";
import { log } from "./log.js";
import { Outbox, type PostFailure } from "./outbox.js";

const WAITS_MS = [500, 2000, 8000];
const TIMEOUT_MS = 10_000;

interface WebhookEvent {
  type: "reply" | "message" | "error";
  agent: string;
  session: string;
  [field: string]: unknown;
}

/** Posts an event, and throws if it was neither taken nor queued. */
export type Webhook = (event: WebhookEvent) => Promise<void>;

export interface WebhookSender {
  send: Webhook;
  /** Starts to queue these agents' posts, and to send those that an earlier run left. */
  openOutboxes(agents: Map<string, { workspace: string }>): void;
  closeOutboxes(): Promise<unknown>;
}

/** Why one try failed, in words that hold no part of the address, whose path is often a secret. */
async function postTo(url: URL, headers: Headers, body: string): Promise<PostFailure | undefined> {
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const answer = await fetch(url, { method: "POST", headers, body, redirect: "manual", signal });
    await answer.body?.cancel().catch(() => undefined);
    const { ok, status } = answer;
    return ok ? undefined : { cause: `status ${status}`, temporary: status >= 500 || status === 408 || status === 429 };
  } catch (error) {
    return { cause: codeOf((error as Error).cause) ?? "no answer", temporary: true };
  }
}

/** The configured webhook, if there is one. `hurry` ends its tries. */
export function webhookOf(setup: Settings, store: Store, hurry: AbortSignal): WebhookSender | undefined {
  const { webhook } = setup.config.serve ?? {};
  if (!webhook) return undefined;
  const url = URL.parse(webhook.url ?? "");
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new ProemError(
      "bad-config",
      "serve.webhook.url must be an http or https URL with no user or password in it.",
    );
  const token = setup.secret(webhook.token, "serve.webhook.token")?.trim();
  if (token) checkToken(token, "serve.webhook.token");
  const headers = new Headers({
    "content-type": "application/json",
    ...(token && { authorization: `Bearer ${token}` }),
  });

  const outboxes = new Map<string, Outbox>();
  const shutDown: PostFailure = { cause: "the server is shutting down", temporary: true };
  const attempt = async ({ body }: Post): Promise<PostFailure | undefined> =>
    hurry.aborted ? shutDown : unlessAborted(postTo(url, headers, body), hurry).catch(() => shutDown);

  /** A `message` call is never queued: its model is told of the failure, and may send it again. */
  async function queue(post: Post): Promise<boolean> {
    const outbox = post.about.type === "message" ? undefined : outboxes.get(post.about.agent);
    try {
      await outbox?.add(post);
      return Boolean(outbox);
    } catch {
      // The post may be the very report that the store is down, so it is tried again from memory.
      return false;
    }
  }

  async function send(event: WebhookEvent): Promise<void> {
    const id = crypto.randomUUID();
    const about = { id, type: event.type, agent: event.agent, session: event.session };
    const post = { about, body: JSON.stringify({ id, ...event }), madeAt: Date.now() };
    for (let attempts = 1; ; attempts++) {
      const failure = await attempt(post);
      if (!failure) return log("info", "webhook", { ...about, attempts });
      const { cause, temporary } = failure;
      if (temporary && (await queue(post))) return log("warning", "webhook-queued", { ...about, cause });
      const waitMs = WAITS_MS[attempts - 1];
      if (!temporary || waitMs === undefined || hurry.aborted) {
        log("error", "webhook-failed", { ...about, attempts, cause });
        throw new Error(`The message was not delivered (${cause}).`);
      }
      await sleep(waitMs, undefined, { signal: hurry }).catch(() => undefined);
    }
  }

  return {
    send,
    openOutboxes(agents) {
      for (const [id, { workspace }] of agents)
        outboxes.set(id, new Outbox(store, id + workspaceSuffix(store, workspace), attempt));
    },
    closeOutboxes: () => Promise.all([...outboxes.values()].map((outbox) => outbox.close())),
  };
}
