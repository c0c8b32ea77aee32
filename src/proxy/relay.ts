import { memoryStore } from "../store/memory-store.js";
import type { DocumentStore } from "../store/store.js";
import type { Notice } from "../text/notice.js";
import { messageOf } from "../text/notice.js";
import { factsOf } from "../wire/model.js";
import type { Usage, Wire } from "../wire/wire.js";
import { draftOf, modelAsked, repair } from "./body.js";
import { Conversations } from "./conversations.js";
import { Documents } from "./documents.js";
import type { Answer, Call, Exchange } from "./exchange.js";
import { after, sendRepaired } from "./exchange.js";
import { charsOf } from "./fingerprint.js";
import { addLink, placeOf, type Trail } from "./links.js";
import { planRequest, termsOf } from "./plan.js";
import type { Forecast, ProxyReport } from "./reports.js";
import { reportOf } from "./reports.js";
import { readRequest } from "./request.js";
import { CacheModel } from "./savings.js";
import { isRenewable, Warmer } from "./warming.js";
import { ReplyWatcher } from "./watch.js";

export interface RelayOptions {
  /** Where the frozen texts are kept. Default: this process's memory. */
  store?: DocumentStore;
  /** Renews a paused conversation's cache while that pays. It holds the last request, with its key, in memory. */
  warm?: boolean;
  /** Sends each request as it is, and reports what a repair would have saved. It uses no `store`. */
  observe?: boolean;
  onReport?(report: ProxyReport): void;
  /** Gets the body of each request for a reply, as it was sent. */
  onSend?(body: string): void;
  /** Hears of each fault that made a request pass as it was. */
  onNotice?(notice: Notice): void;
}

const MEGABYTE = 1024 * 1024;
/** A larger body passes as it is. */
export const MAX_BODY_BYTES = 32 * MEGABYTE;
const STORED_BYTES = { memory: 32 * MEGABYTE, given: 1024 * MEGABYTE };

/** Repairs requests on their way to a provider. */
export class Relay {
  readonly #options: RelayOptions;
  readonly #documents: Documents;
  readonly #conversations: Conversations;
  readonly #warmer?: Warmer;
  /** The provider's cache as it would be for the client's own requests, and for the repaired ones. */
  readonly #caches?: { client: CacheModel; repaired: CacheModel };

  constructor(options: RelayOptions) {
    const { observe, warm, onReport } = options;
    const store = observe ? undefined : options.store;
    this.#options = options;
    const maxBytes = STORED_BYTES[store ? "given" : "memory"];
    this.#documents = new Documents(store ?? memoryStore(), maxBytes, this.#warn("Old state could not be deleted"));
    this.#conversations = new Conversations(this.#documents);
    if (warm && !observe) this.#warmer = new Warmer(this.#conversations, this.#warn("A cache could not be renewed"));
    if (onReport) this.#caches = { client: new CacheModel(), repaired: new CacheModel() };
  }

  #warn(what: string): (error: unknown) => undefined {
    return (error) => {
      try {
        this.#options.onNotice?.({ level: "warning", code: "proxy-fault", message: `${what}: ${messageOf(error)}` });
      } catch {
        // There is nobody left to tell.
      }
    };
  }

  /** No fault in a caller's function may cost the client its reply. */
  #tell(callback: () => void): void {
    try {
      callback();
    } catch (error) {
      this.#warn("A report failed")(error);
    }
  }

  /** Deletes old state, if it is time to. */
  sweep(): void {
    this.#documents.sweep();
  }

  async #prepare({ url, headers, text }: Call<Answer>): Promise<Exchange | undefined> {
    const request = readRequest(url, headers, text);
    if (!request) return undefined;
    const place = await placeOf(request, this.#documents, this.#conversations);
    const plan = planRequest(request, place, {
      now: Date.now(),
      renews: Boolean(this.#warmer) && isRenewable(request),
    });
    this.#warmer?.forget(place.formerId ?? place.trail.id, plan.head);
    return { request, place, plan, sent: repair(request, plan) };
  }

  #forecast({ request, plan, sent, refusal }: Exchange): Forecast {
    const { observe: observed } = this.#options;
    const { scope, wire } = request;
    const own = { model: modelAsked(request), draft: draftOf(request) };
    const { model, draft } = refusal ? own : sent;
    const now = Date.now();
    return {
      model: observed ? own.model : model,
      sent: observed || refusal || !sent.text ? "unchanged" : plan.head.notes.length ? "noted" : "marked",
      miss: refusal
        ? "the provider refused the repaired request, so the original was sent"
        : (plan.cause ?? (plan.edited ? "an earlier message was changed or taken out" : undefined)),
      estimates: this.#caches && {
        client: this.#caches.client.take(scope, wire, own.model, own.draft, now),
        repaired: this.#caches.repaired.take(scope, wire, model, draft, now),
      },
      observed,
    };
  }

  /** Has a request renewed in the pause that follows it. */
  #keepWarm(
    { renew, text }: Call<Answer>,
    { request, place, plan, sent, refusal }: Exchange,
    { estimates }: Forecast,
  ): void {
    const { model, draft } = sent;
    const headChars = charsOf([...draft.tools, ...draft.system]);
    const chars = headChars + charsOf(draft.messages);
    // No tokenizer gives more than about a token for three characters of prose.
    if (refusal || !isRenewable(request) || chars < 3 * (factsOf(model).minCacheTokens ?? 0)) return;
    const touch = estimates && this.#caches?.repaired.toucher(estimates.repaired);
    this.#warmer?.watch(plan.head, {
      conversation: place.trail.id,
      model,
      terms: termsOf(request),
      text: sent.text ?? text,
      headShare: headChars / chars,
      send: renew,
      onSent: this.#reporter({ model, sent: "renewal" }, touch),
    });
  }

  /** A function of its own, so that what waits for a reply does not hold the whole request in memory. */
  #reporter(forecast: Forecast, onSuccess?: () => void): (status: number, usage?: Usage) => void {
    return (status, usage) => {
      if (usage) onSuccess?.();
      this.#tell(() => this.#options.onReport?.(reportOf(forecast, status, usage)));
    };
  }

  #watcher(
    wire: Wire,
    { status, headers }: Answer,
    trail: Trail,
    stored: Promise<unknown>,
    forecast: Forecast,
  ): ReplyWatcher {
    const report = this.#reporter(forecast);
    return new ReplyWatcher(wire, headers, {
      onReply: (reply) =>
        Promise.all([stored, addLink(this.#documents, trail, reply).catch(this.#warn("A reply could not be noted"))]),
      onEnd: (usage) => report(status, usage),
    });
  }

  /** Sends a request. The bytes of its answer must then pass through the watcher, where there is one. */
  async forward<A extends Answer>(call: Call<A>): Promise<{ answer: A; watcher?: ReplyWatcher }> {
    const { observe, onSend } = this.#options;
    const exchange = await this.#prepare(call).catch(this.#warn("A request was sent as it came"));
    const answer = await (exchange && !observe ? sendRepaired(call, exchange) : call.send());
    const sent = (!observe && !exchange?.refusal && exchange?.sent.text) || call.text;
    const isTaken = answer.status < 300;
    if (isTaken) this.#tell(() => onSend?.(sent));
    if (!exchange) return { answer };
    const { request, place } = exchange;
    if (!isTaken) {
      this.#reporter({ model: request.model, sent: sent === call.text ? "unchanged" : "marked" })(answer.status);
      return { answer };
    }
    try {
      const stored = this.#conversations
        .update(place.trail.id, request.wire, (before) => after(exchange, before))
        .catch(this.#warn("A conversation could not be stored"));
      const forecast = this.#forecast(exchange);
      if (this.#warmer) this.#keepWarm(call, exchange, forecast);
      return { answer, watcher: this.#watcher(request.wire, answer, place.trail, stored, forecast) };
    } catch (error) {
      this.#warn("A reply passed unread")(error);
      return { answer };
    }
  }
}
