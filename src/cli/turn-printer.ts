import type { TurnEvent, TurnResult } from "../runtimes/options.js";
import { holdSilence } from "../runtimes/reply.js";
import { clip } from "../text/clip.js";
import { oneLine } from "../text/quote.js";
import { aside, print, printNotice, write } from "./output.js";

export interface TurnPrinter {
  onEvent(event: TurnEvent): void;
  /** Ends the line, and prints a reply that did not stream. Call it without a result after a failure. */
  finish(result?: TurnResult): void;
}

/** Prints a turn: the reply on standard output, and all else on standard error. */
export function turnPrinter({ stream }: { stream: boolean }): TurnPrinter {
  let [midLine, streamed, thinking] = [false, false, false];
  const reply = holdSilence((text) => {
    write(text);
    midLine = !text.endsWith("\n");
  });
  const endLine = (): void => {
    reply.end();
    if (midLine) write("\n");
    midLine = false;
  };
  let thought = "";
  const endThought = (): void => {
    if (thinking) aside(thought.trim());
    [thought, thinking] = ["", false];
  };
  return {
    onEvent(event) {
      if (event.type === "reasoning") {
        [thought, thinking] = [thought + event.text, true];
        return;
      }
      endThought();
      if (event.type === "text") {
        streamed = stream;
        if (stream) reply.push(event.text);
        return;
      }
      endLine();
      if (event.type === "notice" && (event.notice.level !== "info" || event.notice.code === "compacted"))
        printNotice(event.notice);
      if (event.type === "retry")
        aside(`${event.reason} Retrying in ${(event.waitMs / 1000).toFixed(1)} s; the reply starts over.`);
      if (event.type === "tool-call")
        aside(
          clip(
            oneLine(`> ${event.name} ${typeof event.input === "string" ? event.input : JSON.stringify(event.input)}`),
            160,
          ),
        );
      if (event.type === "tool-result" && event.failed) aside(clip(oneLine(`  ${event.text}`), 300));
    },
    finish(result) {
      endThought();
      endLine();
      if (result?.skipped) aside(`No model was called: ${result.skipped}.`);
      else if (result && !streamed && !result.reply.silent)
        print([result.reply.text, ...result.reply.media.map((one) => `MEDIA:${one}`)].join("\n"));
    },
  };
}
