import type { Store } from "../index.js";
import { outboxKey, type Post, readPosts, updatePosts } from "../net/posts.js";
import { messageOf } from "../text/notice.js";
import { log, loggable } from "./log.js";

const MAX_POSTS = 200;
const MAX_AGE_MS = 24 * 3_600_000;
const FIRST_WAIT_MS = 500;
const LAST_WAIT_MS = 60_000;

export interface PostFailure {
  cause: string;
  /** Whether a later try may succeed. */
  temporary: boolean;
}

/** One agent's webhook posts that wait for another try. They are in the store, so any replica can send them. */
export class Outbox {
  readonly #store: Store;
  readonly #owner: string;
  readonly #send: (post: Post) => Promise<PostFailure | undefined>;
  readonly #closing = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #rounds = Promise.resolve();
  #waitMs = 0;

  constructor(store: Store, owner: string, send: (post: Post) => Promise<PostFailure | undefined>) {
    this.#store = store;
    this.#owner = owner;
    this.#send = send;
    this.#tryIn(0);
  }

  async add(post: Post): Promise<void> {
    let dropped: Post[] = [];
    await updatePosts(this.#store, this.#owner, (posts) => {
      dropped = [...posts, post].slice(0, -MAX_POSTS);
      return [...posts, post].slice(-MAX_POSTS);
    });
    for (const { about } of dropped) log("error", "webhook-failed", { ...about, cause: "too many are waiting" });
    this.#tryIn(FIRST_WAIT_MS);
  }

  /** Tries each post once, the oldest first. */
  async #sendAll(): Promise<void> {
    for (const post of await readPosts(this.#store, this.#owner)) {
      if (this.#closing.signal.aborted) return;
      const failure = await this.#send(post);
      if (failure?.temporary && Math.abs(Date.now() - post.madeAt) < MAX_AGE_MS) continue;
      await updatePosts(this.#store, this.#owner, (posts) => posts.filter(({ about }) => about.id !== post.about.id));
      if (failure) log("error", "webhook-failed", { ...post.about, cause: failure.cause });
      else log("info", "webhook", { ...post.about, queued: true });
    }
  }

  async #round(): Promise<void> {
    const { signal } = this.#closing;
    try {
      // Sending has a lock of its own, so that a slow receiver never holds up `add`.
      if (!signal.aborted && (await readPosts(this.#store, this.#owner)).length)
        await this.#store.lock(`${outboxKey(this.#owner)}:sending`, () => this.#sendAll(), signal);
    } catch (error) {
      if (!signal.aborted) log("error", "outbox-failed", { error: loggable(messageOf(error)) });
    }
    // An empty outbox is looked at again too, since a replica that has since died may fill it.
    this.#tryIn(Math.min(2 * this.#waitMs || FIRST_WAIT_MS, LAST_WAIT_MS));
  }

  #tryIn(waitMs: number): void {
    clearTimeout(this.#timer);
    this.#waitMs = waitMs;
    this.#timer = setTimeout(() => (this.#rounds = this.#rounds.then(() => this.#round())), waitMs).unref();
  }

  /** Settles once the post that is being sent is done with. The rest stay in the store. */
  close(): Promise<void> {
    this.#closing.abort();
    return this.#rounds;
  }
}
