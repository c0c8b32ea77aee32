import { clip } from "../text/clip.js";
import { messageOf, ProemError } from "../text/notice.js";
import { oneLine } from "../text/quote.js";
import { isRecord } from "../text/values.js";
import type { Connection } from "./api.js";

const OVERFLOW =
  /prompt is too long|context_length_exceeded|exceeds? (the )?(available )?context (window|size|limit)|maximum context length|input token count.*exceeds|exceed_context_size|model_context_window_exceeded/i;
const OUT_OF_CREDIT = /insufficient_quota|credit_balance|spend_limit|PerDay/i;
const SYSTEM_ROLE = /\b(system|developer)\b.{0,80}\b(role|message)|\b(role|message)s?\b.{0,80}\b(system|developer)\b/i;
const BOUND_THINKING = /thinking.{0,120}(signature|prefix|bound|binding)|(signature|prefix).{0,120}thinking/i;

export type FaultKind = "model-unavailable" | "context-overflow" | "system-role" | "stale-reasoning" | "model-refused";

export class ModelError extends ProemError {
  declare readonly code: FaultKind;
  retryAfterMs: number | undefined;
}

function retryAfterMs(headers: Record<string, string>): number | undefined {
  const after = headers["retry-after"] ?? "";
  const waits = [
    Number.parseFloat(headers["retry-after-ms"] ?? ""),
    after ? Number(after) * 1000 : Number.NaN,
    Date.parse(after) - Date.now(),
  ];
  const wait = waits.find((value) => !Number.isNaN(value));
  return wait === undefined ? undefined : Math.max(0, wait);
}

function kindOf(status: number | undefined, text: string, headers: Record<string, string>): FaultKind {
  if (OVERFLOW.test(text)) return "context-overflow";
  if (OUT_OF_CREDIT.test(text) || headers["x-should-retry"] === "false") return "model-refused";
  if (status !== undefined && status >= 400 && status !== 401 && status !== 403) {
    if (BOUND_THINKING.test(text)) return "stale-reasoning";
    // A chat template that rejects the role fails with 500 on llama.cpp.
    if (SYSTEM_ROLE.test(text)) return "system-role";
  }
  const passing = status === undefined || status < 400 || status >= 500 || [408, 409, 429].includes(status);
  return passing || headers["x-should-retry"] === "true" ? "model-unavailable" : "model-refused";
}

const FIXES: Record<number, string> = {
  401: "Check the key.",
  403: "Check the key's rights.",
  404: "Check the model's id and baseUrl.",
};

/** Sorts a provider's failure by what can be done about it. The message never holds a key. */
export function toModelError(error: unknown, ref: string, { apiKey, headers = {} }: Connection): ModelError {
  const {
    statusCode,
    responseBody = "",
    responseHeaders = {},
  } = (isRecord(error) ? error : {}) as {
    statusCode?: number;
    responseBody?: string;
    responseHeaders?: Record<string, string>;
  };
  const said =
    error instanceof Error || typeof error === "string" ? messageOf(error) || responseBody : JSON.stringify(error);
  const kind = kindOf(statusCode, `${said} ${responseBody}`, responseHeaders);
  const secrets = [apiKey, ...Object.values(headers)].filter((secret) => secret.length >= 4);
  const cause = clip(oneLine(secrets.reduce((text, secret) => text.replaceAll(secret, "[hidden]"), said)), 400).replace(
    /\.$/,
    "",
  );
  const fix =
    FIXES[statusCode ?? 0] ?? (kind === "model-unavailable" ? "Check that it is reachable, and try again." : "");
  const failure = new ModelError(
    kind,
    `${ref} failed${statusCode && statusCode >= 400 ? ` with ${statusCode}` : ""}: ${cause}. ${fix}`.trim(),
  );
  failure.retryAfterMs = retryAfterMs(responseHeaders);
  return failure;
}
