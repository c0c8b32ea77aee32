import { LRUCache } from "lru-cache";
import type { CacheTerms } from "../ledger/cost.js";
import { planRenewal, renewalAt } from "../ledger/expiry.js";
import { applyEntry } from "../ledger/state.js";
import { Pauses } from "../session/pauses.js";
import { merge, valueAt } from "../text/values.js";
import { wireOfApi } from "../wire/detect.js";
import type { ModelSettings } from "../wire/model.js";
import { canRenew } from "../wire/model.js";
import type { Json, Usage } from "../wire/wire.js";
import type { Conversations } from "./conversations.js";
import type { Answer } from "./exchange.js";
import type { Head } from "./head.js";
import { ledgerOf, storable } from "./head.js";
import type { ClientRequest } from "./request.js";

const POLL_MS = 500;
const TIMEOUT_MS = 20_000;
const MAX_AT_ONCE = 16;
/** Of the bodies that wait in memory, with their keys, to be sent again. */
const MAX_CHARS = 16 * 1024 * 1024;

/** A request that may be renewed. */
export interface Renewable {
  conversation: string;
  model: ModelSettings;
  terms: CacheTerms;
  text: string;
  /** The share of it that all conversations with its tools and system text have. */
  headShare: number;
  send(text: string, signal: AbortSignal): Promise<Answer>;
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

function noOutput({ model, text }: Renewable): string {
  const { stream: _, stream_options: __, ...body } = JSON.parse(text) as Json;
  return JSON.stringify(
    merge(body, model.api === "anthropic-messages" ? { max_tokens: 0 } : { prompt_cache_options: { prewarm: true } }),
  );
}

/** Renews the caches of paused conversations while that pays. It never keeps a process from ending. */
export class Warmer {
  readonly #conversations: Conversations;
  readonly #onError: (error: unknown) => void;
  readonly #pauses = new Pauses();
  readonly #waiting = new LRUCache<string, Renewable & { head: string; askedAt?: number; dueAt: number }>({
    maxSize: MAX_CHARS,
    sizeCalculation: ({ text }) => text.length,
  });
  #timer?: ReturnType<typeof setInterval>;
  #running = 0;

  constructor(conversations: Conversations, onError: (error: unknown) => void) {
    [this.#conversations, this.#onError] = [conversations, onError];
  }

  /** Of the heads with one model and one set of tools, only the latest is kept warm. */
  static slot = (conversation: string, { model, key }: Head): string => `${conversation} ${model} ${key}`;

  watch(head: Head, renewable: Renewable): void {
    const slot = Warmer.slot(renewable.conversation, head);
    const dueAt = head.ledger.pauses.length ? renewalAt(ledgerOf(head), renewable.terms) : Number.POSITIVE_INFINITY;
    this.#pauses.watch(slot, head.key, dueAt);
    if (!Number.isFinite(dueAt)) return;
    this.#waiting.set(slot, { ...renewable, head: head.id, askedAt: head.ledger.asked?.at, dueAt });
    this.#timer ??= setInterval(() => this.#tick(), POLL_MS);
    // Only Node's timers have this.
    this.#timer.unref?.();
  }

  /** A new request has come, so the one before it is not sent again. */
  forget(conversation: string, head: Head): void {
    this.#waiting.delete(Warmer.slot(conversation, head));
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
    let nextAt: number | undefined;
    try {
      // The renewal is stored before it is sent, so that no other process sends it too.
      await this.#conversations.update(conversation, wire, (stored) => {
        const head = stored?.heads.find(
          ({ id, ledger }) => id === waiting.head && ledger.asked?.at === waiting.askedAt,
        );
        const [now, shared] = [Date.now(), this.#pauses.sharesHead(slot) ? headShare : 0];
        const sent = head && planRenewal(ledgerOf(head), terms, { now, shared, awayOdds: this.#pauses.awayOdds });
        if (!stored || !sent) return undefined;
        const ledger = applyEntry(ledgerOf(head), { at: now, sent });
        nextAt = renewalAt(ledger, terms);
        return {
          ...stored,
          heads: stored.heads.map((one) => (one === head ? { ...head, ledger: storable(ledger) } : one)),
        };
      });
      if (!nextAt || this.#waiting.get(slot) !== waiting) return;
      const due = nextAt;
      nextAt = undefined;
      const response = await waiting.send(noOutput(waiting), AbortSignal.timeout(TIMEOUT_MS));
      const text = await response.text();
      const usage = response.status < 300 ? wire.usage(JSON.parse(text)) : undefined;
      waiting.onSent(response.status, usage);
      // One that finds no cache, or gets an answer after all, is the last of its pause.
      const missed = /cache/.test(text) && usage && usage.cacheRead < usage.input / 2;
      if (usage && !missed && usage.output <= 1) nextAt = due;
    } finally {
      if (nextAt) this.#pauses.postpone(slot, nextAt);
      else if (this.#waiting.get(slot) === waiting) this.#waiting.delete(slot);
    }
  }
}
