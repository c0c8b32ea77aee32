import { isDeepStrictEqual } from "node:util";
import { agentIds, agentSettings, defaultAgentId, heartbeatEveryMs } from "../../config/agents.js";
import type { Setup } from "../../config/setup.js";
import { chosenModel } from "../../models/connection.js";
import { modelRefs } from "../../models/resolve.js";
import { listSome } from "../../text/notice.js";
import { isRecord } from "../../text/values.js";

const AGENT_KEYS = [
  "model",
  "thinkingDefault",
  "reasoningDefault",
  "userTimezone",
  "timeFormat",
  "heartbeat.every",
  "heartbeat.activeHours",
];
const ALLOWED = `an agent's ${AGENT_KEYS.slice(0, -1).join(", ")} and ${AGENT_KEYS.at(-1)}, and memory.citations`;

const AGENT_KEY = AGENT_KEYS.join("|").replaceAll(".", "/");
const CHANGEABLE = new RegExp(`^(agents/(defaults|(list|entries)/[^/]+)/(${AGENT_KEY})|memory/citations)(/|$)`);
/** The parents of those keys, which may have to be created. `guardEffect` checks that no agent is added or removed. */
const FRAME = /^(agents(\/defaults|\/list\/\d+\/id)?|memory)$/;
const MIN_HEARTBEAT_MS = 60_000;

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

export const refusal = (why: string): Error => new Error(`Refused, and nothing was changed: ${why}`);

/** Refuses any difference outside the short list. It is run on a file's text and on the config in force alike. */
export function guardKeys(before: unknown, after: unknown): void {
  const changed = differences(before, after);
  const named = (found: typeof changed): string => listSome(found.map(({ path }) => path.join(".")));
  const forbidden = changed.filter(({ path }) => {
    const key = path.map((part) => part.replaceAll("/", "|")).join("/");
    return !FRAME.test(key) && !CHANGEABLE.test(key);
  });
  if (forbidden.length)
    throw refusal(`only the user can change ${named(forbidden)}, in the file. You can change ${ALLOWED}.`);
  // An include or a variable may have no effect today, and any effect tomorrow.
  const indirect = changed.filter(({ path, value }) => path.includes("$include") || String(value).includes("${"));
  if (indirect.length) throw refusal(`${named(indirect)} would change an include or add a variable.`);
}

/** Compares the config in force before and after, so that no spelling, alias or per-agent key gets around the list. */
export function guardEffect(before: Setup, after: Setup): void {
  guardKeys(before.config, after.config);
  const roster = ({ config }: Setup): unknown => [defaultAgentId(config), agentIds(config)];
  if (!isDeepStrictEqual(roster(before), roster(after))) throw refusal("only the user can add or remove an agent.");
  for (const id of agentIds(after.config)) {
    const [was, is] = [agentSettings(before.config, id), agentSettings(after.config, id)];
    // With a model that cannot be reached, there would be no next turn in which to undo the change.
    if (was.model && !modelRefs(is.model).length) throw refusal(`the agent ${id} would have no model.`);
    for (const ref of modelRefs(is.model)) {
      if (modelRefs(was.model).includes(ref) || chosenModel({ ...after, agentId: id, settings: is }, ref)) continue;
      throw refusal(`"${ref}" is not a model.`);
    }
    const every = heartbeatEveryMs(after.config, id);
    if (every && every < MIN_HEARTBEAT_MS && every !== heartbeatEveryMs(before.config, id)) {
      throw refusal("only the user can set heartbeats less than a minute apart.");
    }
  }
}
