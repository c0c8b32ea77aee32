import type { ApprovalRequest } from "../../index.js";
import { printApproval } from "../approval.js";
import { aside, paint } from "../output.js";
import { endLine } from "../turn-printer.js";
import { type ApprovalAnswer, answerIn, type ChatConsole } from "./console.js";
import { LineEditor, type Stroke } from "./editor.js";
import type { InputHistory } from "./history.js";

interface Question {
  request: ApprovalRequest;
  shown: boolean;
  settle(approved: ApprovalAnswer): void;
}

const isControl = ({ key }: Stroke, name: string): boolean => Boolean(key?.ctrl && key.name === name);

/** A chat on a terminal. Whatever happens changes the state here, and `#draw` then makes the screen match it. */
export class TerminalConsole implements ChatConsole {
  readonly #editor: LineEditor;
  readonly #history: InputHistory;
  readonly #session: string;
  /** Stops the running turn. */
  readonly #interrupt: () => void;
  readonly #questions: Question[] = [];
  /** Keys that were typed while a turn ran. They wait for the message prompt, and so never answer a question. */
  readonly #typedAhead: Stroke[] = [];
  readonly #streamed: (() => void)[] = [];
  readonly #announced: (() => void)[] = [];
  #reader: ((line: string | undefined) => void) | undefined;
  /** The line is given over to the first question. */
  #asking = false;
  #wantsOut = false;
  #closed = false;

  constructor(history: InputHistory, session: string, interrupt: () => void) {
    this.#history = history;
    this.#session = session;
    this.#interrupt = interrupt;
    this.#editor = new LineEditor(history.entries, {
      stroke: (stroke) => this.#press(stroke),
      line: (text) => this.#submit(text),
      end: () => {
        if (!this.#closed && !this.#reader) interrupt();
        this.close();
      },
    });
  }

  read(): Promise<string | undefined> {
    return new Promise((resolve) => {
      if (this.#closed) return resolve(undefined);
      this.#reader = resolve;
      this.#draw();
    });
  }

  approve = (request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer> =>
    new Promise((resolve) => {
      if (this.#closed || signal.aborted) return resolve(false);
      const withdraw = (): void => {
        if (question.shown) this.#print(() => aside("That approval is no longer needed."));
        question.settle(false);
        this.#draw();
      };
      const question: Question = {
        request,
        shown: false,
        settle: (approved) => {
          signal.removeEventListener("abort", withdraw);
          if (this.#questions[0] === question) this.#asking = false;
          this.#questions.splice(this.#questions.indexOf(question), 1);
          resolve(approved);
        },
      };
      signal.addEventListener("abort", withdraw, { once: true });
      this.#questions.push(question);
      this.#draw();
    });

  stream(print: () => void): void {
    this.#streamed.push(print);
    this.#draw();
  }

  announce(print: () => void): void {
    this.#announced.push(print);
    this.#draw();
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    for (const question of [...this.#questions]) question.settle(false);
    this.#editor.close();
    this.#draw();
    this.#reader?.(undefined);
  }

  #print(print: () => void): void {
    this.#editor.hide();
    print();
  }

  #draw(): void {
    const [question] = this.#questions;
    const isFree = this.#closed || this.#reader !== undefined;
    if (!this.#asking) {
      for (const print of this.#streamed.splice(0)) this.#print(print);
      if (isFree) for (const print of this.#announced.splice(0)) this.#print(print);
    }
    if (this.#closed) return;
    const isTyping = isFree && this.#editor.draft !== "";
    if (question && !question.shown) {
      question.shown = true;
      this.#print(() => this.#describe(question.request, isTyping));
    }
    // Half a message must not turn into an answer, so the question waits for an empty line.
    this.#asking ||= question !== undefined && !isTyping;
    if (this.#asking) this.#editor.show(paint("yellow", "Run it? [y/n, a = allow for this session] "));
    else if (!this.#reader) this.#editor.hide();
    else {
      this.#editor.show(paint("bold", "> "));
      this.#catchUp();
    }
  }

  /** Types the keys that waited, as far as the first line that they complete. */
  #catchUp(): void {
    while (this.#reader && !this.#closed && this.#typedAhead.length)
      this.#editor.type(this.#typedAhead.shift() as Stroke);
  }

  #describe(request: ApprovalRequest, isTyping: boolean): void {
    endLine();
    if (request.session !== this.#session) aside(`From ${request.session}:`);
    printApproval(request);
    if (isTyping) aside("Send or clear your line, and then answer.");
  }

  #press(stroke: Stroke): void {
    const wantedOut = this.#wantsOut;
    this.#wantsOut = false;
    if (isControl(stroke, "c")) this.#cancel(wantedOut);
    else if (this.#reader || this.#asking || isControl(stroke, "z")) this.#editor.type(stroke);
    else this.#typedAhead.push(stroke);
    this.#draw();
  }

  /** Ctrl-C undoes the nearest thing: the turn, the draft, a question, and at last the chat. */
  #cancel(wantedOut: boolean): void {
    this.#typedAhead.length = 0;
    if (this.#editor.draft) this.#editor.clear();
    else if (!this.#reader) this.#interrupt();
    else if (this.#asking) this.#questions[0]?.settle(false);
    else if (wantedOut) this.close();
    else {
      this.#wantsOut = true;
      this.#print(() => aside("Press Ctrl-C again, or Ctrl-D, to leave."));
    }
  }

  #submit(line: string): void {
    const [question] = this.#questions;
    const answer = question && answerIn(line, this.#asking);
    const reader = this.#reader;
    if (answer !== undefined) question?.settle(answer);
    else if (this.#asking) aside("Answer y, n or a first.");
    else if (line.trim()) {
      this.#history.add(line);
      this.#reader = undefined;
      reader?.(line);
    }
    // This may come from a key that was typed ahead, with no other drawing to follow.
    queueMicrotask(() => this.#draw());
  }
}
