// All that is worked out before a request is sent. Hundreds may wait for their answers at once, so an attempt holds
// only small values, and whatever needs the body again reads it again.

import { listOf, type Wire } from "../wire/wire.js";
import { draftOf, modelAsked, type Repair, repair } from "./body.js";
import type { Conversation, Refusable } from "./conversations.js";
import type { Place, Trail } from "./links.js";
import { type Plan, planRequest, withStale } from "./plan.js";
import type { Forecast } from "./reports.js";
import type { ClientRequest } from "./request.js";
import type { CacheModel } from "./savings.js";
import { isRenewable, type Renewable, renewableOf, slotOf } from "./warming.js";

export interface AttemptOptions {
  /** The provider has refused this change, so the client's original is sent. */
  refusal?: Refusable;
  /** The provider has refused the earlier reasoning. */
  unsigned?: boolean;
  observe?: boolean;
  warms: boolean;
  /** The provider's cache as it would be for the client's own requests, and for the repaired ones. */
  caches?: { client: CacheModel; repaired: CacheModel };
}

export interface Attempt extends Pick<Repair, "suspect"> {
  wire: Wire;
  trail: Trail;
  /** The request before it, which must no longer be renewed. */
  replaces: string;
  /** It holds reasoning that Claude has signed. */
  signed: boolean;
  forecast: Forecast;
  renewable?: Renewable;
}

/** What a request does to its conversation. */
type Change = (stored?: Conversation) => Conversation;

export interface Prepared {
  attempt: Attempt;
  /** The body to send, where that is not the client's. */
  text?: string;
  /** Works out the parts of `attempt` that sending need not wait for. */
  finish(): Change;
}

function missOf({ cause, edited }: Plan, { refusal, unsigned }: AttemptOptions): string | undefined {
  if (refusal) return "the provider refused the repaired request, so the original was sent";
  if (unsigned) return "the provider refused the model's earlier reasoning";
  return cause ?? (edited ? "an earlier message was changed or taken out" : undefined);
}

const changeBy =
  ({ head, tainted, refused }: Plan, altered: boolean, refusal?: Refusable): Change =>
  (stored) => {
    const others = (stored?.heads ?? [])
      .filter(({ id }) => id !== head.id)
      // With no last request, a head is not renewed.
      .map((one) => (tainted.includes(one.id) ? { ...one, ledger: { ...one.ledger, asked: undefined } } : one));
    if (refusal) return { heads: others, refused: [...new Set([...refused, refusal])], altered };
    return { heads: [head, ...others], refused, altered };
  };

export function attemptOf(request: ClientRequest, place: Place, options: AttemptOptions): Prepared {
  const { refusal, unsigned, observe, warms, caches } = options;
  const { wire, scope } = request;
  const now = Date.now();
  const renews = warms && !refusal && isRenewable(request);
  const plan = planRequest(request, place, { now, renews });
  if (unsigned) plan.head = withStale(plan.head, 0, request);
  const repaired = repair(request, plan);
  const own = { model: modelAsked(request), draft: draftOf(request) };
  const { model, draft } = refusal ? own : repaired;
  const text = observe || refusal ? undefined : repaired.text;
  const attempt: Attempt = {
    wire,
    trail: place.trail,
    replaces: slotOf(place.formerId ?? place.trail.id, plan.head),
    suspect: repaired.suspect,
    signed:
      model.api === "anthropic-messages" &&
      draft.messages.some(({ content }) => listOf(content).some(({ type }) => String(type).endsWith("thinking"))),
    forecast: {
      model: observe ? own.model : model,
      sent: !text ? "unchanged" : plan.head.notes.length ? "noted" : "marked",
      miss: missOf(plan, options),
      observed: observe,
    },
  };
  const altered = place.conversation?.altered || (repaired.alters && !refusal);
  function finish(): Change {
    attempt.forecast.estimates = caches && {
      client: caches.client.estimate(scope, wire, own.model, own.draft, now),
      repaired: caches.repaired.estimate(scope, wire, model, draft, now),
    };
    attempt.renewable = renews ? renewableOf(request, place.trail.id, plan, repaired) : undefined;
    return changeBy(plan, altered, refusal);
  }
  return { attempt, text, finish };
}
