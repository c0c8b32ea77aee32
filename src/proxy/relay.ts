import { BOUND_THINKING, TEMPLATE } from "../models/errors.js";
import { memoryStore } from "../store/memory-store.js";
import type { DocumentStore } from "../store/store.js";
import type { Notice } from "../text/notice.js";
import { messageOf } from "../text/notice.js";
import type { Usage } from "../wire/wire.js";
import { type Attempt, type AttemptOptions, attemptOf, type Prepared } from "./attempt.js";
import type { Answer, Call } from "./call.js";
import { Conversations } from "./conversations.js";
import { Documents } from "./documents.js";
import { forgetFingerprints } from "./fingerprint.js";
import { addLink, placeOf } from "./links.js";
import type { Forecast, ProxyReport } from "./reports.js";
import { reportOf } from "./reports.js";
import { readRequest, textOf } from "./request.js";
import { CacheModel } from "./savings.js";
import { Warmer } from "./warming.js";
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

/** The provider's words, if it refused a request for its body. */
async function refusalIn(answer: Answer): Promise<string | undefined> {
  if (![400, 413, 422, 500].includes(answer.status)) return undefined;
  const text = await answer.text().catch(() => "");
  return answer.status !== 500 || TEMPLATE.test(text) ? text : undefined;
}

/** Repairs requests on their way to a provider. */
export class Relay {
  readonly #options: RelayOptions;
  readonly #documents: Documents;
  readonly #conversations: Conversations;
  readonly #warmer?: Warmer;
  readonly #caches: AttemptOptions["caches"];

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

  #report(forecast: Forecast, status: number, usage?: Usage): void {
    this.#tell(() => this.#options.onReport?.(reportOf(forecast, status, usage)));
  }

  async #prepare(call: Call, retry: Partial<AttemptOptions>): Promise<Prepared | undefined> {
    forgetFingerprints();
    const request = readRequest(call);
    const options = { ...retry, observe: this.#options.observe, warms: Boolean(this.#warmer), caches: this.#caches };
    return request && attemptOf(request, await placeOf(request, this.#documents, this.#conversations), options);
  }

  /** A request that then fails has done no harm: its retry finds its notes in place, and any other takes them back. */
  async #store({ attempt, finish }: Prepared, sending?: Promise<unknown>): Promise<void> {
    if (sending) await sending;
    const change = finish();
    forgetFingerprints();
    return this.#conversations.update(attempt.trail.id, attempt.wire, change);
  }

  /** It gives the answer as a promise, so that the body is let go of meanwhile. */
  async #start<A extends Answer>(
    call: Call<A>,
    retry: Partial<AttemptOptions>,
  ): Promise<{ attempt?: Attempt; answering: Promise<A>; stored?: Promise<void> }> {
    const prepared = await this.#prepare(call, retry).catch(this.#warn("A request was sent as it came"));
    const { attempt, text } = prepared ?? {};
    this.#tell(() => this.#options.onSend?.(text ?? textOf(call.body) ?? ""));
    if (attempt) this.#warmer?.forget(attempt.replaces);
    const answering = call.send(text);
    const stored =
      prepared && this.#store(prepared, call.flushed?.()).catch(this.#warn("A conversation could not be stored"));
    return { attempt, answering, stored };
  }

  /** Follows a request that the provider has taken. */
  #taken(call: Call, attempt: Attempt, { status, headers }: Answer, stored?: Promise<void>): ReplyWatcher {
    const { wire, trail, forecast, renewable } = attempt;
    const { estimates } = forecast;
    if (estimates) for (const side of ["client", "repaired"] as const) this.#caches?.[side].use(estimates[side]);
    if (renewable) this.#warmer?.watch(renewable, call, this.#renewalReporter(forecast));
    return new ReplyWatcher(wire, headers, {
      onReply: (reply) =>
        Promise.all([stored, addLink(this.#documents, trail, reply).catch(this.#warn("A reply could not be noted"))]),
      onEnd: (usage) => this.#report(forecast, status, usage),
    });
  }

  #renewalReporter({ model, estimates }: Forecast): (status: number, usage?: Usage) => void {
    return (status, usage) => {
      if (usage && estimates) this.#caches?.repaired.use(estimates.repaired);
      this.#report({ model, sent: "renewal" }, status, usage);
    };
  }

  /** Sends a request. The bytes of its answer must then pass through the watcher, where there is one. */
  async forward<A extends Answer>(call: Call<A>): Promise<{ answer: A; watcher?: ReplyWatcher }> {
    for (let retry: Partial<AttemptOptions> = {}; ; ) {
      const { attempt, answering, stored } = await this.#start(call, retry);
      const answer = await answering;
      if (!attempt) return { answer };
      if (answer.status < 300) return { answer, watcher: this.#taken(call, attempt, answer, stored) };
      await stored;
      const isChanged = attempt.forecast.sent !== "unchanged";
      const mayUnsign = attempt.signed && !retry.unsigned && !retry.refusal && !this.#options.observe;
      const refusal = isChanged || mayUnsign ? await refusalIn(answer) : undefined;
      // The client's original has the same signatures, so it would be refused too.
      if (refusal && mayUnsign && BOUND_THINKING.test(refusal)) retry = { unsigned: true };
      else if (refusal !== undefined && isChanged) retry = { refusal: attempt.suspect };
      else {
        this.#report(attempt.forecast, answer.status);
        return { answer };
      }
    }
  }
}
