import { clip } from "../text/clip.js";
import { messageOf, ProemError } from "../text/notice.js";
import { oneLine } from "../text/quote.js";
import { valueAt } from "../text/values.js";
import type { ModelConnection } from "./api.js";

const OVERFLOW =
  /prompt (is )?too long|context.length.exceeded|(exceeds?|greater than) (the )?(available )?context (window|size|limit|length)|maximum (context|prompt) length|input token count.{0,40}exceeds|exceed_context_size|model_context_window_exceeded|request_too_large|reduce the length of the messages/i;
const OUT_OF_CREDIT = /insufficient_quota|credit_balance|spend_limit|PerDay/i;
const BOUND_THINKING =
  /thinking.{0,120}(signature|prefix|bound|binding|cannot be modified)|(signature|prefix).{0,120}thinking|invalid_encrypted_content|encrypted content|thought.signature/i;
/** llama.cpp answers 500 when a chat template rejects the messages. */
const TEMPLATE = /jinja|raise_exception|system message must|roles? must alternate|unexpected (message )?role/i;
/** A gateway's error page can be long, and says nothing more after this. */
const MAX_READ_CHARS = 4000;

/** `model-unavailable` is temporary. `request-refused` is about the body, and `model-refused` about all else. */
export type ModelErrorCode =
  "model-unavailable" | "context-overflow" | "stale-reasoning" | "request-refused" | "model-refused";

export class ModelError extends ProemError {
  declare readonly code: ModelErrorCode;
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

/** The HTTP status of a failure, or 0. An error inside a stream comes as a plain object that may name one. */
function statusOf(error: unknown): number {
  const named = [valueAt(error, ["statusCode"]), valueAt(error, ["code"])];
  const status = named.find((value): value is number => typeof value === "number" && value >= 300 && value < 600);
  return status ?? (valueAt(error, ["type"]) === "invalid_request_error" ? 400 : 0);
}

function kindOf(status: number, text: string, shouldRetry: string | undefined): ModelErrorCode {
  if (OUT_OF_CREDIT.test(text) || status === 401 || status === 403) return "model-refused";
  if (status !== 429 && OVERFLOW.test(text)) return "context-overflow";
  if (status === 400 || status === 422 || (status === 500 && TEMPLATE.test(text)))
    return BOUND_THINKING.test(text) ? "stale-reasoning" : "request-refused";
  const temporary = shouldRetry ? shouldRetry === "true" : !status || status >= 500 || [408, 409, 429].includes(status);
  return temporary ? "model-unavailable" : "model-refused";
}

function fixFor(kind: ModelErrorCode, status: number, baseURL: string): string {
  if (kind === "context-overflow") return "Send less, or set the model's contextWindow so that Proem can fit it.";
  if (status === 401) return "Check the key.";
  if (status === 403) return "Check the key's rights.";
  if (status === 404) return "Check the model's id and baseUrl.";
  if (status >= 300 && status < 400) return "Proem follows no redirect, so set baseUrl to the final address.";
  return kind === "model-unavailable" && !status ? `Check that ${new URL(baseURL).host} serves this API.` : "";
}

/** Sorts a provider's failure by what can be done about it. The message never holds a key. */
export function toModelError(
  error: unknown,
  ref: string,
  { apiKey, baseURL, headers = {} }: ModelConnection,
): ModelError {
  const { responseBody = "", responseHeaders = {} } = (error ?? {}) as {
    responseBody?: string;
    responseHeaders?: Record<string, string>;
  };
  const status = statusOf(error);
  const plain = typeof error === "object" && !(error instanceof Error) ? JSON.stringify(error) : "";
  const said = String(valueAt(error, ["message"]) || responseBody || plain || messageOf(error));
  const text = `${said} ${plain || responseBody}`.slice(0, MAX_READ_CHARS);
  const kind = kindOf(status, text, responseHeaders["x-should-retry"]);
  const secrets = [apiKey, ...Object.values(headers).flatMap((value) => [value, value.replace(/^\w+ /, "")])];
  const safe = secrets.reduce((rest, secret) => (secret.length < 4 ? rest : rest.replaceAll(secret, "[hidden]")), said);
  const cause = clip(oneLine(safe), 400).replace(/\.$/, "");
  const failure = new ModelError(
    kind,
    `${ref} failed${status ? ` with ${status}` : ""}: ${cause}. ${fixFor(kind, status, baseURL)}`.trim(),
  );
  failure.retryAfterMs = retryAfterMs(responseHeaders);
  return failure;
}
