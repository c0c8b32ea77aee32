const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

const formats = new Map<string, Intl.DateTimeFormat>();

function formatIn(timeZone: string): Intl.DateTimeFormat {
  const digits = "2-digit";
  const format =
    formats.get(timeZone.toLowerCase()) ??
    new Intl.DateTimeFormat("en-US", {
      timeZone,
      year: "numeric",
      month: digits,
      day: digits,
      hour: digits,
      minute: digits,
      hourCycle: "h23",
    });
  formats.set(timeZone.toLowerCase(), format);
  return format;
}

export function isTimeZone(zone: string): boolean {
  try {
    return !zone || zone === "UTC" || Boolean(formatIn(zone));
  } catch {
    return false;
  }
}

/** A wall clock's reading as `YYYY-MM-DD HH:MM`, in a zone or else on this machine. */
export function wallClock(at: number, timeZone?: string): string {
  if (!timeZone || timeZone === "UTC") {
    // Intl takes some 15 ms to start, which these two cases can do without.
    const offset = timeZone ? 0 : new Date(at).getTimezoneOffset();
    return new Date(at - offset * 60_000).toISOString().slice(0, 16).replace("T", " ");
  }
  const { year, month, day, hour, minute } = Object.fromEntries(
    formatIn(timeZone)
      .formatToParts(at)
      .map(({ type, value }) => [type, value]),
  );
  return `${year}-${month}-${day} ${hour}:${minute}`;
}

export const localDate = (at: number, timeZone?: string): string => wallClock(at, timeZone).slice(0, 10);

export const weekdayOf = (date: string): string => WEEKDAYS[new Date(date).getUTCDay()] ?? "";
