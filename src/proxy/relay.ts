import { BOUND_THINKING, TEMPLATE } from "../models/errors.js";
import { memoryStore } from "../store/memory-store.js";
import type { DocumentStore } from "../store/store.js";
import type { Notice } from "../text/notice.js";
import { messageOf } from "../text/notice.js";
import { factsOf } from "../wire/model.js";
import type { Usage } from "../wire/wire.js";
import { draftOf, modelAsked, type Repair, repair } from "./body.js";
import type { Place, Refusable } from "./conversations.js";
import { Conversations } from "./conversations.js";
import { fingerprintOf } from "./fingerprint.js";
import { type Plan, planRequest, termsOf, withStale } from "./plan.js";
import type { Forecast, ProxyReport } from "./reports.js";
import { reportOf } from "./reports.js";
import type { ClientRequest } from "./request.js";
import { readRequest } from "./request.js";
import { CacheModel } from "./savings.js";
import { isRenewable, Warmer } from "./warming.js";
import { watched } from "./watch.js";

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

/** A client's request whose body has been read. */
export interface Call {
  url: URL;
  headers: Headers;
  text: string;
  /** Sends it with this body, or else as it came. With a `signal`, it no longer ends when the client's does. */
  send(text?: string, signal?: AbortSignal): Promise<Response>;
}

const MEGABYTE = 1024 * 1024;
const STORED_BYTES = { memory: 32 * MEGABYTE, given: 1024 * MEGABYTE };

interface Exchange {
  request: ClientRequest;
  place: Place;
  plan: Plan;
  sent: Repair;
  /** Set where the provider took only the client's original. */
  refusal?: Refusable;
}

/** The provider's words, if it refused a request for its body. */
async function refusalIn(response: Response): Promise<string | undefined> {
  if (![400, 413, 422, 500].includes(response.status)) return undefined;
  const text = await response
    .clone()
    .text()
    .catch(() => "");
  return response.status !== 500 || TEMPLATE.test(text) ? text : undefined;
}

/** Repairs requests on their way to a provider. */
export class Relay {
  readonly #options: RelayOptions;
  readonly #conversations: Conversations;
  readonly #warmer?: Warmer;
  /** The provider's cache as it would be for the client's own requests, and for the repaired ones. */
  readonly #caches?: { client: CacheModel; repaired: CacheModel };

  constructor(options: RelayOptions) {
    const { observe, warm, onReport } = options;
    const store = observe ? undefined : options.store;
    this.#options = options;
    this.#conversations = new Conversations(
      store ?? memoryStore(),
      STORED_BYTES[store ? "given" : "memory"],
      this.#warn("Old state could not be deleted"),
    );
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

  /** Deletes old state, if it is time to. Requests do this too. */
  sweep(): void {
    this.#conversations.sweep();
  }

  async #prepare({ url, headers, text }: Call): Promise<Exchange | undefined> {
    const request = readRequest(url, headers, text);
    if (!request) return undefined;
    const place = await this.#conversations.placeOf(request);
    const plan = planRequest(request, place, {
      now: Date.now(),
      renews: Boolean(this.#warmer) && isRenewable(request),
    });
    this.#warmer?.forget(place.formerId ?? place.id, plan.head);
    return { request, place, plan, sent: repair(request, plan) };
  }

  /** Sends the repaired request, and falls back on what the provider will take. `exchange` then says what that was. */
  async #send(call: Call, exchange: Exchange): Promise<Response> {
    const { request, plan, sent } = exchange;
    let response = await call.send(sent.text);
    let refusal = await refusalIn(response);
    // The client's original has the same signatures, so it would be refused too.
    if (refusal && BOUND_THINKING.test(refusal) && request.model.api === "anthropic-messages") {
      const head = withStale(plan.head, 0, request);
      const unsigned = repair(request, { ...plan, head });
      if (unsigned.text !== sent.text) {
        Object.assign(exchange, {
          sent: unsigned,
          plan: { ...plan, head, cause: "the provider refused the model's earlier reasoning" },
        });
        response = await call.send(unsigned.text);
        refusal = await refusalIn(response);
      }
    }
    if (refusal === undefined || !exchange.sent.text) return response;
    exchange.refusal = exchange.sent.suspect;
    return call.send();
  }

  #commit({ place, plan: { head, tainted, refused }, sent, refusal }: Exchange): Promise<void> {
    const altered = place.conversation?.altered || (sent.alters && !refusal);
    return this.#conversations.update(place.id, (stored) => ({
      heads: [
        ...(refusal ? [] : [head]),
        ...(stored?.heads ?? []).filter(({ id }) => id !== head.id && !tainted.includes(id)),
      ],
      refused: refusal ? [...new Set([...refused, refusal])] : refused,
      altered,
    }));
  }

  #forecast({ request, plan, sent, refusal }: Exchange): Forecast {
    const { observe: observed } = this.#options;
    const { scope, wire } = request;
    const own = { model: modelAsked(request), draft: draftOf(request) };
    const { model, draft } = refusal ? own : sent;
    const now = Date.now();
    return {
      model: observed ? own.model : model,
      sent: observed || refusal || !sent.text ? "unchanged" : plan.head.undo.length ? "noted" : "marked",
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
  #keepWarm({ send, text }: Call, { request, place, plan, sent, refusal }: Exchange, { estimates }: Forecast): void {
    const { model, draft } = sent;
    const sizeOf = (parts: object[]): number => parts.reduce((sum: number, part) => sum + fingerprintOf(part).chars, 0);
    const headChars = sizeOf([...draft.tools, ...draft.system]);
    const chars = headChars + sizeOf(draft.messages);
    // No tokenizer gives more than about a token for three characters of prose.
    if (refusal || !isRenewable(request) || chars < 3 * (factsOf(model).minCacheTokens ?? 0)) return;
    const touch = estimates && this.#caches?.repaired.toucher(estimates.repaired);
    this.#warmer?.watch(plan.head, {
      conversation: place.id,
      model,
      terms: termsOf(request),
      text: sent.text ?? text,
      headShare: headChars / chars,
      send,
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

  #watch(
    response: Response,
    { wire }: ClientRequest,
    { link }: Place,
    stored: Promise<unknown>,
    report: (status: number, usage?: Usage) => void,
  ): Response {
    return watched(response, wire, {
      onReply: async (reply) =>
        void (await Promise.all([stored, link(reply).catch(this.#warn("A reply could not be noted"))])),
      onEnd: (usage) => report(response.status, usage),
    });
  }

  async forward(call: Call): Promise<Response> {
    const { observe, onSend } = this.#options;
    const exchange = await this.#prepare(call).catch(this.#warn("A request was sent as it came"));
    const response = await (exchange && !observe ? this.#send(call, exchange) : call.send());
    const sent = (!observe && !exchange?.refusal && exchange?.sent.text) || call.text;
    if (response.ok) this.#tell(() => onSend?.(sent));
    if (!exchange) return response;
    const { request, place } = exchange;
    if (!response.ok) {
      this.#reporter({ model: request.model, sent: sent === call.text ? "unchanged" : "marked" })(response.status);
      return response;
    }
    const stored = this.#commit(exchange).catch(this.#warn("A conversation could not be stored"));
    const forecast = this.#forecast(exchange);
    if (this.#warmer) this.#keepWarm(call, exchange, forecast);
    return this.#watch(response, request, place, stored, this.#reporter(forecast));
  }
}
