import type { ApprovalRequest } from "../../index.js";

/** `session` also approves the same request for as long as the chat runs. */
export type ApprovalAnswer = boolean | "session";

/** Where a chat takes its lines from, and how it prints without getting in the way of typing. */
export interface ChatConsole {
  /** The next message, or undefined at the end of input. Until it is called again, a turn is taken to be running. */
  read(): Promise<string | undefined>;
  approve(request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer>;
  /** Prints part of the running turn, as soon as no question is in the way. */
  stream(print: () => void): void;
  /** Prints something that came in the background, as soon as no turn is running. */
  announce(print: () => void): void;
  close(): void;
}

/**
 * The answer in a line, or undefined if it holds none. A bare yes or no counts only if it was begun after the question
 * was shown, since it may be meant for the model.
 */
export function answerIn(line: string, afterQuestion: boolean): ApprovalAnswer | undefined {
  const text = line.trim().toLowerCase();
  const word = /^\/approve(?:\s+(.*))?$/.exec(text);
  const answer = word ? (word[1] ?? "yes") : afterQuestion ? text : "";
  if (/^(y|yes|allow|allow-once)$/.test(answer)) return true;
  if (/^(a|always|session|allow-always)$/.test(answer)) return "session";
  return /^(n|no|deny)$/.test(answer) ? false : undefined;
}
