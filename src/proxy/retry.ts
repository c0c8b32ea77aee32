import { BOUND_THINKING, TEMPLATE } from "../models/errors.js";
import type { Attempt, Retry } from "./attempt.js";
import { withoutReasoning } from "./body.js";
import type { Answer, Call } from "./call.js";
import { readRequest } from "./request.js";

/** How to send a request again, where it may have failed for the proxy's sake. Each way is tried once. */
export async function retryAfter(
  answer: Answer,
  call: Call,
  { forecast, suspect }: Attempt,
  tried: Retry,
): Promise<Retry | undefined> {
  if (![400, 413, 422, 500].includes(answer.status)) return undefined;
  const error = await answer.text().catch(() => "");
  if (answer.status === 500 && !TEMPLATE.test(error)) return undefined;
  // Reasoning that was signed after a note does not fit the client's own prefix either.
  if (!tried.unsigned && BOUND_THINKING.test(error) && withoutReasoning(readRequest(call)))
    return { ...tried, unsigned: true };
  return !tried.refusal && suspect && forecast.sent !== "unchanged" ? { refusal: suspect } : undefined;
}
