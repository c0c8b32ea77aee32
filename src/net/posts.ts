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

export const outboxKey = (agentId: string): string => `outbox:${agentId}`;

/** An agent's webhook posts that wait for another try. */
export async function readPosts(store: PostStore, agentId: string): Promise<Post[]> {
  const key = outboxKey(agentId);
  const text = await store.get(key);
  return text === undefined
    ? []
    : parseRecord<{ posts: Post[] }>(text, `The outbox in ${store.describe(key)}`, FORMAT).posts;
}

export const updatePosts = (store: PostStore, agentId: string, change: (posts: Post[]) => Post[]): Promise<void> =>
  store.lock(outboxKey(agentId), async (lease) =>
    lease.put(JSON.stringify({ v: FORMAT, posts: change(await readPosts(store, agentId)) })),
  );
