import { ProemError } from "../text/notice.js";

/** The right to write under one key, for as long as its lock is held. */
export interface Lease {
  /** Adds one line to the key's log. When this returns, the line is durable; if it is cut short, none of it counts. */
  append(record: string): Promise<void>;
  /** Replaces the key's document in one step. */
  put(document: string): Promise<void>;
  /** Deletes the key's log and document. Without it, nothing can be deleted, pruned or forgotten. */
  delete?(): Promise<void>;
}

export interface Expiry {
  before: number;
  maxBytes: number;
}

/** Where sessions and jobs are kept. Each key has a log of records, a document, and a lock. */
export interface Store {
  /** Runs `work` while no one else, in any process, holds the key. It waits its turn until `signal` aborts. */
  lock<T>(key: string, work: (lease: Lease) => Promise<T>, signal?: AbortSignal): Promise<T>;
  /**
   * The records after a cursor from an earlier call, and the cursor that follows them. It starts at 0 and grows; one
   * that goes back says that the log was deleted or replaced.
   */
  read(key: string, cursor: number): Promise<{ records: string[]; cursor: number }>;
  get(key: string): Promise<string | undefined>;
  /** The keys that have a log and start with `prefix`, the most recently written first. */
  list(prefix: string): Promise<{ key: string; updatedAt: number }[]>;
  /** Deletes the documents under `prefix` that were written before a time, and then the oldest until the rest fit. */
  expire?(prefix: string, limits: Expiry): Promise<void>;
  /** Set where unrelated projects use it, as they do the state folder. Each workspace then has its own users, posts and scheduler. */
  shared?: boolean;
  /** Where a key is kept, for error messages. */
  describe(key: string): string;
  /**
   * Throws if a write, under `key` where one is given, is likely to fail. It is called before each turn reaches the
   * model, and by the health check, so it must be quick.
   */
  check?(key?: string): Promise<void>;
  close?(): Promise<void>;
}

/** The part of a store that the proxy uses. */
export interface DocumentStore extends Pick<Store, "get" | "expire"> {
  lock<T>(key: string, work: (lease: Pick<Lease, "put">) => Promise<T>): Promise<T>;
}

export async function deleteHeld(lease: Lease): Promise<void> {
  if (lease.delete) return lease.delete();
  throw new ProemError("unsupported", "This store cannot delete. Give its leases a delete() method.");
}

/** The documents that `expire` must delete. */
export function expired<Document extends { at: number; bytes: number }>(
  documents: Document[],
  { before, maxBytes }: Expiry,
): Document[] {
  let kept = 0;
  return documents
    .toSorted((a, b) => b.at - a.at)
    .filter(({ at, bytes }) => {
      kept += bytes;
      return at < before || kept > maxBytes;
    });
}
