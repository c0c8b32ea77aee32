import { clip } from "../text/clip.js";
import { lines } from "../text/join.js";
import { oneLine } from "../text/quote.js";
import { defineTool, param, withAliases } from "./tool.js";

const MAX_POLL_MS = 120_000;
const STATUS_ROOM = 150;
const SAME_ACTIONS = new Map<unknown, string>([
  ["paste", "write"],
  ["clear", "kill"],
  ["remove", "kill"],
]);

export const processTool = defineTool({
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
      column: param.number(),
      timeout: param.number(),
    },
    "action",
  ),
  adapt(input) {
    if (input.action === "send-keys") throw new Error("Commands have no terminal here. Use write, submit or kill.");
    const action = SAME_ACTIONS.get(input.action) ?? input.action;
    return { ...withAliases(input, { sessionId: ["session_id", "id"], data: ["text"] }), action };
  },
  async run({ action, sessionId, data = "", eof = false, offset, limit, column, timeout = 0 }, context) {
    const { commandsOf, newOutput } = await import("./shell/table.js");
    const all = commandsOf(context);
    const listing = all
      .map(({ id, command }) => `${id} ${command.outcome ?? "is running"}: ${clip(oneLine(command.line), 80)}`)
      .join("\n");
    if (action === "list") return listing || "There are no commands.";
    const listed = all.find(({ id }) => id === sessionId);
    if (!listed) throw new Error(`Give the sessionId of a command. ${listing || "There are none."}`);
    const { command } = listed;
    const status = (): string => `The command ${command.outcome ?? "is still running"}.`;

    if (action === "write" || action === "submit") {
      command.send(action === "submit" ? `${data}\n` : data, eof);
      return "Sent.";
    }
    if (action === "log") {
      const { pageOf } = await import("./files/page.js");
      const page = { from: offset, column, lines: limit, chars: context.limit - STATUS_ROOM };
      const text = await pageOf([command.output], { ...page, parameter: "offset", first: 0 });
      listed.reported = Boolean(command.outcome);
      return lines(command.dropped && `[The first ${command.dropped} characters are no longer kept.]`, text, status());
    }
    if (action === "kill") await command.stop("was killed");
    else await command.wait(Math.min(timeout, MAX_POLL_MS), context.signal);
    return lines(newOutput(listed, context.limit), status());
  },
});
