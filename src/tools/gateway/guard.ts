import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../text/values.js";

const AGENT_KEYS = "model|thinkingDefault|reasoningDefault|userTimezone|timeFormat|heartbeat/(every|activeHours)";
const CHANGEABLE = new RegExp(`^(agents/(defaults|(list|entries)/[^/]+)/(${AGENT_KEYS})|memory/citations)(/|$)`);

const ALLOWED =
  "an agent's model, thinkingDefault, reasoningDefault, userTimezone, timeFormat, heartbeat.every and heartbeat.activeHours, and memory.citations";

/** The path of each value that differs. Adding or deleting a parent counts for every value below it. */
function differences(before: unknown, after: unknown, path: string[] = []): { path: string[]; value: unknown }[] {
  if (isDeepStrictEqual(before, after)) return [];
  const children = (value: unknown): Map<string, unknown> =>
    new Map(isRecord(value) || Array.isArray(value) ? Object.entries(value) : []);
  const [was, is] = [children(before), children(after)];
  const below = [...new Set([...was.keys(), ...is.keys()])].flatMap((key) =>
    differences(was.get(key), is.get(key), [...path, key]),
  );
  const isBranch = (value: unknown): boolean => value === undefined || (typeof value === "object" && value !== null);
  // An empty list or object can mean something too: `skills: []` allows no skills.
  return below.length && isBranch(before) && isBranch(after) ? below : [...below, { path, value: after }];
}

function refuse(paths: string[][], why: string): void {
  if (paths.length)
    throw new Error(`Refused, and nothing was changed: ${paths.map((path) => path.join(".")).join(", ")} ${why}`);
}

/** Compares the config in force before and after, so that no spelling, alias or per-agent key gets around it. */
export function guardEffect(before: unknown, after: unknown): void {
  const emptied = (path: string[]): boolean => /^(agents(\/defaults)?|memory)$/.test(path.join("/"));
  const changed = differences(before, after).map(({ path }) => path);
  const forbidden = changed.filter(
    (path) => !emptied(path) && !CHANGEABLE.test(path.map(encodeURIComponent).join("/")),
  );
  refuse(forbidden, `can be changed only by the user, in the file. You can change ${ALLOWED}.`);
}

/** A new include or variable may have no effect today, and any effect tomorrow. */
export function guardText(before: unknown, after: unknown): void {
  const indirect = differences(before, after).filter(
    ({ path, value }) => path.includes("$include") || String(value).includes("${"),
  );
  refuse(
    indirect.map(({ path }) => path),
    "would change an include or add a variable.",
  );
}
