import { createParser, type EventSourceParser } from "eventsource-parser";
import { parseJson } from "../text/json.js";
import { valueAt } from "../text/values.js";
import type { StreamedReply } from "../wire/replies.js";
import { readerFor } from "../wire/replies.js";
import type { Wire } from "../wire/wire.js";
import { listOf } from "../wire/wire.js";
import type { HeaderMap } from "./call.js";
import type { Billed } from "./reports.js";

/** A longer reply still passes, but is no longer read. */
const MAX_READ_BYTES = 32 * 1024 * 1024;

interface Listeners {
  onReply(reply: StreamedReply): Promise<unknown>;
  onEnd(usage?: Billed): void;
}

/** Reads a reply's bytes as they pass. */
export class ReplyWatcher {
  readonly #wire: Wire;
  readonly #listeners: Listeners;
  readonly #reply: StreamedReply = { parts: [], itemIds: [], totals: {} };
  readonly #decoder = new TextDecoder();
  /** Absent for a reply that is one JSON text. */
  readonly #events?: EventSourceParser;
  readonly #length: number;
  #whole = "";
  #bytes = 0;
  #state: "reading" | "replied" | "ended" = "reading";

  constructor(wire: Wire, headers: HeaderMap, listeners: Listeners) {
    [this.#wire, this.#listeners, this.#length] = [wire, listeners, Number(headers.get("content-length"))];
    if (!headers.get("content-type")?.includes("json"))
      this.#events = createParser({ onEvent: ({ data }) => this.#parse(data) });
  }

  #parse(text: string): void {
    for (const event of listOf(parseJson(text))) readerFor(this.#wire)(this.#reply, event);
  }

  #read(chunk?: Uint8Array): void {
    this.#bytes += chunk?.length ?? 0;
    if (this.#bytes > MAX_READ_BYTES || (this.#reply.done && !this.#events)) return;
    const text = this.#decoder.decode(chunk, { stream: Boolean(chunk) });
    if (this.#events) this.#events.feed(chunk ? text : "\n\n");
    else this.#whole += text;
    if (!this.#events && (!chunk || this.#bytes === this.#length)) this.#parse(this.#whole);
  }

  /**
   * Takes the next chunk, or none at the end. The chunk that completes the reply must wait for the promise, since the
   * client's next request may follow at once.
   */
  take(chunk?: Uint8Array): Promise<unknown> | undefined {
    try {
      this.#read(chunk);
    } catch {
      // A reply in an unknown shape must reach the client all the same.
      this.#bytes = Number.POSITIVE_INFINITY;
    }
    if (!this.#reply.done || this.#state !== "reading") return undefined;
    this.#state = "replied";
    return this.#listeners.onReply(this.#reply);
  }

  /** The reply is over, whole or not. */
  end(): void {
    const usage = this.#wire.usage(this.#reply.totals);
    const longWrite = valueAt(this.#reply.totals, ["usage", "cache_creation", "ephemeral_1h_input_tokens"]) as
      | number
      | undefined;
    if (this.#state !== "ended") this.#listeners.onEnd(usage.input ? { ...usage, longWrite } : undefined);
    this.#state = "ended";
  }
}
