import { LRUCache } from "lru-cache";
import type { CacheTerms } from "../ledger/cost.js";
import { planRenewal, renewalAt } from "../ledger/expiry.js";
import { applyEntry } from "../ledger/state.js";
import { Pauses } from "../session/pauses.js";
import { merge, valueAt } from "../text/values.js";
import { wireOfApi } from "../wire/detect.js";
import type { ModelSettings } from "../wire/model.js";
import { canRenew, factsOf } from "../wire/model.js";
import type { Json, Usage } from "../wire/wire.js";
import { type Repair, repair } from "./body.js";
import type { Call } from "./call.js";
import type { Conversations } from "./conversations.js";
import { readExactly } from "./exact-json.js";
import { charsOf, forgetFingerprints } from "./fingerprint.js";
import type { ProxyHead } from "./head.js";
import { ledgerOf, storable } from "./head.js";
import { type RepairPlan, termsOf } from "./plan.js";
import { type ClientRequest, readRequest, textOf } from "./request.js";

const POLL_MS = 500;
const TIMEOUT_MS = 20_000;
const MAX_AT_ONCE = 16;
/** Of the bodies that wait in memory, with their keys, to be sent again. */
const MAX_BYTES = 16 * 1024 * 1024;

/** What is needed to renew a request, besides the client's body and the stored head. */
export interface Renewable {
  slot: string;
  conversation: string;
  head: Pick<ProxyHead, "id" | "key">;
  plan: Pick<RepairPlan, "known" | "extends" | "refused" | "marks">;
  askedAt?: number;
  dueAt: number;
  model: ModelSettings;
  terms: CacheTerms;
  /** The share of it that all conversations with its tools and system text have. */
  headShare: number;
}

interface Waiting extends Renewable {
  call: Omit<Call, "send">;
  onSent(status: number, usage?: Usage): void;
}

/** Claude takes no request for no output with a thinking budget, a format or a forced tool. */
export function isRenewable({ model, body }: ClientRequest): boolean {
  const at = (path: string): unknown => valueAt(body, path.split("."));
  const barred =
    at("thinking.type") === "enabled" ||
    at("output_config.format") ||
    body.output_format ||
    ["any", "tool"].includes(String(at("tool_choice.type")));
  return canRenew(model) && !barred && !body.background;
}

function noOutput({ model, call, plan }: Waiting, head: ProxyHead): string {
  const { text = textOf(call.body) ?? "" } = repair(readRequest(call) as ClientRequest, { ...plan, head });
  const { value, write } = readExactly(text);
  forgetFingerprints();
  const { stream: _, stream_options: __, ...body } = value as Json;
  const fields = model.api === "anthropic-messages" ? { max_tokens: 0 } : { prompt_cache_options: { prewarm: true } };
  return write(merge(body, fields));
}

/** Of the heads with one model and one set of tools, only the latest is kept warm. */
export const slotOf = (conversation: string, { model, key }: ProxyHead): string => `${conversation} ${model} ${key}`;

export function renewableOf(
  request: ClientRequest,
  conversation: string,
  { head, ...plan }: RepairPlan,
  { model, draft }: Repair,
): Renewable | undefined {
  const headChars = charsOf([...draft.tools, ...draft.system]);
  const chars = headChars + charsOf(draft.messages);
  // Prose has at most about a token for three characters.
  if (chars < 3 * (factsOf(model).minCacheTokens ?? 0)) return undefined;
  const terms = termsOf(request);
  return {
    slot: slotOf(conversation, head),
    conversation,
    head: { id: head.id, key: head.key },
    plan,
    askedAt: head.ledger.asked?.at,
    dueAt: head.ledger.pauses.length ? renewalAt(ledgerOf(head), terms) : Number.POSITIVE_INFINITY,
    model,
    terms,
    headShare: headChars / chars,
  };
}

/** Renews the caches of paused conversations while that pays. It never keeps a process from ending. */
export class Warmer {
  readonly #conversations: Conversations;
  readonly #onError: (error: unknown) => void;
  readonly #pauses = new Pauses();
  readonly #waiting = new LRUCache<string, Waiting>({
    maxSize: MAX_BYTES,
    sizeCalculation: ({ call }) => call.body.length,
  });
  #timer?: ReturnType<typeof setInterval>;
  #running = 0;

  constructor(conversations: Conversations, onError: (error: unknown) => void) {
    [this.#conversations, this.#onError] = [conversations, onError];
  }

  watch(renewable: Renewable, { send: _, ...call }: Call, onSent: Waiting["onSent"]): void {
    const { slot, head, dueAt } = renewable;
    this.#pauses.watch(slot, head.key, dueAt);
    if (!Number.isFinite(dueAt)) return;
    this.#waiting.set(slot, { ...renewable, call, onSent });
    this.#timer ??= setInterval(() => this.#tick(), POLL_MS);
    // Only Node's timers have this.
    this.#timer.unref?.();
  }

  /** A new request has come, so the one before it is not sent again. */
  forget(slot: string): void {
    this.#waiting.delete(slot);
  }

  #tick(): void {
    for (const slot of this.#pauses.takeDue(Date.now(), MAX_AT_ONCE - this.#running)) {
      this.#running++;
      this.#renew(slot)
        .catch(this.#onError)
        .finally(() => this.#running--);
    }
    if (this.#waiting.size) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  async #renew(slot: string): Promise<void> {
    const waiting = this.#waiting.get(slot);
    if (!waiting) return;
    const { conversation, terms, headShare, model } = waiting;
    const wire = wireOfApi(model.api);
    let renewed: ProxyHead | undefined;
    let goesOn = false;
    try {
      // The renewal is stored before it is sent, so that no other process sends it too.
      await this.#conversations.update(conversation, wire, (stored) => {
        // An earlier head holds what the client has withdrawn since, so it is renewed only if the client does go back.
        const head = stored?.heads
          .slice(0, stored.alternates ? undefined : 1)
          .find(
            ({ id, retired, ledger }) => id === waiting.head.id && !retired && ledger.asked?.at === waiting.askedAt,
          );
        const [now, shared] = [Date.now(), this.#pauses.sharesHead(slot) ? headShare : 0];
        const sent = head && planRenewal(ledgerOf(head), terms, { now, shared, awayOdds: this.#pauses.awayOdds });
        if (!stored || !sent) return undefined;
        renewed = { ...head, ledger: storable(applyEntry(ledgerOf(head), { at: now, sent })) };
        return { ...stored, heads: stored.heads.with(stored.heads.indexOf(head), renewed) };
      });
      if (!renewed || this.#waiting.get(slot) !== waiting) return;
      const answer = await waiting.call.renew(noOutput(waiting, renewed), AbortSignal.timeout(TIMEOUT_MS));
      const text = await answer.text();
      const usage = answer.status < 300 ? wire.usage(JSON.parse(text)) : undefined;
      waiting.onSent(answer.status, usage);
      // One that fails, finds no cache, or gets output after all is the last of its pause.
      goesOn = usage !== undefined && usage.output <= 1 && !(/cache/.test(text) && usage.cacheRead < usage.input / 2);
      if (goesOn) this.#pauses.postpone(slot, renewalAt(ledgerOf(renewed), terms));
    } finally {
      if (!goesOn && this.#waiting.get(slot) === waiting) this.#waiting.delete(slot);
    }
  }
}
