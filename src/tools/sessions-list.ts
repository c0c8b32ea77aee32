import { wallClock } from "../session/calendar.js";
import { messageOf, plural } from "../text/notice.js";
import { word } from "../text/quote.js";
import { defineTool, param } from "./tool.js";

export const sessionsList = defineTool({
  name: "sessions_list",
  description: "List this agent's sessions, newest first.",
  parameters: param.object({ limit: param.number(), activeMinutes: param.number(), search: param.string() }),
  async run(
    { limit = 20, activeMinutes = Number.POSITIVE_INFINITY, search = "" },
    { sessions, session, reader, setup },
  ) {
    const found = (await sessions.list()).filter(
      ({ key, updatedAt }) =>
        (reader === "owner" || key === session.key) &&
        key.includes(search) &&
        Date.now() - updatedAt <= activeMinutes * 60_000,
    );
    const rows = found.slice(0, Math.min(limit > 0 ? limit : 20, 100)).map(async ({ key, updatedAt }) => {
      const about = await sessions
        .read(key)
        .then(
          ({ turns, kind, party }) =>
            `${kind.type === "subagent" ? "sub-agent" : (party?.reader ?? "new")}, ${plural(turns, "turn")}`,
          messageOf,
        );
      return `${word(key)}: ${about}, last used ${wallClock(updatedAt, setup.settings.userTimezone)}`;
    });
    const more = found.length - rows.length;
    return (
      [...(await Promise.all(rows)), ...(more ? [`[${more} more. Raise limit, or use search.]`] : [])].join("\n") ||
      "No session matches."
    );
  },
});
