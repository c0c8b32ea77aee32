/** By their names in lower case. */
export type HeaderMap = ReadonlyMap<string, string>;

/** What the proxy needs of an upstream's answer. */
export interface Answer {
  status: number;
  headers: HeaderMap;
  /** The client can still get the body afterwards. */
  text(): Promise<string>;
}

/** A client's request whose body has been read. */
export interface Call<A extends Answer = Answer> {
  url: URL;
  headers: HeaderMap;
  body: string | Uint8Array;
  /** Sends it with this body, or else as it came. */
  send(text?: string): Promise<A>;
  /** Settles once what was sent is on its way, so that other work does not hold it up. */
  flushed?(): Promise<unknown> | undefined;
  /** Sends a request of the proxy's own to the same address, with the same key. It outlives the client's. */
  renew(text: string, signal: AbortSignal): Promise<Answer>;
}
