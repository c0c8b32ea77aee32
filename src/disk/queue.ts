/** Makes work under one key take turns within this process. */
export function keyedQueue(): <T>(key: string, work: () => Promise<T>, signal?: AbortSignal) => Promise<T> {
  const tails = new Map<string, Promise<unknown>>();
  return (key, work, signal) =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const giveUp = (): void => reject(signal?.reason);
      signal?.addEventListener("abort", giveUp, { once: true });
      const tail = (tails.get(key) ?? Promise.resolve())
        .then(() => {
          signal?.removeEventListener("abort", giveUp);
          signal?.throwIfAborted();
          return work();
        })
        .then(resolve, reject)
        .finally(() => tails.get(key) === tail && tails.delete(key));
      tails.set(key, tail);
    });
}
