import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";
import { oneAtATime, printApproval } from "../approval.js";
import { aside } from "../output.js";
import { answerIn, type ChatConsole } from "./console.js";

/** A chat on pipes. Each line is one message, or the answer to an approval that is waiting. */
export function pipedConsole(): ChatConsole {
  const input = createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY });
  const changes = new EventEmitter();
  const lines: string[] = [];
  const later: (() => void)[] = [];
  let ended = false;
  let asking = false;
  let running = false;
  input.on("line", (line) => {
    if (line.trim()) changes.emit("change", lines.push(line.trim()));
  });
  input.on("close", () => {
    ended = true;
    changes.emit("change");
  });

  return {
    async read() {
      running = false;
      for (const print of later.splice(0)) print();
      while (asking || !(lines.length || ended)) await once(changes, "change");
      running = lines.length > 0;
      return lines.shift();
    },
    approve: oneAtATime(async (request, signal) => {
      const afterQuestion = !lines.length;
      asking = true;
      try {
        printApproval(request);
        while (!lines.length && !ended) await once(changes, "change", { signal });
        const answer = answerIn(lines[0] ?? "", afterQuestion);
        if (answer === undefined) aside("Refused, because the next line is not /approve.");
        else lines.shift();
        return answer ?? false;
      } finally {
        asking = false;
        changes.emit("change");
      }
    }),
    stream: (print) => print(),
    announce: (print) => (running ? void later.push(print) : print()),
    close() {
      lines.length = 0;
      for (const print of later.splice(0)) print();
      running = false;
      input.close();
    },
  };
}
