import type { Setup } from "../config/setup.js";
import { lines } from "../prompt/section.js";
import { wallClock, weekdayOf } from "../session/calendar.js";
import type { SessionState } from "../session/state.js";
import { share } from "../text/figures.js";
import { plural } from "../text/notice.js";
import type { Assembly } from "./facade.js";

function timestamp({ settings: { userTimezone, timeFormat = "auto" } }: Setup): string {
  const [date = "", time = ""] = wallClock(Date.now(), userTimezone).split(" ");
  const here = new Intl.DateTimeFormat(undefined, { hour: "numeric" }).resolvedOptions();
  const hour = Number(time.slice(0, 2));
  const twelve = timeFormat === "auto" ? here.hour12 : String(timeFormat) === "12";
  const clock = twelve ? `${hour % 12 || 12}${time.slice(2)} ${hour < 12 ? "AM" : "PM"}` : time;
  return `${weekdayOf(date)}, ${date} ${clock} (${userTimezone ?? here.timeZone})`;
}

/** The card that `session_status` and `/status` show. */
export function statusCard(
  key: string,
  { last, usage, turns }: SessionState,
  { setup, model, window, inputs, files }: Assembly,
): string {
  const used = last ? last.usage.input + last.usage.output : 0;
  const cut = files.filter(({ state }) => state === "cut");
  return lines(
    `Time: ${timestamp(setup)}`,
    `Session: ${key}, ${plural(turns, "turn")}`,
    `Model: ${model?.ref ?? "none"}, thinking ${inputs.thinking ?? "off"}`,
    // A harness reports only the sum of a turn's requests, and a rebase makes the last count void.
    (last || !turns) && `Context: ${used} tokens${window ? ` of ${window} (${share(used, window)})` : ""}`,
    `Cache: ${usage.cacheRead} of ${usage.input} input tokens (${share(usage.cacheRead, usage.input)})`,
    cut.length &&
      `Cut: ${cut.map((file) => `${file.name} (${file.injectedChars} of ${file.rawChars} characters)`).join(", ")}`,
  );
}
