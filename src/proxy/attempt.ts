// All that is worked out before a request is sent. Hundreds may wait for their answers at once, so an attempt holds
// only small values, and whatever needs the body again reads it again.

import { wireOfApi } from "../wire/detect.js";
import type { Wire } from "../wire/wire.js";
import { draftOf, modelAsked, type Repair, repair, withoutReasoning } from "./body.js";
import type { Call } from "./call.js";
import type { Conversation, Refusable } from "./conversations.js";
import type { Place, Trail } from "./links.js";
import type { Openings } from "./openings.js";
import { planRequest, type RepairPlan, withStale } from "./plan.js";
import type { RequestForecast } from "./reports.js";
import { type ClientRequest, modelAt } from "./request.js";
import type { CacheModel } from "./savings.js";
import { isRenewable, type Renewable, renewableOf, slotOf } from "./warming.js";

export interface Retry {
  /** The provider has refused this change, so the client's original is sent. */
  refusal?: Refusable;
  /** The provider has refused the earlier reasoning. */
  unsigned?: boolean;
}

export interface AttemptOptions extends Retry {
  observe?: boolean;
  warms: boolean;
  openings: Openings;
  /** The provider's cache as it would be for the client's own requests, and for the repaired ones. */
  caches?: { client: CacheModel; repaired: CacheModel };
}

export interface Attempt extends Partial<Pick<Repair, "suspect">> {
  wire: Wire;
  /** Absent for a request that is part of no conversation. */
  trail?: Trail;
  /** The request before it, which must no longer be renewed. */
  replaces?: string;
  forecast: RequestForecast;
  renewable?: Renewable;
}

/** What a request does to its conversation. */
type ConversationUpdate = (stored?: Conversation) => Conversation;

export interface PreparedAttempt {
  attempt: Attempt & { trail: Trail };
  /** The body to send, where that is not the client's. */
  text?: string;
  /** Works out the parts of `attempt` that sending need not wait for. */
  finish(): ConversationUpdate;
}

function causeOf({ cause, edited }: RepairPlan, { refusal, unsigned }: AttemptOptions): string | undefined {
  if (refusal) return "the provider refused the repaired request, so the original was sent";
  if (unsigned) return "the provider refused the model's earlier reasoning";
  return cause ?? (edited ? "an earlier message was changed or taken out" : undefined);
}

const changeBy =
  ({ head, losesCredential, refused, breaks }: RepairPlan, altered: boolean, refusal?: Refusable): ConversationUpdate =>
  (stored) => {
    const { heads = [], alternates: did } = stored ?? {};
    const alternates = did || heads.slice(1).some(({ id }) => id === head.id);
    const others = heads
      .filter(({ id }) => id !== head.id)
      .map((one) => (losesCredential ? { ...one, retired: true } : one));
    if (refusal) return { heads: others, refused: [...new Set([...refused, refusal])], altered, breaks, alternates };
    return { heads: [head, ...others], refused, altered, breaks, alternates };
  };

/** Stands for a request that is sent as it came, so that it gets a report too. */
export function passing(call: Call, miss: string, observed?: boolean): Attempt {
  const model = modelAt(call);
  return { wire: wireOfApi(model.api), forecast: { model, sent: "unchanged", miss, observed } };
}

export function attemptOf(request: ClientRequest, place: Place, options: AttemptOptions): PreparedAttempt {
  const { refusal, unsigned, observe, warms, caches, openings } = options;
  const { wire, scope } = request;
  const now = Date.now();
  const renews = warms && !refusal && isRenewable(request);
  const plan = planRequest(request, place, { now, renews });
  if (!place.conversation && !refusal && !unsigned) plan.marks = openings.markingOf(request);
  else openings.wentOn(request);
  if (unsigned) plan.head = withStale(plan.head, 0, request);
  const repaired = repair(request, plan);
  const own = { model: modelAsked(request), draft: draftOf(request) };
  const { model, draft } = refusal ? own : repaired;
  const original = refusal && unsigned ? withoutReasoning(request) : undefined;
  const text = observe ? undefined : refusal ? original : repaired.text;
  const attempt: PreparedAttempt["attempt"] = {
    wire,
    trail: place.trail,
    replaces: slotOf(place.formerId ?? place.trail.id, plan.head),
    suspect: repaired.suspect,
    forecast: {
      model: observe ? own.model : model,
      sent: !text ? "unchanged" : plan.head.notes.length && !refusal ? "noted" : "marked",
      miss: causeOf(plan, options),
      observed: observe,
    },
  };
  const altered = place.conversation?.altered || (repaired.alters && !refusal);
  function finish(): ConversationUpdate {
    attempt.forecast.estimates = caches && {
      client: caches.client.estimate(scope, wire, own.model, own.draft, now),
      repaired: caches.repaired.estimate(scope, wire, model, draft, now),
    };
    attempt.renewable =
      renews && plan.marks === "all" ? renewableOf(request, place.trail.id, plan, repaired) : undefined;
    return changeBy(plan, altered, refusal);
  }
  return { attempt, text, finish };
}
