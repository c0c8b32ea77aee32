import { setTimeout as sleep } from "node:timers/promises";
import { resolveSecret } from "../config/secrets.js";
import type { Setup } from "../config/setup.js";
import { codeOf, ProemError } from "../text/notice.js";
import type { Log } from "./log.js";
import { checkToken } from "./token.js";

const WAITS_MS = [500, 2000, 8000];
const TIMEOUT_MS = 10_000;

interface WebhookEvent {
  type: "reply" | "message" | "error";
  agent: string;
  session: string;
  [field: string]: unknown;
}

/** Posts an event, and throws if it was not taken. */
export type Webhook = (event: WebhookEvent) => Promise<void>;

/** Why one try failed, in words that hold no part of the address, whose path is often a secret. */
async function post(
  url: URL,
  headers: Headers,
  body: string,
): Promise<{ cause: string; passing: boolean } | undefined> {
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const {
      ok,
      status,
      body: answer,
    } = await fetch(url, { method: "POST", headers, body, redirect: "manual", signal });
    await answer?.cancel().catch(() => undefined);
    return ok ? undefined : { cause: `status ${status}`, passing: status >= 500 || status === 408 || status === 429 };
  } catch (error) {
    return { cause: codeOf((error as Error).cause) ?? "no answer", passing: true };
  }
}

/** The configured webhook, if there is one. `hurry` ends its retries. */
export function webhookOf(setup: Setup, log: Log, hurry: AbortSignal): Webhook | undefined {
  const { webhook } = setup.config.serve ?? {};
  if (!webhook) return undefined;
  const url = URL.parse(webhook.url ?? "");
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new ProemError(
      "bad-config",
      "serve.webhook.url must be an http or https URL with no user or password in it.",
    );
  const token = resolveSecret(webhook.token, "serve.webhook.token", setup)?.trim();
  if (token) checkToken(token, "serve.webhook.token");
  const headers = new Headers({
    "content-type": "application/json",
    ...(token && { authorization: `Bearer ${token}` }),
  });

  return async (event) => {
    const id = crypto.randomUUID();
    const body = JSON.stringify({ id, ...event });
    const about = { id, type: event.type, agent: event.agent, session: event.session };
    for (let attempts = 1; ; attempts++) {
      const failure = await post(url, headers, body);
      if (!failure) return log("info", "webhook", { ...about, attempts });
      const waitMs = WAITS_MS[attempts - 1];
      if (!failure.passing || waitMs === undefined || hurry.aborted) {
        log("error", "webhook-failed", { ...about, attempts, cause: failure.cause });
        throw new Error(`The message was not delivered (${failure.cause}).`);
      }
      await sleep(waitMs, undefined, { signal: hurry }).catch(() => undefined);
    }
  };
}
