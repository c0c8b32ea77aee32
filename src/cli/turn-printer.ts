import type { TurnEvent, TurnResult } from "../index.js";
import { contentOf, parseReply, ReplyText } from "../index.js";
import { clip } from "../text/clip.js";
import { oneLine, printable } from "../text/quote.js";
import { aside, paint, print, printNotice, printNoticeOnce, write } from "./output.js";
import { printResultOf } from "./tool-results.js";

interface TurnPrinter {
  onEvent(event: TurnEvent): void;
  /** Ends the line, and prints a reply that did not stream. Call it without a result after a failure. */
  finish(result?: TurnResult): void;
}

/** The stream that has an unfinished line. */
let open: NodeJS.WriteStream | undefined;

/** Ends a line of streamed text, so that something else can be printed. */
export function endLine(): void {
  open?.write("\n");
  open = undefined;
}

function streamTo(stream: NodeJS.WriteStream, text: string): void {
  if (!text) return;
  if (open !== stream) endLine();
  if (stream === process.stdout) write(text);
  else stream.write(paint("dim", printable(text), stream));
  open = text.endsWith("\n") ? undefined : stream;
}

/** Prints a turn: the reply on standard output, and all else on standard error. `results` adds output and diffs. */
export function turnPrinter({ stream, results }: { stream: boolean; results?: boolean }): TurnPrinter {
  const inputs = new Map<string, string>();
  let streamed = false;
  let reply: ReplyText | undefined;
  let raw = "";
  const pause = (): void => {
    reply?.end(parseReply(raw));
    reply = undefined;
    raw = "";
    endLine();
  };
  return {
    onEvent(event) {
      if (event.type === "reasoning") return streamTo(process.stderr, event.text);
      if (event.type === "text") {
        streamed = stream;
        if (!stream) return;
        raw += event.text;
        reply ??= new ReplyText((text) => streamTo(process.stdout, text));
        return reply.push(event);
      }
      pause();
      if (event.type === "notice") {
        const { notice } = event;
        // A warning about a file would otherwise come with every turn of a chat.
        if (notice.level !== "info" && notice.path) printNoticeOnce(notice);
        else if (notice.level !== "info" || notice.code === "compacted") printNotice(notice);
      } else if (event.type === "retry") {
        aside(`${event.reason} Retrying in ${(event.waitMs / 1000).toFixed(1)} s; the reply starts over.`);
      } else if (event.type === "tool-call") {
        const input = typeof event.input === "string" ? event.input : JSON.stringify(event.input);
        inputs.set(event.id, input);
        aside(clip(oneLine(`* ${event.name} ${input}`), 160));
      } else if (event.type === "tool-result") {
        // A command that failed has output too.
        if (results && (!event.failed || event.name === "exec"))
          printResultOf(event.name, inputs.get(event.id), event.text);
        else if (event.failed) aside(`  ${clip(oneLine(event.text), 300)}`);
      }
    },
    finish(result) {
      pause();
      if (result?.skipped) aside(`No model was called: ${result.skipped}.`);
      else if (result && !streamed && !result.reply.silent) print(contentOf(result.reply));
    },
  };
}
