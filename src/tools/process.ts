import { lines } from "../prompt/section.js";
import { clip } from "../text/clip.js";
import { param, type Tool } from "./tool.js";

interface Input {
  action: "list" | "poll" | "log" | "write" | "submit" | "kill";
  sessionId?: string;
  data?: string;
  eof?: boolean;
  offset?: number;
  limit?: number;
  timeout?: number;
}

const MAX_POLL_MS = 120_000;

function logPage(all: string[], offset: number, count: number, chars: number): string {
  const kept: string[] = [];
  let room = chars - 200;
  for (const line of all.slice(offset, offset + count)) {
    if (kept.length && line.length >= room) break;
    kept.push(clip(line, room));
    room -= line.length + 1;
  }
  const next = offset + kept.length;
  return lines(
    kept.join("\n"),
    next < all.length && `[${all.length - next} more lines. Continue with offset=${next}.]`,
  );
}

export const processTool: Tool<Input> = {
  name: "process",
  description:
    "Manage background commands. poll gives new output, waiting up to timeout ms. log gives lines from offset. submit sends data and a newline.",
  parameters: param.object(
    {
      action: param.oneOf("list", "poll", "log", "write", "submit", "kill"),
      sessionId: param.string(),
      data: param.string(),
      eof: param.boolean(),
      offset: param.number(),
      limit: param.number(),
      timeout: param.number(),
    },
    "action",
  ),
  async run(
    { action, sessionId, data = "", eof = false, offset = 0, limit = Number.POSITIVE_INFINITY, timeout = 0 },
    context,
  ) {
    const { commandsOf, newOutput } = await import("./shell/table.js");
    const all = commandsOf(context);
    const listing = all
      .map(({ id, command }) => `${id} ${command.outcome ?? "is running"}: ${clip(command.line, 80)}`)
      .join("\n");
    if (action === "list") return listing || "There are no commands.";
    const listed = all.find(({ id }) => id === sessionId);
    if (!listed) throw new Error(`Give the sessionId of a command. ${listing || "There are none."}`);
    const { command } = listed;

    if (action === "log") {
      const lost = command.dropped && `[The first ${command.dropped} characters are no longer kept.]`;
      return lines(lost, logPage(command.output.trimEnd().split("\n"), Math.max(0, offset), limit, context.limit));
    }
    if (action === "write" || action === "submit") {
      command.send(action === "submit" ? `${data}\n` : data, eof);
      return "Sent.";
    }
    listed.attended = true;
    await (action === "kill"
      ? command.stop("was killed")
      : command.wait(Math.min(timeout, MAX_POLL_MS), context.signal));
    listed.attended = Boolean(command.outcome);
    return lines(newOutput(listed, context.limit), `The command ${command.outcome ?? "is still running"}.`);
  },
};
