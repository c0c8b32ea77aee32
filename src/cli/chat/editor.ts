import {
  clearScreenDown,
  createInterface,
  emitKeypressEvents,
  type Interface,
  type Key,
  moveCursor,
} from "node:readline";
import { PassThrough, Writable } from "node:stream";
import { clip } from "../../text/clip.js";
import { plural } from "../../text/notice.js";
import { oneLine, printable } from "../../text/quote.js";
import { HISTORY_SIZE } from "./history.js";

const MARK_PASTES = "\x1b[?2004h";
const STOP_MARKING = "\x1b[?2004l";
const MAX_SHOWN_PASTE = 400;
/** Readline edits one line, so this stands for a line break until the message is sent. */
const BREAK = "↵";
/** Alt-Enter, and Shift-Enter where a terminal tells it from Enter. */
const BREAK_KEYS = ["\x1b\r", "\x1b[13;2u"];

/** One key, or one whole paste. */
export interface Stroke {
  text: string | undefined;
  key?: Key;
}

/**
 * The line that the user types on. It can leave the screen while other text is printed, and come back as it was.
 * It is Node's readline, since the editors on npm that have history and pastes need Node 22.
 * Keys go to `onStroke`, and reach the line only through `type`, so that they can wait while a reply streams.
 */
export class LineEditor {
  readonly #line: Interface;
  /** The text behind each label that stands in for a long paste. */
  readonly #pastes = new Map<string, string>();
  readonly #restore = (): void => void process.stdout.write(STOP_MARKING);
  #prompt: string | undefined;
  /** How far below its first row the cursor was when the line was hidden. */
  #hiddenRows = 0;

  constructor(history: string[], on: { stroke(stroke: Stroke): void; line(text: string): void; end(): void }) {
    const { stdin, stdout } = process;
    const setRawMode = (raw: boolean): void => {
      stdin.setRawMode(raw);
      stdout.write(raw ? MARK_PASTES : STOP_MARKING);
    };
    const output = new Writable({
      write: (bytes, _, done) => {
        stdout.write(bytes);
        done();
      },
    });
    Object.defineProperty(output, "columns", { get: () => stdout.columns });
    // Readline redraws its line at each resize, which must not happen over a reply that is streaming.
    stdout.on("resize", () => this.#prompt && output.emit("resize"));
    this.#line = createInterface({
      input: Object.assign(new PassThrough(), { setRawMode }),
      output,
      terminal: true,
      prompt: "",
      history: history.map((text) => this.#shown(text)).reverse(),
      historySize: HISTORY_SIZE,
    });
    this.#line.on("line", (line) => {
      this.#prompt = undefined;
      this.#line.setPrompt("");
      on.line(
        line.replaceAll(BREAK, "\n").replace(/\[paste \d+[^\]]*\]/g, (label) => this.#pastes.get(label) ?? label),
      );
    });
    this.#line.on("close", on.end);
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
    if (text.length <= MAX_SHOWN_PASTE && !text.includes("\n") && !text.includes(BREAK) && printable(text) === text)
      return text;
    const start = printable(clip(oneLine(text), 30)).replaceAll("]", ")");
    const label = `[paste ${this.#pastes.size + 1}, ${plural(text.split("\n").length, "line")}: ${start}]`;
    this.#pastes.set(label, text);
    return label;
  }

  get draft(): string {
    return this.#line.line;
  }

  type({ text, key }: Stroke): void {
    const { line, cursor } = this.#line;
    const isEscaped = key?.name === "return" && cursor === line.length && line.endsWith("\\");
    if (isEscaped) this.#line.write(null, { name: "backspace" });
    if (isEscaped || BREAK_KEYS.includes(key?.sequence ?? "")) this.#line.write(BREAK);
    else this.#line.write(text ?? "", key);
  }

  clear(): void {
    for (const name of ["e", "u"]) this.#line.write(null, { ctrl: true, name });
  }

  hide(): void {
    if (!this.#prompt) return;
    const { rows, cols } = this.#line.getCursorPos();
    moveCursor(process.stdout, -cols, -rows);
    clearScreenDown(process.stdout);
    this.#hiddenRows = rows;
    this.#prompt = undefined;
  }

  show(prompt: string): void {
    if (prompt === this.#prompt) return;
    this.hide();
    // Readline begins by going up as many rows as it last drew.
    process.stdout.write("\n".repeat(this.#hiddenRows));
    this.#hiddenRows = 0;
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
