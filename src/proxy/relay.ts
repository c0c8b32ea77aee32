import { memoryStore } from "../store/memory-store.js";
import type { DocumentStore } from "../store/store.js";
import type { Notice } from "../text/notice.js";
import { messageOf } from "../text/notice.js";
import type { StreamedReply } from "../wire/replies.js";
import type { Usage } from "../wire/wire.js";
import { type Attempt, type AttemptOptions, attemptOf, type PreparedAttempt, passing, type Retry } from "./attempt.js";
import { withoutReasoning } from "./body.js";
import type { Answer, Call } from "./call.js";
import { Conversations } from "./conversations.js";
import { Documents } from "./documents.js";
import { forgetFingerprints } from "./fingerprint.js";
import { addLink, placeOf } from "./links.js";
import { Openings } from "./openings.js";
import type { Billed, ProxyReport, RequestForecast } from "./reports.js";
import { reportOf } from "./reports.js";
import { readRequest, textOf } from "./request.js";
import { retryAfter } from "./retry.js";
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
  /** Hears of each error that made a request pass as it was. */
  onNotice?(notice: Notice): void;
}

const MEGABYTE = 1024 * 1024;
/** A larger body passes as it is. */
export const MAX_BODY_BYTES = 32 * MEGABYTE;
const STORED_BYTES = { memory: 32 * MEGABYTE, given: 1024 * MEGABYTE };

/** A store that takes longer than this must not hold a request up. */
const STORE_TIMEOUT_MS = 2000;

function inTime<T>(work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error("the store did not answer in time")), STORE_TIMEOUT_MS);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

const isTaken = ({ status }: Answer): boolean => status < 300;

/** Repairs requests on their way to a provider. */
export class Relay {
  readonly #options: RelayOptions;
  readonly #documents: Documents;
  readonly #conversations: Conversations;
  readonly #openings = new Openings();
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
      const notice: Notice = { level: "warning", code: "proxy-fault", message: `${what}: ${messageOf(error)}` };
      // If that fails too, there is nobody left to tell.
      void (async () => this.#options.onNotice?.(notice))().catch(() => undefined);
    };
  }

  /** No error in a caller's function may cost the client its reply. */
  #tell(callback: () => unknown): void {
    void (async () => callback())().catch(this.#warn("A report failed"));
  }

  /** Deletes old state, if it is time to. */
  sweep(): void {
    this.#documents.sweep();
  }

  #report(forecast: RequestForecast, status: number, usage?: Billed): void {
    this.#tell(() => this.#options.onReport?.(reportOf(forecast, status, usage)));
  }

  async #prepare(call: Call, retry: Retry): Promise<PreparedAttempt | undefined> {
    forgetFingerprints();
    const request = readRequest(call);
    if (!request) return undefined;
    const place = await inTime(placeOf(request, this.#documents, this.#conversations));
    const { observe } = this.#options;
    return attemptOf(request, place, {
      ...retry,
      observe,
      warms: Boolean(this.#warmer),
      caches: this.#caches,
      openings: this.#openings,
    });
  }

  async #store({ attempt, finish }: PreparedAttempt, ready?: Promise<unknown>): Promise<void> {
    if (ready && (await ready) === false) return;
    const change = finish();
    forgetFingerprints();
    return inTime(this.#conversations.update(attempt.trail.id, attempt.wire, change));
  }

  /** It gives the answer as a promise, so that the body is let go of meanwhile. */
  async #start<A extends Answer>(
    call: Call<A>,
    retry: Retry,
  ): Promise<{ attempt: Attempt; answering: Promise<A>; stored?: Promise<void> }> {
    let miss = "it was sent as it came, since the provider stores its prompt or its shape is unknown";
    const prepared = await this.#prepare(call, retry).catch((error) => {
      miss = "it was sent as it came, after a fault in the proxy";
      return this.#warn("A request was sent as it came")(error);
    });
    const attempt = prepared?.attempt ?? passing(call, miss, this.#options.observe);
    const text = prepared ? prepared.text : retry.unsigned ? withoutReasoning(readRequest(call)) : undefined;
    this.#tell(() => this.#options.onSend?.(text ?? textOf(call.body) ?? ""));
    this.#warmer?.forget(attempt.replaces ?? "");
    const answering = call.send(text);
    // A request is stored at once: if it fails, its retry finds its notes in place, and any other takes them back. But
    // a refusal was the repair's fault only if the original is taken.
    const ready = retry.refusal ? answering.then(isTaken, () => false) : call.flushed?.();
    const stored = prepared && this.#store(prepared, ready).catch(this.#warn("A conversation could not be stored"));
    return { attempt, answering, stored };
  }

  /** Follows a request that the provider has taken. */
  #taken(call: Call, attempt: Attempt, { status, headers }: Answer, stored?: Promise<void>): ReplyWatcher {
    const { wire, trail, forecast, renewable } = attempt;
    const { estimates } = forecast;
    if (estimates) for (const side of ["client", "repaired"] as const) this.#caches?.[side].use(estimates[side]);
    if (renewable) this.#warmer?.watch(renewable, call, this.#renewalReporter(forecast));
    const link = async (reply: StreamedReply): Promise<void> => trail && inTime(addLink(this.#documents, trail, reply));
    return new ReplyWatcher(wire, headers, {
      onReply: (reply) => Promise.all([stored, link(reply).catch(this.#warn("A reply could not be noted"))]),
      onEnd: (usage) => this.#report(forecast, status, usage),
    });
  }

  #renewalReporter({ model, estimates }: RequestForecast): (status: number, usage?: Usage) => void {
    return (status, usage) => {
      if (usage && estimates) this.#caches?.repaired.use(estimates.repaired);
      this.#report({ model, sent: "renewal" }, status, usage);
    };
  }

  /** Sends a request. The bytes of its answer must then pass through the watcher, where there is one. */
  async forward<A extends Answer>(call: Call<A>): Promise<{ answer: A; watcher?: ReplyWatcher }> {
    for (let retry: Retry = {}; ; ) {
      const { attempt, answering, stored } = await this.#start(call, retry);
      const answer = await answering;
      if (isTaken(answer)) return { answer, watcher: this.#taken(call, attempt, answer, stored) };
      await stored;
      const next: Retry | undefined = this.#options.observe
        ? undefined
        : await retryAfter(answer, call, attempt, retry);
      if (next) retry = next;
      else {
        this.#report(attempt.forecast, answer.status);
        return { answer };
      }
    }
  }
}
