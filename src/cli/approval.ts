import { createInterface } from "node:readline/promises";
import { keyedQueue } from "../disk/queue.js";
import type { ApprovalRequest } from "../index.js";
import { printable } from "../text/quote.js";
import { aside, paint } from "./output.js";
import { endLine } from "./turn-printer.js";

export function printApproval({ command, detail }: ApprovalRequest): void {
  process.stderr.write(`${paint("yellow", "Approval needed:", process.stderr)} ${printable(command)}\n`);
  aside(detail);
}

type Asker<Answer> = (request: ApprovalRequest, signal: AbortSignal) => Promise<Answer>;

/** Makes questions wait for one another, since sub-agents may ask at once. */
export function oneAtATime<Answer>(ask: Asker<Answer>): Asker<Answer> {
  const inOrder = keyedQueue();
  return (request, signal) => inOrder("question", async () => ask(request, signal), signal);
}

export const askInTerminal = oneAtATime(async (request, signal) => {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  terminal.once("SIGINT", () => process.kill(process.pid, "SIGINT"));
  endLine();
  printApproval(request);
  const answer = await terminal.question("Run it? [y/N] ", { signal }).catch(() => "");
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
});
