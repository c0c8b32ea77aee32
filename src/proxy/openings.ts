import { LRUCache } from "lru-cache";
import { fingerprintOf, quickHash } from "./fingerprint.js";
import type { Marking } from "./marks.js";
import type { ClientRequest } from "./request.js";

/** A client makes single calls if it has begun more conversations than this, over this long, and none went on. */
const PATIENCE = { count: 3, ms: 300_000 };
const MAX_REMEMBERED = 5000;

const clientOf = ({ scope, model }: ClientRequest): number => quickHash(scope + model.id);

/** A mark costs a quarter more, which pays only if the text comes again. This learns which clients' never does. */
export class Openings {
  readonly #runs = new LRUCache<number, { count: number; since: number }>({ max: MAX_REMEMBERED });
  readonly #systemTexts = new LRUCache<number, true>({ max: MAX_REMEMBERED });

  wentOn(request: ClientRequest): void {
    this.#runs.delete(clientOf(request));
  }

  /** Where to mark a request that begins a conversation, as far as the proxy knows. */
  markingOf(request: ClientRequest): Marking {
    const client = clientOf(request);
    const { count = 0, since = Date.now() } = this.#runs.get(client) ?? {};
    this.#runs.set(client, { count: count + 1, since });
    const text = client ^ fingerprintOf(request.system[0] ?? {}).hash;
    const isRepeated = this.#systemTexts.has(text);
    this.#systemTexts.set(text, true);
    if (count < PATIENCE.count || Date.now() - since < PATIENCE.ms) return "all";
    return isRepeated ? "system" : "none";
  }
}
