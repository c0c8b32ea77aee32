import { createInterface } from "node:readline/promises";
import { keyedQueue } from "../disk/queue.js";
import type { ApprovalRequest, Approver } from "../index.js";
import { printable } from "../text/quote.js";
import { paint } from "./output.js";
import { endLine } from "./turn-printer.js";

export const describeApproval = ({ command, detail }: ApprovalRequest): string =>
  `${paint("yellow", "Approval needed:", process.stderr)} ${printable(command)}\n${paint("dim", printable(detail), process.stderr)}`;

const inTurn = keyedQueue();

/** Asks on the terminal, one question at a time, since sub-agents may ask at once. */
export const askInTerminal: Approver = (request, signal) =>
  inTurn(
    "terminal",
    async () => {
      const terminal = createInterface({ input: process.stdin, output: process.stderr });
      terminal.once("SIGINT", () => process.kill(process.pid, "SIGINT"));
      endLine();
      process.stderr.write(`${describeApproval(request)}\n`);
      try {
        return /^y(es)?$/i.test((await terminal.question("Run it? [y/N] ", { signal })).trim());
      } catch {
        return false;
      } finally {
        terminal.close();
      }
    },
    signal,
  );
