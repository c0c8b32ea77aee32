import { BOUND_THINKING, TEMPLATE } from "../models/errors.js";
import { type Repair, repair } from "./body.js";
import type { Conversation, Refusable } from "./conversations.js";
import type { Place } from "./links.js";
import { type Plan, withStale } from "./plan.js";
import type { ClientRequest, HeaderMap } from "./request.js";

/** What the proxy needs of an upstream's answer. */
export interface Answer {
  status: number;
  headers: HeaderMap;
  /** The client can still get the body afterwards. */
  text(): Promise<string>;
}

/** A client's request whose body has been read. */
export interface Call<A extends Answer> {
  url: URL;
  headers: HeaderMap;
  text: string;
  /** Sends it with this body, or else as it came. */
  send(text?: string): Promise<A>;
  /** Sends a request of the proxy's own to the same address, with the same key. It must not hold the client's body. */
  renew(text: string, signal: AbortSignal): Promise<Answer>;
}

/** One request, and what is sent for it. */
export interface Exchange {
  request: ClientRequest;
  place: Place;
  plan: Plan;
  sent: Repair;
  /** Set where the provider refused that, so that the client's original was sent. */
  refusal?: Refusable;
}

/** The provider's words, if it refused a request for its body. */
async function refusalIn(answer: Answer): Promise<string | undefined> {
  if (![400, 413, 422, 500].includes(answer.status)) return undefined;
  const text = await answer.text().catch(() => "");
  return answer.status !== 500 || TEMPLATE.test(text) ? text : undefined;
}

/** Sends the repaired request, and falls back on what the provider will take. `exchange` then says what that was. */
export async function sendRepaired<A extends Answer>(call: Call<A>, exchange: Exchange): Promise<A> {
  const { request, plan, sent } = exchange;
  let answer = await call.send(sent.text);
  let refusal = await refusalIn(answer);
  // The client's original has the same signatures, so it would be refused too.
  if (refusal && BOUND_THINKING.test(refusal) && request.model.api === "anthropic-messages") {
    const retry = {
      ...plan,
      head: withStale(plan.head, 0, request),
      cause: "the provider refused the model's earlier reasoning",
    };
    const unsigned = repair(request, retry);
    if (unsigned.text !== sent.text) {
      Object.assign(exchange, { sent: unsigned, plan: retry });
      answer = await call.send(unsigned.text);
      refusal = await refusalIn(answer);
    }
  }
  if (refusal === undefined || !exchange.sent.text) return answer;
  exchange.refusal = exchange.sent.suspect;
  return call.send();
}

/** A conversation once the provider has taken one more of its requests. */
export function after(
  { place, plan: { head, tainted, refused }, sent, refusal }: Exchange,
  stored?: Conversation,
): Conversation {
  const others = (stored?.heads ?? [])
    .filter(({ id }) => id !== head.id)
    // With no last request, a head is not renewed.
    .map((one) => (tainted.includes(one.id) ? { ...one, ledger: { ...one.ledger, asked: undefined } } : one));
  return {
    heads: refusal ? others : [head, ...others],
    refused: refusal ? [...new Set([...refused, refusal])] : refused,
    altered: place.conversation?.altered || (sent.alters && !refusal),
  };
}
