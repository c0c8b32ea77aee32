import { paragraphs } from "../text/join.js";
import { parseReply, type Reply } from "./reply.js";
import type { TurnEvent } from "./types.js";

const STARTS_OVER = "[The reply was interrupted, and starts again.]";
const MARKERS = ["NO_REPLY", "HEARTBEAT_OK", "MEDIA:"];
const HAS_MARKER = /NO_REPLY|HEARTBEAT_OK|MEDIA:|\[\[/i;
const LONGEST_WORD = 24;

/** Each look reads the whole text, so a long one is looked at only when it has grown by this share. */
const GROWTH = 1.005;

/** Ends of a text that may yet prove to be a directive. */
const UNSETTLED = [
  /\[\[tts:text\]\](?![\s\S]*\[\[\/tts:text\]\])/i,
  /\[\[[^\]\n]{0,320}\]?$/,
  /(?:^|\n) {0,3}MEDIA:.*\r?$/i,
];

/** Where the last line opens code that it has not closed, in which a directive would be plain text. */
const openCodeAt = (raw: string): number =>
  raw.slice(raw.lastIndexOf("\n") + 1).split("`").length % 2 ? -1 : raw.lastIndexOf("`");

export const contentOf = ({ text, media }: Reply): string =>
  [text, ...media.map((reference) => `MEDIA:${reference}`)].filter(Boolean).join("\n");

/** What a reply that begins with `raw` is sure to begin with, once its directives are out. */
function settled(raw: string): string {
  const word = /[!-~]*$/.exec(raw.slice(-LONGEST_WORD))?.[0] ?? "";
  const bare = word.replace(/^[\p{P}`~]+/u, "").toUpperCase();
  const held = MARKERS.some((marker) => marker.startsWith(bare)) ? word.length : 0;
  const marked = HAS_MARKER.test(raw);
  const cuts = marked
    ? [openCodeAt(raw), ...UNSETTLED.map((pattern) => raw.search(pattern))].filter((at) => at >= 0)
    : [];
  const sure = raw.slice(0, Math.min(raw.length - held, ...cuts)).replace(/\[$/, "");
  const text = marked ? parseReply(sure).text : sure.replaceAll("\r\n", "\n").trim();
  // A silence token may still follow punctuation, or come as {"action": "NO_REPLY"}.
  return /^[\s\p{P}`]*(?:(?<=")a\w{0,5}[\s\p{P}]*)?$/u.test(text) ? "" : text;
}

/** Turns a turn's events into the text of a stream, which cannot take back what it has sent. */
export class ReplyText {
  readonly #write: (text: string) => void;
  /** The messages that are done with. */
  readonly #earlier: string[] = [];
  /** The model's current message, and how much of it was sent. */
  #raw = "";
  #shown = "";
  #nextLookAt = 0;

  constructor(write: (text: string) => void) {
    this.#write = write;
  }

  /** All that was sent. It is not added up piece by piece, since each piece keeps alive the text that it was cut from. */
  get sent(): string {
    return paragraphs(...this.#earlier, this.#shown);
  }

  /** Sends what `text` has beyond the part that was shown. */
  #extendTo(text: string): void {
    const gap = this.#earlier.length && !this.#shown ? "\n\n" : "";
    const piece = gap + text.slice(this.#shown.length);
    this.#shown = text;
    this.#write(piece);
  }

  #endMessage(): void {
    if (this.#shown) this.#earlier.push(this.#shown);
    this.#shown = "";
  }

  /** A retry that repeats what was sent goes on from there unseen. One that says something else has to say so. */
  #show(text: string, whole: boolean): void {
    if (!text.startsWith(this.#shown)) {
      if (!whole && this.#shown.startsWith(text)) return;
      this.#endMessage();
      this.#extendTo(STARTS_OVER);
      this.#endMessage();
    }
    if (text.length > this.#shown.length) this.#extendTo(text);
  }

  push(event: TurnEvent): void {
    if (event.type === "text") {
      this.#raw += event.text;
      if (this.#raw.length < this.#nextLookAt) return;
      this.#nextLookAt = Math.floor(this.#raw.length * GROWTH);
      this.#show(settled(this.#raw), false);
    } else if (event.type === "tool-call") {
      this.#show(parseReply(this.#raw).text, true);
      this.#endMessage();
      [this.#raw, this.#nextLookAt] = ["", 0];
    } else if (event.type === "retry") {
      [this.#raw, this.#nextLookAt] = ["", 0];
    }
  }

  end(reply: Reply): void {
    // A harness may have streamed other messages before the one that is its reply.
    const text = parseReply(this.#raw).text;
    if (!reply.silent) this.#show(contentOf({ ...reply, text: text.endsWith(reply.text) ? text : reply.text }), true);
  }
}
