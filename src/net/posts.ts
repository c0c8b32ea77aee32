import { parseRecord } from "../disk/record.js";

const FORMAT = 1;

export interface Post {
  /** What the log may say of it. */
  about: { id: string; type: string; agent: string; session: string };
  body: string;
  madeAt: number;
}

interface PostStore {
  get(key: string): Promise<string | undefined>;
  describe(key: string): string;
  lock(key: string, work: (lease: { put(text: string): Promise<void> }) => Promise<void>): Promise<void>;
}

/** `owner` is an agent's id with its workspace's suffix, so that no project sends another's posts. */
export const outboxKey = (owner: string): string => `outbox:${owner}`;

/** An agent's webhook posts that wait for another try. */
export async function readPosts(store: PostStore, owner: string): Promise<Post[]> {
  const key = outboxKey(owner);
  const text = await store.get(key);
  return text === undefined
    ? []
    : parseRecord<{ posts: Post[] }>(text, `The outbox in ${store.describe(key)}`, FORMAT).posts;
}

export const updatePosts = (store: PostStore, owner: string, change: (posts: Post[]) => Post[]): Promise<void> =>
  store.lock(outboxKey(owner), async (lease) =>
    lease.put(JSON.stringify({ v: FORMAT, posts: change(await readPosts(store, owner)) })),
  );
