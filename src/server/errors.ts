import { messageOf, ProemError } from "../text/notice.js";

/** An error in what a client sent. `param` names the field. */
export class RequestError extends ProemError {
  readonly param: string | undefined;

  constructor(code: string, message: string, param?: string) {
    super(code, message);
    this.param = param;
  }
}

/** By error code. Any other code gives 500, as an error of the server or its config. */
const STATUS: Record<string, number> = {
  "bad-request": 400,
  "bad-attachment": 400,
  "bad-command": 400,
  "bad-facts": 400,
  "bad-session": 400,
  "context-overflow": 400,
  "message-too-long": 400,
  "no-message": 400,
  "nothing-to-compact": 400,
  unsupported: 400,
  "invalid-api-key": 401,
  "other-audience": 403,
  "wider-audience": 403,
  "model-not-found": 404,
  "not-found": 404,
  "unknown-session": 404,
  "method-not-allowed": 405,
  "body-too-large": 413,
  "too-many-turns": 429,
  disconnected: 499,
  "empty-reply": 502,
  "tool-loop": 502,
  "harness-error": 502,
  "harness-failed": 502,
  "model-declined": 502,
  "reply-too-long": 502,
  "model-timeout": 504,
  "model-refused": 502,
  "model-unavailable": 502,
  "request-refused": 502,
  "no-summary": 502,
  "stale-reasoning": 502,
  "cannot-write": 503,
  "lock-lost": 503,
  "shutting-down": 503,
  "store-unavailable": 503,
  "store-unusable": 503,
};

const TYPES: Record<number, string> = { 401: "authentication_error", 403: "permission_error", 429: "rate_limit_error" };

export interface Failure {
  status: number;
  error: { message: string; type: string; param: string | null; code: string };
}

/** An error in OpenAI's shape. */
export function failureOf(error: unknown): Failure {
  const code = error instanceof ProemError ? error.code : "internal-error";
  const status = STATUS[code] ?? 500;
  return {
    status,
    error: {
      message: messageOf(error),
      type: TYPES[status] ?? (status < 500 ? "invalid_request_error" : "server_error"),
      param: (error instanceof ProemError && (error as RequestError).param) || null,
      code: ["context-overflow", "message-too-long"].includes(code)
        ? "context_length_exceeded"
        : code.replaceAll("-", "_"),
    },
  };
}
