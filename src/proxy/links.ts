// Finds the conversation that a request continues. Each reply that passes leaves a link, under a key that only a
// request with the same credentials and the same replies can make.

import { parseJson } from "../text/json.js";
import { valueAt } from "../text/values.js";
import { canonical } from "../wire/messages.js";
import type { StreamedReply } from "../wire/replies.js";
import type { Json } from "../wire/wire.js";
import type { Conversation, Conversations } from "./conversations.js";
import { type Documents, valueIn } from "./documents.js";
import { digest } from "./fingerprint.js";
import { systemText } from "./head.js";
import type { ClientRequest } from "./request.js";

/** A client may rewrite or cut short a reply, so this many of the latest are tried. */
const LOOKBACK = 3;
/** A key holds a reply, and this many before it. */
const EARLIER = 2;
/** Any two conversations may get the same "Hello!". This much of the model's own text tells them apart. */
const PROOF_CHARS = 160;

/** The last item that a client refers to is among this many of a reply's last, calls aside. */
const MAX_ITEMS = 2;

/** One that two conversations share has no id, and leads nowhere. */
interface Link {
  id?: string;
  /** How much text of its replies the proxy had seen by then. */
  seen: number;
}

/** All that is kept of a request until its reply has come. */
export interface Trail {
  id: string;
  seen: number;
  /** A digest of whose request it is. */
  scope: string;
  opening: string;
  /** The latest replies that it holds. */
  replies: string[];
  /** Its system text, while its replies have yet to prove whose it is. */
  system?: string;
  /** It asks for the likeliest first reply, which anyone who says the same gets too. */
  predictable: boolean;
  /** Its client may refer to a reply by the ids of its items. */
  byId: boolean;
}

/** A request's place among the conversations. */
export interface Place {
  trail: Trail;
  /** The id that it had until now, where that may be another conversation's. */
  formerId?: string;
  conversation?: Conversation;
  /** It cannot be mistaken for another. */
  proven: boolean;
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

/** A request's last few replies. On Responses one is several items, which may be only ids. */
function lastReplies({ wire, messages }: ClientRequest): string[] {
  const replies: string[] = [];
  for (let end = messages.length; end > 0 && replies.length < LOOKBACK + EARLIER; ) {
    let at = end;
    while (at > 0 && wire.speakerOf(messages[at - 1] as Json) === "assistant") at--;
    const items = messages.slice(at, end) as Json[];
    const reference = items.findLast(({ type }) => type === "item_reference");
    const words = reference ? String(reference.id) : wordsOf(items.flatMap(wire.partsOf));
    if (words) replies.unshift(words);
    end = at - 1;
  }
  return replies;
}

/** Many conversations get the same short replies, so those count only with the opening, which some clients rewrite. */
function linkKeyOf({ scope, opening }: Pick<Trail, "scope" | "opening">, replies: string[]): string {
  const last = replies.slice(-1 - EARLIER);
  return digest(JSON.stringify([scope, last.every(({ length }) => length < PROOF_CHARS) && opening, last]));
}

export async function placeOf(
  request: ClientRequest,
  documents: Documents,
  conversations: Conversations,
): Promise<Place> {
  const { wire, model, body } = request;
  const start = { scope: digest(request.scope), opening: request.hashes[0] ?? "" };
  const replies = lastReplies(request);
  let link: Link | undefined;
  for (let end = replies.length; !link && end > Math.max(0, replies.length - LOOKBACK); end--)
    link = valueIn<Link>(await documents.text(linkKeyOf(start, replies.slice(0, end))));

  const conversation = link?.id ? await conversations.get(link.id, wire) : undefined;
  const seen = (conversation && link?.seen) || 0;
  const proven = seen >= PROOF_CHARS;
  const trail: Trail = {
    ...start,
    // Until then, it goes on as a copy, so that a stranger's request changes nothing of the original's.
    id: (proven && link?.id) || crypto.randomUUID(),
    seen,
    replies,
    system: proven ? undefined : systemText(wire, request.system),
    predictable:
      !replies.length &&
      [body, body.generationConfig].some(
        (one) => valueAt(one, ["temperature"]) === 0 || valueAt(one, ["seed"]) !== undefined,
      ),
    byId: model.api === "openai-responses" && body.store !== false,
  };
  return { trail, formerId: proven ? undefined : link?.id, conversation, proven };
}

/** Lets a request that holds this reply continue the conversation. */
export async function addLink(documents: Documents, trail: Trail, { parts, itemIds }: StreamedReply): Promise<void> {
  const { id, seen, replies, system, byId } = trail;
  function add(reply: string, chars: number): Promise<unknown> {
    const key = linkKeyOf(trail, [...replies, reply]);
    return documents.lock(key, async (put) => {
      const other = valueIn<Link>(await documents.text(key));
      return put(other && other.id !== id ? { seen: 0 } : { id, seen: seen + chars });
    });
  }
  const words = wordsOf(parts);
  // A reply that its instructions spell out is the same for everyone who gets them.
  const isScripted = system?.replace(/\s+/g, "").includes(words.slice(words.length / 4, -words.length / 4));
  await Promise.all([
    words && add(words, isScripted || trail.predictable ? 0 : words.length),
    ...(byId ? itemIds.slice(-MAX_ITEMS) : []).map((item) => add(item, PROOF_CHARS)),
  ]);
}
