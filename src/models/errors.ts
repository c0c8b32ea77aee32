import { clip } from "../text/clip.js";
import { parseJson } from "../text/json.js";
import { messageOf, ProemError } from "../text/notice.js";
import { oneLine } from "../text/quote.js";
import { valueAt } from "../text/values.js";
import type { Connection } from "./api.js";

/** The ways in which providers and gateways say that a request does not fit. */
const OVERFLOW = new RegExp(
  [
    /(prompt|input) (is )?too long|prompt exceeds|request_too_large|reduce the length of the messages/,
    /context.?(length|window|size).?(is )?exceed|exceed_context_size|maximum (context|prompt|allowed input) length/,
    /(exceeds?|greater than|longer than) (the )?(available |model'?s )?context (window|size|limit|length)/,
    /input token count.{0,40}exceeds|(model )?token limit exceeded|exceeded model token limit|too many (input )?tokens/,
    /range of input length|token count.{0,20}exceeds the limit|configured context size/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "i",
);
/** Bedrock words a rate limit as "too many tokens" too. */
const THROTTLED = /throttl|rate.?limit|too many requests|please wait/i;
const OUT_OF_CREDIT = /insufficient_quota|credit_balance|spend_limit|PerDay/i;
export const BOUND_THINKING =
  /thinking.{0,120}(signature|prefix|bound|binding|cannot be modified)|(signature|prefix).{0,120}thinking|invalid_encrypted_content|encrypted content|thought.signature/i;
/** llama.cpp answers 500 when a chat template rejects the messages. */
export const TEMPLATE = /jinja|raise_exception|system message must|roles? must alternate|unexpected (message )?role/i;
/** A gateway's error page can be long, and says nothing more after this. */
const MAX_READ_CHARS = 4000;

/** `model-unavailable` is temporary. `request-refused` is about the body, and `model-refused` about all else. */
export type ModelErrorCode =
  | "model-unavailable"
  | "context-overflow"
  | "stale-reasoning"
  | "request-refused"
  | "model-refused"
  | "model-declined"
  | "model-timeout"
  | "reply-too-long";

export class ModelError extends ProemError {
  declare readonly code: ModelErrorCode;
  retryAfterMs: number | undefined;
}

function retryAfterMs(headers: Record<string, string>, body: string): number | undefined {
  const after = headers["retry-after"] ?? "";
  const waits = [
    Number.parseFloat(headers["retry-after-ms"] ?? ""),
    after ? Number(after) * 1000 : Number.NaN,
    Date.parse(after) - Date.now(),
    // Gemini puts it in the body.
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000,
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
  if ((status === 413 || (status !== 429 && OVERFLOW.test(text))) && !THROTTLED.test(text)) return "context-overflow";
  if (status === 400 || status === 422 || (status === 500 && TEMPLATE.test(text)))
    return BOUND_THINKING.test(text) ? "stale-reasoning" : "request-refused";
  const temporary = shouldRetry ? shouldRetry === "true" : !status || status >= 500 || [408, 409, 429].includes(status);
  return temporary ? "model-unavailable" : "model-refused";
}

function fixFor(kind: ModelErrorCode, status: number, baseURL?: string): string {
  if (kind === "model-declined")
    return "That reply was not kept, and none of its calls ran. Reword the message, or use another model.";
  if (kind === "context-overflow") return "Send less, or set the model's contextWindow so that Proem can fit it.";
  if (status === 401) return "Check the key.";
  if (status === 403) return "Check the key's rights.";
  if (status === 404) return "Check the model's id and baseUrl.";
  if (status >= 300 && status < 400) return "Proem follows no redirect, so set baseUrl to the final address.";
  return kind === "model-unavailable" && !status && baseURL
    ? `Check that ${new URL(baseURL).host} serves this API.`
    : "";
}

/** Sorts a provider's failure by what can be done about it. The message never holds a key. */
export function toModelError(error: unknown, ref: string, connection: Partial<Connection> = {}): ModelError {
  const { apiKey = "", baseURL, headers = {} } = connection;
  // Vercel's gateway wraps the error that has the response.
  const answered = [error, valueAt(error, ["cause"])].find((one) => valueAt(one, ["responseHeaders"]));
  const { responseBody = "", responseHeaders = {} } = (answered ?? error ?? {}) as {
    responseBody?: string;
    responseHeaders?: Record<string, string>;
  };
  const status = statusOf(error);
  const plain = typeof error === "object" && !(error instanceof Error) ? JSON.stringify(error) : "";
  // OpenRouter says only that its provider failed, and has that provider's own words apart.
  const upstream =
    valueAt(error, ["metadata", "raw"]) ?? valueAt(parseJson(responseBody), ["error", "metadata", "raw"]);
  const own = String(valueAt(error, ["message"]) || responseBody || plain || messageOf(error) || "no reason was given");
  const said = upstream ? `${own}: ${typeof upstream === "string" ? upstream : JSON.stringify(upstream)}` : own;
  const text = `${said} ${plain || responseBody}`.slice(0, MAX_READ_CHARS);
  const kind = error instanceof ModelError ? error.code : kindOf(status, text, responseHeaders["x-should-retry"]);
  const secrets = [apiKey, ...Object.values(headers).flatMap((value) => [value, value.replace(/^\w+ /, "")])];
  const safe = secrets.reduce((rest, secret) => (secret.length < 4 ? rest : rest.replaceAll(secret, "[hidden]")), said);
  const cause = clip(oneLine(safe), 400).replace(/\.$/, "");
  const failure = new ModelError(
    kind,
    `${ref} failed${status ? ` with ${status}` : ""}: ${cause}. ${fixFor(kind, status, baseURL)}`.trim(),
  );
  failure.retryAfterMs = retryAfterMs(responseHeaders, plain || responseBody);
  return failure;
}
