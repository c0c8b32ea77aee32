import type { Assembly } from "../assemble/assemble.js";
import { wallClock, weekdayOf } from "../session/calendar.js";
import { zoneOf } from "../session/facts.js";
import { share } from "../text/figures.js";
import { lines } from "../text/join.js";
import { plural } from "../text/notice.js";
import type { FileAccess } from "../tools/tool.js";
import type { TurnInput } from "./turn.js";

function timestamp({ setup, user }: FileAccess): string {
  const { timeFormat = "auto" } = setup.settings;
  const userTimezone = zoneOf({ user }, setup.settings);
  const [date = "", time = ""] = wallClock(Date.now(), userTimezone).split(" ");
  const here = new Intl.DateTimeFormat(undefined, { hour: "numeric" }).resolvedOptions();
  const hour = Number(time.slice(0, 2));
  const twelve = timeFormat === "auto" ? here.hour12 : String(timeFormat) === "12";
  const clock = twelve ? `${hour % 12 || 12}${time.slice(2)} ${hour < 12 ? "AM" : "PM"}` : time;
  return `${weekdayOf(date)}, ${date} ${clock} (${userTimezone ?? here.timeZone})`;
}

/** The card that `session_status` and `/status` show. */
export function statusCard(
  { key, state: { last, usage, turns } }: TurnInput["session"],
  { access, model, window, inputs, report }: Assembly,
): string {
  const used = last ? last.usage.input + last.usage.output : 0;
  const cut = report.files.filter(({ state }) => state === "cut");
  return lines(
    `Time: ${timestamp(access)}`,
    `Session: ${key}, ${plural(turns, "turn")}`,
    `Model: ${model?.ref ?? "none"}, thinking ${inputs.thinking ?? "off"}`,
    // A harness reports only the sum of a turn's requests, and a rebase makes the last count void.
    (last || !turns) && `Context: ${used} tokens${window ? ` of ${window} (${share(used, window)})` : ""}`,
    usage.cacheUnreported
      ? "Cache: not reported by the provider"
      : `Cache: ${usage.cacheRead} of ${usage.input} input tokens (${share(usage.cacheRead, usage.input)})`,
    cut.length &&
      `Cut: ${cut.map((file) => `${file.name} (${file.injectedChars} of ${file.rawChars} characters)`).join(", ")}`,
  );
}
