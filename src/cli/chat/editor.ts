import {
  clearScreenDown,
  createInterface,
  emitKeypressEvents,
  type Interface,
  type Key,
  moveCursor,
} from "node:readline";
import { PassThrough } from "node:stream";
import { clip } from "../../text/clip.js";
import { plural } from "../../text/notice.js";
import { oneLine, printable } from "../../text/quote.js";
import { HISTORY_SIZE } from "./history.js";

const MARK_PASTES = "\x1b[?2004h";
const STOP_MARKING = "\x1b[?2004l";
const MAX_SHOWN_PASTE = 400;

/** One key, or one whole paste. */
export interface Stroke {
  text: string | undefined;
  key?: Key;
}

/**
 * The line that the user types on. It can leave the screen while other text is printed, and come back as it was.
 * Keys go to `onStroke`, and reach the line only through `type`, so that they can wait while a reply streams.
 */
export class LineEditor {
  readonly #line: Interface;
  /** The text behind each label that stands in for a long paste. */
  readonly #pastes = new Map<string, string>();
  readonly #restore = (): void => void process.stdout.write(STOP_MARKING);
  #prompt: string | undefined;

  constructor(history: string[], on: { stroke(stroke: Stroke): void; line(text: string): void; end(): void }) {
    const { stdin, stdout } = process;
    const setRawMode = (raw: boolean): void => {
      stdin.setRawMode(raw);
      stdout.write(raw ? MARK_PASTES : STOP_MARKING);
    };
    this.#line = createInterface({
      input: Object.assign(new PassThrough(), { setRawMode }),
      output: stdout,
      terminal: true,
      prompt: "",
      history: history.map((text) => this.#shown(text)).reverse(),
      historySize: HISTORY_SIZE,
    });
    this.#line.on("line", (line) => {
      this.#prompt = undefined;
      this.#line.setPrompt("");
      on.line(line.replace(/\[paste \d+[^\]]*\]/g, (label) => this.#pastes.get(label) ?? label));
    });
    this.#line.on("close", on.end);
    // Readline would redraw its line at each resize, over a reply that is streaming.
    const redraw = stdout.listeners("resize").at(-1) as () => void;
    stdout.off("resize", redraw).on("resize", () => this.#prompt && redraw());
    process.once("exit", this.#restore);

    let pasted: string | undefined;
    emitKeypressEvents(stdin);
    stdin.on("keypress", (text: string | undefined, key: Key) => {
      if (key.name === "paste-start") pasted = "";
      else if (pasted === undefined) on.stroke({ text, key });
      else if (key.name !== "paste-end") pasted += key.sequence;
      else {
        on.stroke({ text: this.#shown(pasted.replace(/\r\n?/g, "\n").replace(/\n+$/, "")) });
        pasted = undefined;
      }
    });
    stdin.once("end", on.end).once("error", on.end);
  }

  /** Readline edits one short line, so anything else gets a label, which is swapped back when the line is sent. */
  #shown(text: string): string {
    if (text.length <= MAX_SHOWN_PASTE && !text.includes("\n") && printable(text) === text) return text;
    const start = printable(clip(oneLine(text), 30)).replaceAll("]", ")");
    const label = `[paste ${this.#pastes.size + 1}, ${plural(text.split("\n").length, "line")}: ${start}]`;
    this.#pastes.set(label, text);
    return label;
  }

  get draft(): string {
    return this.#line.line;
  }

  type({ text, key }: Stroke): void {
    this.#line.write(text ?? "", key);
  }

  clear(): void {
    for (const name of ["e", "u"]) this.#line.write(null, { ctrl: true, name });
  }

  hide(): void {
    if (!this.#prompt) return;
    const { rows, cols } = this.#line.getCursorPos();
    moveCursor(process.stdout, -cols, -rows);
    clearScreenDown(process.stdout);
    this.#prompt = undefined;
  }

  show(prompt: string): void {
    if (prompt === this.#prompt) return;
    this.hide();
    // Readline begins by going up as many rows as it last drew.
    Object.assign(this.#line, { prevRows: 0 });
    this.#prompt = prompt;
    this.#line.setPrompt(prompt);
    this.#line.prompt(true);
  }

  close(): void {
    this.hide();
    this.#line.close();
    process.off("exit", this.#restore);
    process.stdin.removeAllListeners("keypress").pause();
  }
}
