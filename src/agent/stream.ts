import { ReplyText } from "../turn/reply-text.js";
import type { RunRequest, TurnResult } from "../turn/types.js";

/** A reply's text as it comes, without its directives. Read it with `for await`, or as any web stream. */
export type TurnStream = ReadableStream<string> & AsyncIterable<string> & { result: Promise<TurnResult> };

/** Starts a turn. To cancel the stream, or to leave its loop early, stops the turn. */
export function streamTurn(run: (request: RunRequest) => Promise<TurnResult>, request: RunRequest): TurnStream {
  const cancelled = new AbortController();
  const signal = AbortSignal.any([cancelled.signal, ...(request.signal ? [request.signal] : [])]);
  let output: ReadableStreamDefaultController<string>;
  const stream = new ReadableStream<string>({
    start(controller) {
      output = controller;
    },
    cancel: (reason) => cancelled.abort(reason ?? new Error("The stream was cancelled.")),
  });
  const text = new ReplyText((piece) => cancelled.signal.aborted || output.enqueue(piece));
  const result = run({
    ...request,
    signal,
    onEvent(event) {
      request.onEvent?.(event);
      // Whether a heartbeat's reply is shown at all is known only at its end.
      if (request.trigger !== "heartbeat") text.push(event);
    },
  });
  result
    .then(({ reply }) => {
      // Attachments are in the result.
      text.end({ ...reply, media: [] });
      output.close();
    })
    .catch((error) => output.error(error));
  return Object.assign(stream, { result }) as TurnStream;
}
