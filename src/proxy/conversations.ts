// Finds the conversation that a request continues. Each reply that passes leaves a link under a key that only a
// request with the same credentials and the same replies can make.

import type { DocumentStore } from "../store/store.js";
import { parseJson } from "../text/json.js";
import { canonical } from "../wire/messages.js";
import type { StreamedReply } from "../wire/replies.js";
import type { Json } from "../wire/wire.js";
import { chainOf, digest, quickHash } from "./fingerprint.js";
import type { Head } from "./head.js";
import type { ClientRequest } from "./request.js";

const FORMAT = 1;
const PREFIX = "proxy-";
const LIFE_MS = 86_400_000;
const SWEEP_MS = 600_000;
const MAX_HEADS = 4;
/** A client may rewrite or cut short a reply, so a few of the latest are tried. */
const LOOKBACK = 3;
/** Any two conversations may get the same "Hello!". This much of the model's own text tells them apart. */
const PROOF_CHARS = 160;

/** A change that an upstream has refused. */
export type Refusable = "system notes" | "cache settings" | "notes";

export interface Conversation {
  /** The latest first. */
  heads: Head[];
  refused: Refusable[];
  /** Some request of it has had another prefix than the client gave. */
  altered?: boolean;
}

/** One that two conversations share has no id, and leads nowhere. */
interface Link {
  id?: string;
  /** How much text of its replies the proxy had seen by then. */
  seen: number;
}

/** A request's place among the conversations. */
export interface Place {
  id: string;
  /** The id that it had until now, where that may be another conversation's. */
  formerId?: string;
  conversation?: Conversation;
  /** It cannot be mistaken for another. */
  proven: boolean;
  /** It holds replies, and none of them leads to one conversation. */
  unknown: boolean;
  /** Lets a request that holds this reply continue the conversation. */
  link(reply: StreamedReply): Promise<void>;
}

/** A reply's words and calls, without what clients change: white space, the calls' ids, and the order of arguments. */
function wordsOf(parts: Json[]): string {
  let [text, calls] = ["", ""];
  for (const part of parts.filter(Boolean)) {
    const call = (part.function ?? part.functionCall ?? part.function_call ?? part) as Json;
    const input = call.arguments || call.input || call.args || {};
    if (typeof call.name === "string")
      calls += call.name + JSON.stringify(canonical(typeof input === "string" ? (parseJson(input) ?? input) : input));
    else if (typeof part.text === "string" && !part.thought) text += part.text;
  }
  return text.replace(/\s+/g, "") + calls;
}

/** The replies in a request. On Responses, one is several items, and a client may give only their ids. */
function repliesIn({ wire, messages }: ClientRequest): string[] {
  const runs: Json[][] = [[]];
  for (const message of messages) {
    if (wire.speakerOf(message) === "assistant") runs.at(-1)?.push(message as Json);
    else runs.push([]);
  }
  const textOf = (run: Json[]): string =>
    run.some(({ type }) => type === "item_reference") ? String(run.at(-1)?.id) : wordsOf(run.flatMap(wire.partsOf));
  return runs.map(textOf).filter(Boolean);
}

export class Conversations {
  readonly #store: DocumentStore;
  readonly #maxBytes: number;
  readonly #onError: (error: unknown) => void;
  #sweptAt = 0;
  #written = 0;

  constructor(store: DocumentStore, maxBytes: number, onError: (error: unknown) => void) {
    [this.#store, this.#maxBytes, this.#onError] = [store, maxBytes, onError];
  }

  /** A document that is damaged, old or of another format counts as absent, which costs only a miss. */
  async #get<T>(key: string): Promise<T | undefined> {
    const stored = parseJson((await this.#store.get(PREFIX + key)) ?? "null") as {
      v: number;
      at: number;
      value: T;
    } | null;
    return stored?.v === FORMAT && Math.abs(Date.now() - stored.at) < LIFE_MS ? stored.value : undefined;
  }

  /** Replaces a document with what `change` makes of it, if that is anything. */
  async #change<T>(key: string, change: (stored?: T) => T | undefined): Promise<void> {
    await this.#store.lock(PREFIX + key, async ({ put }) => {
      const value = change(await this.#get<T>(key));
      if (!value) return;
      const text = JSON.stringify({ v: FORMAT, at: Date.now(), value });
      this.#written += text.length;
      await put(text);
    });
    this.sweep();
  }

  /** Deletes old state now and then. Nothing waits for that. */
  sweep(): void {
    const now = Date.now();
    if (Math.abs(now - this.#sweptAt) < SWEEP_MS && this.#written < this.#maxBytes / 4) return;
    [this.#sweptAt, this.#written] = [now, 0];
    this.#store.expire?.(PREFIX, { before: now - LIFE_MS, maxBytes: this.#maxBytes }).catch(this.#onError);
  }

  async placeOf(request: ClientRequest): Promise<Place> {
    const replies = repliesIn(request);
    const chain = chainOf(replies.map(quickHash));
    // Many conversations get the same short reply, so that counts only with the opening, which some clients rewrite.
    const startOf = (earlier: number, reply: string): unknown =>
      [reply, ...replies.slice(0, earlier)].every(({ length }) => length < PROOF_CHARS) && request.hashes[0];
    const keyOf = (earlier: number, reply = ""): Promise<string> =>
      digest(JSON.stringify([request.scope, startOf(earlier, reply), chain[earlier - 1], reply]));
    let link: Link | undefined;
    for (let index = replies.length - 1; !link && index >= Math.max(0, replies.length - LOOKBACK); index--)
      link = await this.#get<Link>(await keyOf(index, replies[index]));

    const conversation = link?.id ? await this.#get<Conversation>(link.id) : undefined;
    const seen = conversation ? (link?.seen ?? 0) : 0;
    const proven = seen >= PROOF_CHARS;
    // Until then, it goes on as a copy, so that a stranger's request changes nothing of the original's.
    const id = (proven && link?.id) || crypto.randomUUID();
    const byId = request.model.api === "openai-responses" && request.body.store !== false;
    // A reply that its instructions spell out is the same for everyone who gets them.
    const system = request.system.flatMap(request.wire.partsOf).map(({ text }) => String(text));
    const isScripted = (words: string): boolean =>
      system
        .join("")
        .replace(/\s+/g, "")
        .includes(words.slice(words.length / 4, -words.length / 4));
    const add = async (reply: string, chars: number): Promise<void> =>
      this.#change<Link>(await keyOf(replies.length, reply), (other) =>
        other && other.id !== id ? { seen: 0 } : { id, seen: seen + chars },
      );
    return {
      id,
      formerId: proven ? undefined : link?.id,
      conversation,
      proven,
      unknown: !conversation && replies.length > 0,
      async link({ parts, itemId }) {
        const words = wordsOf(parts);
        await Promise.all([
          words && add(words, proven || isScripted(words) ? 0 : words.length),
          byId && itemId && add(itemId, PROOF_CHARS),
        ]);
      },
    };
  }

  /** Changes a conversation as it stands now, since a renewal or another request may have come meanwhile. */
  update(id: string, change: (stored?: Conversation) => Conversation | undefined): Promise<void> {
    return this.#change<Conversation>(id, (stored) => {
      const next = change(stored);
      return next && { ...next, heads: next.heads.slice(0, MAX_HEADS) };
    });
  }
}
